"""EEG source localisation with swappable priors and honest error radii."""

import importlib
from typing import Any

# Imported on first use: every job of the workflow imports this package, and most need little of it.
_HOMES = {
    "localize": "api",
    "prepare": "api",
    "Study": "api",
    "InputError": "base.errors",
    "Prior": "inverse.prior",
    "Problem": "model.problem",
    "Observation": "model.problem",
    "Average": "model.problem",
    "Spectrum": "model.problem",
    "Estimate": "model.estimate",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'eegloc' has no attribute '{name}'")
    return getattr(importlib.import_module(f"eegloc.{_HOMES[name]}"), name)
