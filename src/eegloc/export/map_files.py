"""The folder maps/: source estimates, figures and exports."""

from pathlib import Path

import numpy as np

from eegloc.analysis.maps import PER_SI_UNIT, SourceMap, source_maps
from eegloc.analysis.peaks import peaks_of
from eegloc.analysis.problems import Analysis, Solution
from eegloc.base.file_names import map_name
from eegloc.export.estimates import as_stc, map_stc, other_maps
from eegloc.export.figures import Painter
from eegloc.export.formats import Volume, save_gifti, save_gifti_surfaces

MOST_FIGURES = 24  # maps; past that they are for a computer to read, and each figure costs half a second
LABELS = {
    "sd": "posterior SD, nAm",
    "posterior_mean": "posterior mean at the strongest moment, nAm",
    "lower90": "lower end of the 90% interval, nAm",
    "upper90": "upper end of the 90% interval, nAm",
    "probability": "probability of a source at each vertex",
    "log_likelihood": "likelihood, as a share of its maximum",
}


def stem_of(analysis: Analysis, source_map: SourceMap) -> str:
    problem = source_map.problem
    return map_name(source_map.condition, problem.window, problem.band, len(analysis.recording.windows) > 1)


def _draw(painter: Painter, stem: Path, source_map: SourceMap, prior: str) -> None:
    title = f"{', '.join(part for part in source_map.key.values() if part)} ({prior})"
    peaks = peaks_of(source_map)
    if not any(peak.above_noise for peak in peaks):
        title += f": {source_map.caveat or 'no source is above the noise'}"
    elif doubted := {str(rank): peak.caveat for rank, peak in enumerate(peaks, 1) if peak.above_noise and peak.caveat}:
        title += f"; source {', '.join(doubted)}: {next(iter(doubted.values()))}"
    over_time = "" if source_map.problem.times is None else ", mean" if source_map.is_comparison else ", RMS"
    label = f"{source_map.unit}{over_time}{' over the window' if over_time else ''}"
    painter.save(Path(f"{stem}.png"), source_map.summary, title, label, peaks)
    for name, (values, unit) in other_maps(source_map).items():
        values = np.exp(values) if name == "log_likelihood" else values * PER_SI_UNIT.get(unit, 1)
        painter.save(Path(f"{stem}.{name}.png"), values, title, LABELS.get(name, unit), peaks, is_spread=name == "sd")


def write_maps(folder: Path, analysis: Analysis, solution: Solution, prior: str, formats: list[str]) -> int:
    """Returns how many maps were left without a figure."""
    space, cortex = analysis.lead_field.space, analysis.lead_field.cortex
    folder.mkdir()
    painter, volume = Painter(space, cortex), Volume(space) if "nifti" in formats else None
    if "gifti" in formats:
        save_gifti_surfaces(folder, cortex)
    # MNE's .stc holds two hemispheres or one volume.
    ftype = "stc" if space.kind == "surface" or space.part.max() == 0 else "h5"
    count = 0
    for count, source_map in enumerate((each for each in source_maps(analysis, solution) if not each.declined), 1):
        stem = folder / stem_of(analysis, source_map)
        map_stc(source_map, analysis.recording.sfreq).save(stem, ftype)
        static = {stem: source_map.summary}
        for name, (values, unit) in other_maps(source_map).items():
            as_stc(space, values[:, None]).save(f"{stem}.{name}", ftype)
            static[Path(f"{stem}.{name}")] = values * PER_SI_UNIT.get(unit, 1)
        for path, values in static.items():
            if volume is not None:
                volume.save(Path(f"{path}.nii.gz"), values)
            if "gifti" in formats and cortex is not None:
                save_gifti(path, cortex, values)
        if count <= MOST_FIGURES:
            _draw(painter, stem, source_map, prior)
    return max(0, count - MOST_FIGURES)
