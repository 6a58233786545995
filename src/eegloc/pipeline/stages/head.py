"""Work that all recordings on one head share."""

from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from eegloc.base import storage
from eegloc.head import bem
from eegloc.head.building import build_anatomy
from eegloc.pipeline.jobs import log


def head(job: Any) -> None:
    folder = job.params.job["folder"]
    with threadpool_limits(1):  # so that its rounding is the same on any number of cores
        anatomy = build_anatomy(folder and Path(folder))
    log.info("%d sources; %d dropped as too near the skull.", len(anatomy.space), anatomy.n_dropped)
    geometry, coupling = bem.assemble(anatomy.layers)
    for name, value in {"anatomy": anatomy, "geometry": geometry, "coupling": coupling}.items():
        storage.save(job.output[name], value)
