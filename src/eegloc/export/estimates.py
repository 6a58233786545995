"""Maps as MNE's source estimates."""

import mne
import numpy as np

from eegloc.analysis.maps import PER_SI_UNIT, SourceMap
from eegloc.base.arrays import Array
from eegloc.model.space import SourceSpace


def as_stc(space: SourceSpace, data: Array, start: float = 0, step: float = 1) -> mne.SourceEstimate:
    """`data` is (sources, times), or (sources, 3, times) for a vector estimate."""
    kind = {"surface": "", "mixed": "Mixed"}.get(space.kind, "Vol") + ("Vector" if data.ndim == 3 else "")
    n_parts = max(space.part.max() + 1, 2 if space.kind == "surface" else 1)
    vertices = [space.vertex[space.part == part] for part in range(n_parts)]
    return getattr(mne, f"{kind}SourceEstimate")(data, vertices, start, step, space.subject)


def map_stc(source_map: SourceMap, sfreq: float, to_mri: Array | None = None) -> mne.SourceEstimate:
    """In SI units. With the lead field's `to_mri` it is a vector estimate: signed currents along the axes of the
    head frame, as the forward's are."""
    problem, space, estimate = source_map.problem, source_map.problem.space, source_map.estimate
    if to_mri is None:
        data = source_map.values / PER_SI_UNIT.get(source_map.unit, 1)
    elif estimate is None or problem.is_rhythm:
        raise ValueError("Band power and comparisons of strength have no direction. Leave out `vector`.")
    else:
        currents = estimate.currents(len(space))
        data = np.einsum("vox,vot->vxt", space.frames[:, : currents.shape[1]] @ to_mri[:3, :3], currents)
    return as_stc(space, data) if problem.is_rhythm else as_stc(space, data, problem.sample_times[0], 1 / sfreq)


def thinned(stc: mne.SourceEstimate, most: int = 200) -> mne.SourceEstimate:
    """At every nth sample. Magnitudes aren't band-limited, so they are picked and not resampled."""
    step = -(-len(stc.times) // most)
    return type(stc)(stc.data[..., ::step], stc.vertices, stc.tmin, stc.tstep * step, stc.subject)


def other_maps(source_map: SourceMap) -> dict[str, tuple[Array, str]]:
    """Whatever else the prior gives at each source, in SI units, with the unit that pictures show it in."""
    estimate = source_map.estimate
    if estimate is None:
        return {}
    maps = {
        "sd": (estimate.sd, "nAm"),
        **{name: (values, "nAm") for name, values in estimate.sampled.items()},
        "probability": (estimate.probability, "probability"),
        "activity": (estimate.activity, "probability"),
        "log_likelihood": (estimate.log_likelihood, "log likelihood"),
    }
    return {name: (values, unit) for name, (values, unit) in maps.items() if values is not None}
