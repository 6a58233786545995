"""The folder maps/: source estimates, figures and exports."""

from dataclasses import replace
from pathlib import Path

from eegloc.analysis.maps import PER_SI_UNIT, SourceMap, source_maps
from eegloc.analysis.peaks import Peak, peaks_of
from eegloc.analysis.problems import Analysis, Solution
from eegloc.base.file_names import map_name
from eegloc.export.blobs import blobs_of, painted
from eegloc.export.colours import scale_of
from eegloc.export.estimates import as_stc, map_stc, other_maps, thinned
from eegloc.export.figures import Painter, marks_of
from eegloc.export.formats import Volume, save_gifti, save_gifti_surfaces
from eegloc.export.pictured import pictures_of
from eegloc.export.scans import backdrop_of
from eegloc.export.slices import Slicer
from eegloc.head.anatomy import Cortex
from eegloc.model.space import public_subject

MOST_FIGURES = 24  # maps; past that they are for a computer to read, and each figure costs half a second


def stem_of(analysis: Analysis, source_map: SourceMap) -> str:
    problem, recording = source_map.problem, analysis.recording
    names = [*recording.kept, *recording.contrasts, *recording.windows, *recording.bands]
    names += [f"{name}/{source_map.condition.rpartition('/')[2]}" for name in recording.kept]  # under `trials: each`
    return map_name(source_map.condition, problem.window, problem.band, len(recording.windows) > 1, names)


def _draw(
    painter: Painter, slicer: Slicer | None, stem: Path, source_map: SourceMap, peaks: list[Peak], prior: str
) -> None:
    title, marks = f"{', '.join(part for part in source_map.key.values() if part)} ({prior})", marks_of(peaks)
    if not marks:
        title += f": {source_map.caveat or 'no source is above the noise'}"
    over_time = "" if source_map.problem.is_rhythm else ", mean" if source_map.is_comparison else ", RMS"
    values, label = source_map.summary, f"{source_map.unit}{over_time}{' over the window' if over_time else ''}"
    painter.save(Path(f"{stem}.png"), values, title, label, peaks)
    pictures = pictures_of(source_map)
    for each in pictures:
        painter.save(
            Path(f"{stem}.{each.name}.png"), each.values, title, each.label, peaks, is_spread=each.name == "sd"
        )
    if slicer is not None and marks:
        if pictures and pictures[0].is_probability:
            values, label = pictures[0].values, pictures[0].label
        slicer.save(Path(f"{stem}.slices.png"), values, scale_of(values), title, label, marks)


def export(stem: Path, source_map: SourceMap, peaks: list[Peak], volume: Volume | None, cortex: Cortex | None) -> None:
    """As NIfTI on `volume` and as GIFTI on `cortex`, where given. The file with the map's own name peaks at the rows
    of sources.tsv."""
    if volume is None and cortex is None:
        return
    names_sources = source_map.estimate is not None and source_map.estimate.sources is not None
    maps = {f".{name}": values * PER_SI_UNIT.get(unit, 1) for name, (values, unit) in other_maps(source_map).items()}
    maps[".currents" if names_sources else ""] = source_map.summary
    blobs = blobs_of(source_map, peaks)
    if volume is not None:
        for suffix, values in maps.items():
            volume.save(Path(f"{stem}{suffix}.nii.gz"), values)
        if names_sources:
            volume.save_blobs(Path(f"{stem}.nii.gz"), blobs)
        if any(peak.radius90 is not None for peak in peaks):
            volume.save_regions(Path(f"{stem}.region90.nii.gz"), peaks)
    if cortex is not None:
        if names_sources:
            places = 1000 * source_map.problem.space.positions
            maps[""] = painted(blobs, [1000 * blob.position for blob in blobs], places)
        for suffix, values in maps.items():
            save_gifti(Path(f"{stem}{suffix}"), cortex, values)


def write_maps(folder: Path, analysis: Analysis, solution: Solution, prior: str, formats: list[str]) -> int:
    """Returns how many maps were left without a figure."""
    space, cortex = analysis.lead_field.space, analysis.lead_field.cortex
    folder.mkdir()
    painter, volume = Painter(space, cortex), Volume(space) if "nifti" in formats else None
    slicer = None if (backdrop := backdrop_of(space, analysis.lead_field.scan)) is None else Slicer(space, backdrop)
    if "gifti" in formats:
        save_gifti_surfaces(folder, space, cortex)
    space = replace(space, subject=public_subject(space.subject))
    # MNE's .stc holds two hemispheres or one volume.
    ftype = "stc" if space.kind == "surface" or space.part.max() == 0 else "h5"
    waiting = [each for each in source_maps(analysis, solution) if not each.declined]
    waiting.sort(key=lambda each: each.condition not in analysis.recording.contrasts)  # contrasts are drawn first
    total = len(waiting)
    for count in range(total):
        source_map = waiting.pop(0)  # a map keeps its values, so let go of each
        stem = folder / stem_of(analysis, source_map)
        stc = map_stc(source_map, analysis.recording.sfreq)
        stc.subject = space.subject
        (stc if "all_samples" in formats else thinned(stc)).save(stem, ftype)
        for name, (values, _) in other_maps(source_map).items():
            as_stc(space, values[:, None]).save(f"{stem}.{name}", ftype)
        peaks = peaks_of(source_map)
        export(stem, source_map, peaks, volume, cortex if "gifti" in formats else None)
        if count < MOST_FIGURES:
            _draw(painter, slicer, stem, source_map, peaks, prior)
    return max(0, total - MOST_FIGURES)
