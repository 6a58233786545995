"""A config's jobs: which there are, and what each one takes."""

from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from eegloc.base.errors import InputError, choices
from eegloc.config.project import Project, Recording
from eegloc.inverse.prior import Prior
from eegloc.pipeline import inputs, wiring
from eegloc.pipeline.graph import STAGES, Arguments, Job, Made, substituted


class Plan:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.shared: dict[Any, Any] = {}  # where the wiring keeps what it works out once for all jobs
        self._arguments: dict[Job, Arguments] = {}
        self._needs: dict[Job, list[Made]] = {}

    def settings(self, recording: str) -> Recording:
        if recording not in self.project.recordings:
            raise InputError(f"There is no recording '{recording}'. {choices(recording, self.project.recordings)}")
        return self.project.recordings[recording]

    def priors(self, recording: str) -> dict[str, Prior]:
        """Without the default priors that are known not to apply."""
        bands, priors = self.settings(recording).bands, self._priors[recording]
        return {name: prior for name, prior in priors.items() if not (bands and prior.needs_time_courses)}

    @cached_property
    def _priors(self) -> dict[str, dict[str, Prior]]:
        return {name: self.project.priors_of(name) for name in self.project.recordings}

    def prior(self, recording: str, name: str) -> Prior:
        priors = self.priors(recording)
        if name not in priors:
            raise InputError(f"The recording {recording} has no prior '{name}'. {choices(name, priors)}")
        return priors[name]

    def arguments(self, job: Job) -> Arguments:
        if job not in self._arguments:
            self._arguments[job] = job.stage.wiring(self, *job.names)
        return self._arguments[job]

    def needs(self, job: Job) -> list[Made]:
        """The other jobs' files that it reads, itself or through inline stages."""
        if job not in self._needs:
            leaves: list[Any] = []
            substituted(self.arguments(job), leaves.append)
            made = [leaf for leaf in leaves if isinstance(leaf, Made)]
            needs = [need for each in made for need in ([each] if each.job.files else self.needs(each.job))]
            needs += [maker for _, path in inputs.named_files(leaves) if (maker := self.maker(path))]
            self._needs[job] = list(dict.fromkeys(needs))
        return self._needs[job]

    def before(self, job: Job) -> list[Job]:
        return list(dict.fromkeys(made.job for made in self.needs(job)))

    @cached_property
    def wanted(self) -> list[Job]:
        """The jobs whose files a whole run is for."""
        return [stage(*names) for stage in STAGES.values() if stage.wanted for names in stage.wanted(self)]

    @cached_property
    def jobs(self) -> dict[str, Job]:
        """All that a whole run takes, by key."""
        jobs, waiting = dict[str, Job](), self.wanted[::-1]
        while waiting:
            job = waiting.pop()
            if job.key not in jobs:
                jobs[job.key] = job
                waiting += self.before(job)
        return jobs

    @cached_property
    def outputs(self) -> dict[str, Made]:
        """What a whole run writes for users, by its path within the results folder."""
        return {file: job[output] for job in self.wanted for output, file in job.published.items()}

    def within_results(self, path: Path) -> str | None:
        path, output = path.resolve(), self.project.output.resolve()
        return path.relative_to(output).as_posix() if path.is_relative_to(output) else None

    def maker(self, path: Path) -> Made | None:
        """A config may name a download, or a result such as another recording's noise-cov.fif or one of its maps."""
        if self._is_downloaded(path):
            return wiring.recordings.download_mne_sample()["done"]
        file = PurePosixPath(self.within_results(path) or "")
        return self.outputs.get(str(file)) or self.outputs.get(str(file.parent))

    def _is_downloaded(self, path: Path) -> bool:
        return self.project.mne_sample is not None and path.is_relative_to(self.project.mne_sample)

    def check_files(self) -> None:
        """That the user's files exist. None of them is read."""
        for name, settings in self.project.recordings.items():
            hints, own = inputs.subject_files(settings.head), (self.project.output / name).resolve()
            folder = [(f"recordings > {name} > head", settings.head.folder)] if settings.head.folder else []
            named = [*folder, *inputs.named_files(settings, f"recordings > {name}")]
            for prior_name, prior in self.priors(name).items():
                named += inputs.named_files(prior, f"priors > {prior_name}")
            for where, path in named:
                if not self.maker(path):
                    inputs.require(path, where, hints.get(path, ""))
                if path.resolve().is_relative_to(own):
                    raise InputError(
                        f"{where}: {path} is where this recording's results are written. "
                        "Move the file, or choose another `output`."
                    )

    def checked(self) -> "Plan":
        """Wiring every job finds what the schema can't: settings that don't go together."""
        wiring.priors.check(self)
        assert self.jobs
        return self

    def checked_with_files(self) -> "Plan":
        self.check_files()
        return self.checked()
