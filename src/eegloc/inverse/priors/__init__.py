"""The kinds of prior. Each is one file here and one line below; only those in use are imported."""

import importlib
import sys
from pathlib import Path

from eegloc.base.errors import choices
from eegloc.inverse.prior import Prior

KINDS = {
    "minimum_norm": "MinimumNorm",
    "dspm": "Dspm",
    "sloreta": "Sloreta",
    "eloreta": "Eloreta",
    "truncated_svd": "TruncatedSvd",
    "smooth": "Smooth",
    "patches": "Patches",
    "dipoles": "Dipoles",
    "dipole_fit": "DipoleFit",
    "sparse": "Sparse",
    "hierarchical": "Hierarchical",
    "total_variation": "TotalVariation",
    "kalman": "Kalman",
    "lcmv": "Lcmv",
    "dics": "Dics",
    "diffusion": "Diffusion",
    "amortized": "Amortized",
}


def prior_class(kind: str) -> type[Prior]:
    if kind.lower() in KINDS:
        return getattr(importlib.import_module(f"{__name__}.{kind.lower()}"), KINDS[kind.lower()])
    module, colon, name = kind.partition(":")
    if not colon:
        raise ValueError(f"unknown kind '{kind}'. {choices(kind, KINDS)} Or your own `package.module:Name`.")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"can't load {kind} ({error}). Install it, or put it in the working directory.") from None
    if not (isinstance(found, type) and issubclass(found, Prior)):
        raise ValueError(f"{kind} must be a subclass of eegloc.Prior")
    return found


def kind_of(prior: Prior) -> str:
    module, name = type(prior).__module__, type(prior).__name__
    return module.rpartition(".")[2] if module.startswith(f"{__name__}.") else f"{module}:{name}"
