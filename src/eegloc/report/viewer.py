"""What the viewer shows: a brain, and maps on it for each case and prior, within a size that can be mailed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from eegloc.analysis.peaks import Peak
from eegloc.analysis.places import quoted_frame
from eegloc.analysis.results import LEAST_REGION, peak_columns
from eegloc.analysis.wording import HALVES, percent, worded_source
from eegloc.base.arrays import Array
from eegloc.base.errors import listing
from eegloc.export.colours import Scale, is_spiky, scale_of
from eegloc.export.scans import backdrop_of
from eegloc.head.anatomy import Cortex, Scan
from eegloc.model.checks import Check
from eegloc.model.space import SourceSpace
from eegloc.report.brain import brain_spec
from eegloc.report.packing import STEP, Spec, Store, rounded

# Characters. Past the first limit maps lose their time course and draws; past the second they are left out.
ROOM_FOR_FRAMES, ROOM = 13_400_000, 14_100_000
MOST_CASES = 150
MOST_FRAMES = 240
Key = dict[str, str | None]


@dataclass(frozen=True)
class Layer:
    label: str
    unit: str
    values: Array  # (sources,), or (sources, times) to follow the time slider, or (sources, draws)
    note: str = ""
    # `draws` are flipped through. `spread` has colours of its own, and no threshold at first.
    # `masked` is zero outside what a test found, and opens with all the rest in colour.
    role: Literal["map", "draws", "spread", "masked"] = "map"


@dataclass(frozen=True)
class Shown:
    """What one prior says of one case. The first layer opens."""

    layers: list[Layer]
    peaks: Sequence[Peak] = ()  # those that are above the noise are listed
    remarks: Sequence[str] = ()  # how sure each peak is, where it has no probability
    empty: str = "No source is above the noise."
    checks: Sequence[Check] = ()
    count_probability: Array | None = None  # as in Estimate
    configurations: Array | None = None
    fitted: Array | None = None  # (channels, times) µV; for a rhythm (channels, 2) µV², fitted and residual
    point_spread: Spec | None = None  # from PointSpreads, on the viewer's store
    is_located: bool = True  # else its peaks aren't sources, and no region is named for them


@dataclass(frozen=True)
class Traces:
    times: Array  # (times,) s, of the whole epoch
    data: Array  # (channels, times) µV


@dataclass(frozen=True)
class Case:
    """A condition or contrast, in one window and band."""

    key: Key
    times: Array | None  # (times,) s
    maps: dict[str, Shown] = field(default_factory=dict)  # by prior
    note: str = ""
    measured: Array | None = None  # (channels, times) µV; for a rhythm (channels, 1) µV²
    traces: Traces | None = None
    is_contrast: bool = False  # it answers the user's question, so the page opens on one even if none finds anything


def name_of(key: Key) -> str:
    return " · ".join(part for part in key.values() if part)


def _whole(millimetres: object) -> int | None:
    return round(millimetres) if isinstance(millimetres, float) else None


def _frames(n_times: int) -> slice:
    return slice(None, None, -(-n_times // MOST_FRAMES))


class Viewer:
    def __init__(self, space: SourceSpace, cortex: Cortex | None, scan: Scan | None = None) -> None:
        self.space, self.store, self.backdrop = space, Store(), backdrop_of(space, scan)
        self.brain = brain_spec(self.store, space, cortex, self.backdrop)
        self.cap: Spec | None = None  # from sensors.cap_spec, where cases have sensor data
        self.rhythms: Spec = {}  # from report/rhythms.py
        self.cases: list[Spec] = []
        self._frame = quoted_frame(space)
        self._left_out: list[Key] = []
        self._stills: list[Key] = []
        self._stride = 1
        self._full = False
        self._described = 0  # characters of `cases`

    @property
    def is_full(self) -> bool:
        return self._full or len(self.cases) >= MOST_CASES

    def leave_out(self, key: Key) -> None:
        self._left_out.append(key)

    def add(self, case: Case) -> None:
        """Cases that come first get the room."""
        start = len(self.store.blobs)
        attempts = [(True, ROOM_FOR_FRAMES)] * (not self._stills) + [(False, ROOM)]
        for with_frames, room in [] if self.is_full else attempts:
            spec = self._case(case, with_frames)
            described = self._described + len(json.dumps(spec, separators=(",", ":")))
            if self.store.size + described <= room:
                self._described = described
                self.cases.append(spec)
                if not with_frames and case.times is not None:
                    self._stills.append(case.key)
                return
            self.store.rewind(start)
        self._full = True
        self.leave_out(case.key)

    @property
    def omissions(self) -> list[str]:
        notes = []
        if self._stride > 1:
            notes.append(f"In long windows the slider skips samples, and shows as few as one in {self._stride}.")
        if self._stills:
            notes.append(f"Shown over the whole window, with no time course: {self._named(self._stills)}.")
        if self._left_out:
            notes.append(f"Left out ({len(self._left_out)} in all): {self._named(self._left_out)}.")
        return notes + ["The tables and maps in the results folder have it all."] * bool(notes)

    def _named(self, keys: list[Key]) -> str:
        """By the parts of their keys that tell cases apart."""
        known = [case["key"] for case in self.cases] + self._left_out
        varying = [part for part in keys[0] if len({key[part] for key in known}) > 1] or list(keys[0])
        return listing((name_of({part: key[part] for part in varying}) for key in keys), 4)

    def _case(self, case: Case, with_frames: bool) -> Spec:
        frames = slice(None) if case.times is None else _frames(len(case.times))
        self._stride = max(self._stride, frames.step or 1)
        spec: Spec = {
            "key": case.key,
            "note": case.note,
            "isContrast": case.is_contrast,
            "times": None if case.times is None else case.times[frames].round(6).tolist(),
            "maps": [self._shown(prior, shown, case, frames, with_frames) for prior, shown in case.maps.items()],
        }
        if case.measured is not None:
            spec["measured"] = self.store.matrix(case.measured[:, frames])
        if case.traces is not None:
            some = slice(None, None, 1 + len(case.traces.times) // 500)
            spec["traces"] = {
                "times": self.store.array(case.traces.times[some], np.float32),
                "data": self._plain(case.traces.data[:, some]),
            }
        return spec

    def _plain(self, values: Array) -> Spec:
        """For a matrix that is wide and only drawn."""
        step = float(np.abs(values).max()) / 127 or 1.0
        return {"step": step, "codes": self.store.array(np.rint(values / step), np.int8)}

    def _shown(self, prior: str, shown: Shown, case: Case, frames: slice, with_frames: bool) -> Spec:
        layers = [layer for layer in shown.layers if with_frames or layer.values.ndim == 1]
        if not any(layer.role in ("map", "masked") for layer in layers):
            first = shown.layers[0]
            layers.insert(0, Layer(first.label, first.unit, first.values.mean(axis=1), "Mean over the window."))
        remarks = shown.remarks or [""] * len(shown.peaks)
        return {
            "prior": prior,
            "layers": [self._layer(layer, frames) for layer in layers],
            "sources": [
                self._source(peak, case.times, frames, shown.is_located)
                | {"rank": rank, "remark": remark, "caveat": peak.caveat}
                for rank, (peak, remark) in enumerate(zip(shown.peaks, remarks), 1)
                if peak.above_noise
            ],
            "empty": shown.empty,
            "warnings": [vars(check) for check in shown.checks if check.verdict != "good"],
            "counts": None if shown.count_probability is None else rounded(shown.count_probability),
            "configurations": None if shown.configurations is None else shown.configurations.tolist(),
            "fitted": None if shown.fitted is None else self.store.matrix(shown.fitted[:, frames]),
            "pointSpread": shown.point_spread,
        }

    def _layer(self, layer: Layer, frames: slice) -> Spec:
        kind = "still" if layer.values.ndim == 1 else "draws" if layer.role == "draws" else "time"
        values = np.nan_to_num(layer.values.reshape(len(self.space), -1), posinf=0, neginf=0)
        values = values[:, frames] if kind == "time" else values
        scale: Scale = scale_of(values, layer.role == "spread")
        masked = layer.role == "masked"
        return {
            "kind": kind,
            "label": layer.label,
            "unit": layer.unit,
            "note": layer.note,
            "scale": vars(replace(scale, threshold=0) if masked else scale),
            "mask": self.store.array(values.T != 0, np.uint8) if masked else None,  # rounding would blur its edge
            "isSpread": layer.role == "spread",
            "spiky": is_spiky(values),
            "values": self.store.matrix(values, 0.03 if kind == "draws" else STEP),
        }

    def _source(self, peak: Peak, times: Array | None, frames: slice, is_located: bool) -> Spec:
        timed = times is not None and len(peak.course) == len(times)
        halves, row = peak.found_in_halves, peak_columns(self.space, peak)  # rounded as its `words` are
        return {
            "index": int(peak.index),
            "position": rounded(1000 * peak.position),
            "place": [_whole(row[column]) for column in self._frame.columns],
            "time": float(times[peak.moment].round(6)) if times is not None and timed else None,
            "probability": None if peak.probability is None else float(peak.probability),
            "likely": percent(share) if isinstance(share := row["probability"], int | float) else None,
            "radius": _whole(row["radius90_mm"]),
            "extent": _whole(row["extent_mm"]),
            "regions": [[name, round(float(part), 2)] for name, part in peak.regions or [] if part >= LEAST_REGION],
            "halves": None if halves is None else {"count": int(halves), "words": HALVES[halves]},
            "located": is_located,
            "words": worded_source(row if is_located else row | {"region": None}),
            "course": rounded(peak.course[frames]) if timed and peak.is_whole else None,
            "courseSd": rounded(peak.course_sd[frames]) if timed and peak.course_sd is not None else None,
        }
