"""The `priors` key."""

from typing import Annotated, Any

from pydantic import BeforeValidator, PlainSerializer, PlainValidator

from eegloc.base.settings import listed
from eegloc.inverse.prior import Prior
from eegloc.inverse.priors import kind_of, prior_class

DEFAULT_PRIORS = ["eloreta", "patches"]


def make_prior(given: Any) -> Prior:
    """From a kind's name, or a mapping with `kind` and its options."""
    if isinstance(given, Prior):
        return given
    options = dict(given) if isinstance(given, dict) else {"kind": given}
    if "kind" not in options:
        raise ValueError("say which `kind` it is, like {kind: eloreta}")
    return prior_class(str(options.pop("kind"))).model_validate(options)


def prior_options(prior: Prior) -> dict[str, Any]:
    """What `make_prior` makes it from."""
    return {"kind": kind_of(prior), **prior.model_dump(mode="json", exclude_unset=True)}


def _named(given: Any) -> Any:
    if not isinstance(given, dict):
        if any(isinstance(kind, dict) for kind in listed(given)):
            raise ValueError("list kinds alone, like [sloreta], or give each a name, like {sharp: {kind: sloreta}}")
        return {str(kind).rpartition(":")[2]: kind for kind in listed(given)}
    return {
        name: {"kind": name, **(options or {})} if isinstance(options, dict | None) else options
        for name, options in given.items()
    }


AnyPrior = Annotated[Prior, PlainValidator(make_prior), PlainSerializer(prior_options)]
Priors = Annotated[dict[str, AnyPrior], BeforeValidator(_named)]
