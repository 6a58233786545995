"""What the Snakefile asks of a config: the targets, and each job's inputs and parameters."""

import hashlib
import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from eegloc.base.errors import InputError, choices
from eegloc.base.file_names import safe
from eegloc.base.storage import MAPPED
from eegloc.config.priors import prior_options
from eegloc.config.project import Project, Recording, load_project
from eegloc.config.yaml_traps import check_yaml
from eegloc.inverse.prior import Prior
from eegloc.pipeline import inputs

TABLES = ("sources", "regions", "fit", "counts", "time_courses")
LATER_KEYS = {"skull_ratio", "atlas", "export", "priors", "subject"}  # reading and cleaning don't depend on them
Job = dict[str, Any]


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:10]


@cache
def code_version(*folders: str) -> str:
    """Snakemake doesn't see edits to imported code, so its hash is among each job's parameters."""
    package = Path(__file__).parents[1]
    files = [*package.glob("base/*.py"), *package.glob("model/*.py"), *package.glob("pipeline/stages/*.py")]
    files += [path for folder in folders for path in (package / folder).rglob("*.*") if path.suffix != ".pyc"]
    return _digest(path.read_bytes() for path in sorted(files) if "__pycache__" not in path.parts)


class Plan:
    def __init__(self, project: Project) -> None:
        self.project, self.output = project, project.output.as_posix()
        self.heads = {self.head_of(name): each.head for name, each in project.recordings.items()}
        self.download = f"{self.output}/_downloads/mne_sample.done"
        for name, settings in project.recordings.items():
            for path, key in inputs.named_files(settings).items():
                if not self._is_downloaded(path):
                    inputs.require(path, f"recordings > {name} > {key}")
                if any(path.resolve().is_relative_to(Path(self.output, own).resolve()) for own in (name, "_heads")):
                    raise InputError(
                        f"recordings > {name} > {key}: {path} is where this recording's results are written. "
                        "Move the file, or choose another `output`."
                    )
            for path, hint in inputs.subject_files(settings.head).items():
                if not self._is_downloaded(path):
                    inputs.require(path, f"recordings > {name} > head", hint)
            for prior_name, prior in (project.chosen_priors(name) or {}).items():
                if settings.bands and prior.needs_time_courses:
                    raise InputError(
                        f"priors > {prior_name}: it needs time courses, and the recording {name} has `bands`. "
                        "Give that recording its own `priors`, such as [eloreta]."
                    )

    def settings(self, recording: str) -> Recording:
        if recording not in self.project.recordings:
            raise InputError(f"There is no recording '{recording}'. {choices(recording, self.project.recordings)}")
        return self.project.recordings[recording]

    def priors(self, recording: str) -> dict[str, Prior]:
        """Without the default priors that are known not to apply."""
        bands, priors = self.settings(recording).bands, self.project.priors_of(recording)
        return {name: prior for name, prior in priors.items() if not (bands and prior.needs_time_courses)}

    def prior(self, recording: str, name: str) -> Prior:
        priors = self.priors(recording)
        if name not in priors:
            raise InputError(f"The recording {recording} has no prior '{name}'. {choices(name, priors)}")
        return priors[name]

    # Where things are

    def stage(self, recording: str, name: str) -> str:
        return f"{self.output}/{recording}/_stages/{name}.npz"

    def result(self, recording: str, prior: str, name: str) -> str:
        return f"{self.output}/{recording}/{prior}/{name}"

    def log(self, owner: str, name: str) -> str:
        return f"{self.output}/_logs/{owner}/{name}.log"

    def head_of(self, recording: str) -> str:
        folder = self.settings(recording).head.folder
        return "template" if folder is None else f"{safe(folder.name)}-{_digest([str(folder).encode()])}"

    def head_file(self, head: str, name: str) -> str:
        """Each recording uses the large matrices, so those are mapped."""
        return f"{self.output}/_heads/{head}/{name}{'.npz' if name in ('anatomy', 'coupling') else MAPPED}"

    def targets(self) -> list[str]:
        return [target for recording in self.project.recordings for target in self.targets_of(recording)]

    def targets_of(self, recording: str) -> list[str]:
        targets = [f"{self.output}/{recording}/{name}" for name in ("leadfield-fwd.fif", "noise-cov.fif")]
        for name, prior in self.priors(recording).items():
            signals = ["signals"] if self.settings(recording).region_signals and prior.linear else []
            targets += [self.result(recording, name, file) for file in ("sources.tsv", "maps", *signals)]
        return targets

    # What each job reads

    def _is_downloaded(self, path: Path) -> bool:
        return self.project.mne_sample is not None and path.is_relative_to(self.project.mne_sample)

    def user_files(self, paths: Iterable[Path | None]) -> list[str]:
        files = (self.download if self._is_downloaded(path) else str(path) for path in paths if path is not None)
        return list(dict.fromkeys(files))

    def data_files(self, recording: str) -> list[str]:
        return self.user_files(inputs.data_files(self.settings(recording)))

    def subject_files(self, head: str) -> list[str]:
        return self.user_files(inputs.subject_files(self.heads[head]))

    def covariance_file(self, recording: str) -> list[str]:
        settings = self.settings(recording)
        return self.user_files([settings.noise] if settings.noise_is_covariance else [])

    def head_files(self, recording: str) -> list[str]:
        settings = self.settings(recording)
        return self.user_files([settings.head.trans, settings.head.forward, *dict(settings.atlas or {}).values()])

    def anatomy(self, recording: str) -> dict[str, str]:
        """A bare forward has none, and no BEM."""
        if self.settings(recording).head.forward:
            return {}
        return {"anatomy": self.head_file(self.head_of(recording), "anatomy")}

    def bem(self, recording: str, ratios: Iterable[float]) -> dict[str, Any]:
        head, anatomy = self.head_of(recording), self.anatomy(recording)
        skulls = [self.head_file(head, f"skull-{ratio:.12g}") for ratio in ratios]
        return anatomy and {**anatomy, "geometry": self.head_file(head, "geometry"), "skulls": skulls}

    def analysis(self, recording: str) -> dict[str, str]:
        return {name: self.stage(recording, name) for name in ("recording", "lead_field", "noise")}

    def skulls(self, recording: str, prior: str) -> dict[str, str]:
        settings = self.settings(recording)
        uncertain = settings.skull_ratio[0] < settings.skull_ratio[1] and not settings.head.forward
        return (
            {"skulls": self.stage(recording, "skulls")}
            if uncertain and self.prior(recording, prior).uses_skulls
            else {}
        )

    # What each job is told. A change to any of it reruns the job

    def job(self, code: tuple[str, ...], files: list[str], **values: Any) -> Job:
        """A file put back with an older date must rerun its jobs too, which Snakemake alone wouldn't do."""
        stats = [Path(file).stat() for file in files if file != self.download]
        stamp = _digest(f"{stat.st_size} {stat.st_mtime_ns}".encode() for stat in stats)
        return dict(sorted((values | {"code": code_version(*code), "files": stamp}).items()))

    def _dumped(self, recording: str, **which: Any) -> Job:
        return self.settings(recording).model_dump(mode="json", **which)

    def head_job(self, head: str) -> Job:
        folder = self.heads[head].folder
        return self.job(("head",), self.subject_files(head), folder=folder and str(folder))

    def recording_job(self, recording: str) -> Job:
        settings = self._dumped(recording, exclude=LATER_KEYS)
        # Snakemake compares dicts without their order, and the order of conditions shows in every table.
        return self.job(("config", "recordings"), self.data_files(recording), settings=settings, order=str(settings))

    def lead_field_job(self, recording: str) -> Job:
        settings = self._dumped(recording, include={"path", "head", "atlas"})
        return self.job(("head",), self.head_files(recording), settings=settings)

    def noise_job(self, recording: str) -> Job:
        settings = self.settings(recording)
        covariance = str(settings.noise) if settings.noise_is_covariance else None
        return self.job(("noise",), self.covariance_file(recording), covariance=covariance)

    def prior_job(self, recording: str, name: str) -> Job:
        prior = self.prior(recording, name)
        return self.job(
            ("inverse", "analysis"),
            [],
            prior=prior_options(prior),
            own_code=_digest([Path(inspect.getfile(type(prior))).read_bytes()]),
            optional=self.project.chosen_priors(recording) is None,
            seed=self.project.seed,
        )

    def maps_job(self, recording: str) -> Job:
        return self.job(
            (
                "analysis",
                "export",
            ),
            [],
            export=self.settings(recording).export,
        )

    def signals_job(self, recording: str, name: str) -> Job:
        return self.prior_job(recording, name) | {"settings": self.recording_job(recording)["settings"]}


@contextmanager
def refusals() -> Iterator[None]:
    """Snakemake would show any exception from a Snakefile with its traceback."""
    try:
        yield
    except InputError as error:
        sys.exit(f"The config can't be used.\n{error}")


def plan_or_exit(config: dict[str, Any], config_files: Iterable[str | Path]) -> Plan:
    with refusals():
        for path in config_files:
            check_yaml(Path(path))
        return Plan(load_project(config))
