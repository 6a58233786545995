"""The keys of one recording."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, field_validator, model_validator

from eegloc.base.settings import Interval, Names, Settings, UserPath, listed, one_of
from eegloc.head.settings import PUBLISHED_SKULL_RATIOS, Atlas, Head, SurfaceAtlas, VolumeAtlas
from eegloc.recordings.contrasts import GivenContrast, conditions_in_files, power_changes, resolved

DEFAULT_EPOCH = (-0.2, 0.8)

Paths = Annotated[list[UserPath], BeforeValidator(listed), Field(min_length=1)]
Switch = Annotated[bool, BeforeValidator(lambda given: True if given == "auto" else given)]


class Clean(Settings):
    channels: Switch = Field(True, description="Drop flat and noisy channels, and check the cap against its data.")
    trials: Switch = Field(True, description="Drop trials and segments with large artefacts.")
    blinks: Switch = Field(True, description="Subtract blinks and saccades.")
    mains: Switch = Field(True, description="Find 50 or 60 Hz within a band, and remove it.")


class RecordingSettings(Settings):
    path: Annotated[list[Path] | dict[str, list[Path]], one_of(mapping=dict[str, Paths], other=Paths)] = Field(
        description="Raw data, epochs or averages. A list joins runs. `{open: a.edf, closed: b.edf}` makes "
        "each file a condition."
    )
    electrodes: str | None = Field(
        None,
        description="A position file or the name of an MNE montage. Default: the recording's own positions, "
        "else by channel name.",
    )
    bads: Names = Field([], description="Channels to drop, besides those that are marked or found.")
    events: dict[str, Names] | None = Field(
        None,
        description="Each condition's trigger codes or labels, or a list of labels. Default: under `epoch`, "
        "`window` or `events_file`, every label; under `bands` or `region_signals`, none; else every label "
        "that occurs five times.",
    )
    events_file: Paths | None = Field(
        None, description="A table per run with `onset` (s from the start of the file) and `label`."
    )
    event_shift: float = Field(0, description="Trigger delay in s, added to every event's time.")
    epoch: Interval | None = Field(
        None,
        description="Times around each event. Default: all of a saved epoch, or `[-0.2, 0.8]` widened to the windows.",
    )
    window: Annotated[
        dict[str, Interval] | Interval | None, one_of(mapping=dict[str, Interval], other=Interval | None)
    ] = Field(None, description="The times to localise: one pair, or named pairs. Default: from the event on.")
    baseline: Annotated[
        Interval | Literal["auto", "none"], one_of(sequence=Interval, other=Literal["auto", "none"])
    ] = Field("auto", description="Sets the offset. `auto` is before the event and every window; or `none`.")
    bands: dict[str, Interval] = Field({}, description="Named frequency bands: power maps instead of averages.")
    contrasts: dict[str, GivenContrast] = Field(
        {},
        description="`[a, b]`: the sources of the difference wave, or with `bands` the log ratio of power. "
        "`{magnitude: [a, b]}` compares source strengths. `{weights: {a: 1, b: -0.5, c: -0.5}}` is a weighted "
        "sum of averages, or of log powers. Other contrasts can stand in for the conditions. `{change: a, from: "
        "[-1.5, -0.3]}` is the log ratio of band power in the window to that in an interval of the same trials.",
    )
    trials: Literal["average", "each"] = Field("average", description="`each` fits every trial alone.")
    filter: tuple[PositiveFloat | None, PositiveFloat | None] | Literal["auto"] = Field(
        "auto",
        description="Pass band; an edge may be `null`. `auto` is `[0.1, 40]` for raw data, with no low-pass "
        "under `bands` or `region_signals`, and no filter for epochs and averages.",
    )
    notch: PositiveFloat | None = Field(None, description="Mains frequency, removed with its harmonics.")
    crop: tuple[Annotated[float, Field(ge=0)], PositiveFloat | None] | None = Field(
        None, description="The part of each raw file to use, in s from its start. The end may be `null`."
    )
    segment: PositiveFloat | None = Field(
        None,
        description="Length of the pieces of continuous data. Default: 2 s, or two cycles if that is longer.",
    )
    clean: Clean = Field(Clean(), description="Each step is `auto` or `false`.")
    head: Head = Field(Head(), description="`template`, a FreeSurfer subject, or a forward.")
    skull_ratio: Interval = Field(
        PUBLISHED_SKULL_RATIOS, description="Brain over skull conductivity: a number or a range."
    )
    noise: UserPath | None = Field(
        None, description="`auto`, a single-trial `-cov.fif`, or a raw recording with nothing but noise."
    )
    deep: bool = Field(False, description="Hippocampus and amygdala are sources too.")
    atlas: Atlas | None = Field(
        None,
        description="Your own parcellation: `{lh:, rh:}` or `{volume:, labels:}`. Default: Desikan-Killiany.",
    )
    region_signals: bool = Field(False, description="Write signed time courses per region, under linear priors.")
    time_frequency: Interval | None = Field(
        None, description="Lowest and highest frequency of each region's power and phase locking over the epoch."
    )
    connectivity: Annotated[list[Literal["wpli", "imaginary_coherence", "envelope"]], BeforeValidator(listed)] = Field(
        [], description="Coupling between regions in each band: `wpli`, `imaginary_coherence`, `envelope`."
    )
    export: Annotated[list[Literal["nifti", "gifti", "all_samples"]], BeforeValidator(listed)] = Field(
        [], description="More of the maps: `nifti`, `gifti`, and `all_samples` of a window that has over 200."
    )

    @field_validator("events", mode="before")
    @classmethod
    def _labels_name_themselves(cls, given: Any) -> Any:
        return given if given is None or isinstance(given, dict) else {label: label for label in listed(given)}

    @field_validator("baseline", mode="before")
    @classmethod
    def _no_baseline(cls, given: Any) -> Any:
        return "none" if given in (None, False, "None") else given

    @field_validator("filter", mode="before")
    @classmethod
    def _filter_edges(cls, given: Any) -> Any:
        if given in (None, False, "none", "None"):
            return None, None
        if isinstance(given, list | tuple):
            return [None if edge in (0, "none", "None") else edge for edge in given]
        return given

    @field_validator("clean", mode="before")
    @classmethod
    def _all_steps(cls, given: Any) -> Any:
        return dict.fromkeys(Clean.model_fields, given) if given in (True, False, "auto") else given

    @field_validator("head", mode="before")
    @classmethod
    def _template(cls, given: Any) -> Any:
        if isinstance(given, str) and given != "template":
            raise ValueError("write `template`, `{subjects_dir: ..., subject: ...}` or `{forward: ...}`")
        return {} if given == "template" else given

    @field_validator("skull_ratio", mode="before")
    @classmethod
    def _one_ratio(cls, given: Any) -> Any:
        return given if isinstance(given, list | tuple) else (given, given)

    @field_validator("noise", mode="before")
    @classmethod
    def _auto_noise(cls, given: Any) -> Any:
        return None if given == "auto" else given

    @field_validator("atlas", mode="before")
    @classmethod
    def _atlas_kind(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return (SurfaceAtlas if given.keys() & {"lh", "rh"} else VolumeAtlas).model_validate(given)
        if not isinstance(given, str | Path):
            return given
        path = Path(given)
        if path.name.lower().replace("_", "-") == "desikan-killiany":
            return None
        for side in ("lh", "rh"):
            if path.suffix in (".annot", ".gii") and side in path.name:
                return SurfaceAtlas(**{s: path.with_name(path.name.replace(side, s, 1)) for s in ("lh", "rh")})
        return VolumeAtlas(volume=path, labels=None)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not 2 <= self.skull_ratio[0] <= self.skull_ratio[1] <= 200:
            raise ValueError("skull_ratio: brain over skull conductivity lies between 2 and 200, like 35")
        if self.raw_epoch[1] - self.raw_epoch[0] > 60:
            key = "epoch" if self.epoch else "window"
            raise ValueError(f"{key}: an epoch can't be over 60 s long. Times are in seconds, not milliseconds")
        if self.crop and self.crop[1] is not None and self.crop[0] >= self.crop[1]:
            raise ValueError("crop: write the start before the end")
        low, high = self.pass_band(raw=True)
        if low and high and low >= high:
            raise ValueError("filter: write the lower edge first")
        for name, (first, last) in self.frequency_ranges.items():
            if first <= 0 or first == last:
                raise ValueError(f"{name} needs two different frequencies over 0")
            if first < (low or 0) or last > (high or math.inf):
                raise ValueError(f"{name} is outside the filter, [{low}, {high}]. Widen `filter`")
        if self.connectivity and not self.bands:
            raise ValueError("connectivity: it is measured in each of `bands`. Add one, like {alpha: [8, 13]}")
        if self.bands and isinstance(self.baseline, tuple) and not self.time_frequency:
            raise ValueError("baseline: band power has no offset. Remove it, and give `contrasts` a `change`")
        for name, (start, stop) in self.windows.items():
            if isinstance(self.baseline, tuple) and self.baseline[1] > start and self.baseline[0] < stop:
                raise ValueError(f"baseline: it overlaps the window {name}. End it at {start:g} or earlier")
        if self.events_file and len(self.events_file) != len(self.files):
            raise ValueError(f"events_file: give one per run; `path` has {len(self.files)}")
        if self.head.forward and self.deep:
            raise ValueError("deep: a `forward` has its sources built in. Remove one of the two")
        if self.head.forward and self.skull_ratio != PUBLISHED_SKULL_RATIOS:
            raise ValueError("skull_ratio: a `forward` has its conductivities built in. Remove one of the two")
        named = list(self.events) if self.events else None  # else only the files know the conditions
        if isinstance(self.path, dict):
            named = conditions_in_files(self.contrasts, self.path, named)
        resolved(self.contrasts, named, bool(self.bands))
        return self

    @property
    def files(self) -> list[tuple[str | None, Path]]:
        """Each run, with the condition that the whole file stands for, if any."""
        if isinstance(self.path, dict):
            return [(name, path) for name, paths in self.path.items() for path in paths]
        return [(None, path) for path in self.path]

    @property
    def frequency_ranges(self) -> dict[str, Interval]:
        """By how an error names them."""
        ranges = {f"bands: {name}": band for name, band in self.bands.items()}
        return ranges | ({"time_frequency: the range": self.time_frequency} if self.time_frequency else {})

    @property
    def windows(self) -> dict[str, Interval]:
        if isinstance(self.window, tuple):
            return {window_name(*self.window): self.window}
        return self.window or {}

    @property
    def raw_epoch(self) -> tuple[float, float]:
        """By default, wide enough for every window and a baseline before them."""
        spans = [(min(first, 0) + DEFAULT_EPOCH[0], last) for first, last in self.windows.values()]
        spans += [DEFAULT_EPOCH, *([self.baseline] if isinstance(self.baseline, tuple) else [])]
        spans += [each.reference for each in power_changes(self.contrasts).values()]
        return self.epoch or (min(first for first, _ in spans), max(last for _, last in spans))

    @property
    def nominal_ratio(self) -> float:
        """The middle of the range on a log scale, to three digits."""
        low, high = self.skull_ratio
        return low if low == high else float(f"{math.sqrt(low * high):.3g}")

    @property
    def noise_is_covariance(self) -> bool:
        return self.noise is not None and self.noise.name.removesuffix(".gz").endswith("cov.fif")

    def pass_band(self, raw: bool) -> tuple[float | None, float | None]:
        if self.filter != "auto":
            return self.filter
        return (0.1, None if self.bands or self.region_signals else 40) if raw else (None, None)


def window_name(start: float, stop: float) -> str:
    """With a true minus sign, which a spreadsheet doesn't take for a formula."""
    return f"{1000 * start:g} to {1000 * stop:g} ms".replace("-", "−")
