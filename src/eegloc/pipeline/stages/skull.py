"""One conductivity of a head."""

from typing import Any

from eegloc.base import storage
from eegloc.head import bem


def skull(job: Any) -> None:
    geometry, coupling = storage.load(job.input.geometry), storage.load(job.input.coupling)
    storage.save(job.output[0], bem.factorise(geometry, coupling, float(job.wildcards.ratio)))
