"""A head, and a recording's lead field on it."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from eegloc.head.model import HeadModel, build_head
from eegloc.head.settings import Atlas, Head
from eegloc.model.recording import Recording
from eegloc.pipeline.graph import Outputs
from eegloc.pipeline.inputs import named_files
from eegloc.pipeline.stages import log, log_checks


def head(settings: Head, skull_ratio: float) -> Outputs:
    yield "head", build_head(settings, skull_ratio)


@lru_cache(maxsize=2)
def _built(settings: str, skull_ratio: float, stamps: tuple) -> HeadModel:
    """`settings` as JSON, as they may hold dicts. `stamps` tell apart files that have had the same name."""
    return build_head(Head.model_validate_json(settings), skull_ratio)


def head_model(settings: Head | None = None, skull_ratio: float = 34.6) -> HeadModel:
    """By default the template. The last two stay in memory, for as long as their files are untouched."""
    settings = settings or Head()
    statuses = (path.stat() for _, path in named_files(settings) if path.exists())
    stamps = tuple((each.st_dev, each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in statuses)
    return _built(settings.model_dump_json(exclude_defaults=True), skull_ratio, stamps)


def ready_head(settings: Head, skull_ratio: float) -> Outputs:
    yield "head", head_model(settings, skull_ratio)


def lead_field(
    recording: Recording,
    head: HeadModel,
    trans: Path | None,
    atlas: Atlas | None,
    deep: bool,
    ratios: tuple[float, float],
) -> Outputs:
    to_mri = None
    if trans:
        from eegloc.head.forward_files import read_trans  # MNE is slow to import

        to_mri = read_trans(trans)
    result = head.lead_field(recording.cap, to_mri, atlas)
    result = replace(result, error=result.error.within(ratios))
    if deep:
        result = result.with_deep()
    log.info("%d sources in %s.", len(result.space), result.description)
    log_checks(result.checks)
    yield "lead_field", result
