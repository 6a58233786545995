"""From a recording, its lead field and its noise to whitened problems, and from those to a solution."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from eegloc.analysis.excess import excess_obstacle, excesses
from eegloc.base.errors import InputError, listing
from eegloc.head.lead_field import LeadField
from eegloc.inverse.knowledge import context_of_map
from eegloc.inverse.prior import Prior
from eegloc.inverse.sequential import check_joinable
from eegloc.model.checks import Change, Check
from eegloc.model.estimate import Estimate
from eegloc.model.noise import Noise
from eegloc.model.problem import Average, Observation, Problem, Spectrum
from eegloc.model.recording import Recording


@dataclass(frozen=True)
class Solution:
    """A prior's posteriors for one recording."""

    estimates: list[dict[str, Estimate]]  # for each of Analysis.problems, by observation
    skipped: str | None = None  # why a default prior doesn't apply; then there are no estimates
    excesses: list[list[Observation]] | None = None  # for each problem, what was fitted in place of its observations


@dataclass(frozen=True)
class Analysis:
    recording: Recording
    lead_field: LeadField
    noise: Noise
    seed: int = 0

    @property
    def checks(self) -> list[Check]:
        return self.lead_field.checks + self.recording.checks + self.noise.checks

    @property
    def changes(self) -> list[Change]:
        return self.recording.changes + self.lead_field.changes

    @cached_property
    def problems(self) -> list[Problem]:
        """One for each window and band."""
        windows: list[str | None] = [*self.recording.windows] or [None]
        bands: list[str | None] = [*self.recording.bands] or [None]
        return [self.problem(window, band) for window in windows for band in bands]

    def problem(self, window: str | None, band: str | None) -> Problem:
        evoked = window is not None and not self.recording.rhythms
        span = slice(*self.recording.windows[window]) if window is not None else slice(None)
        noise = self.noise.in_window(window)
        return Problem(
            space=self.lead_field.space,
            gain=self.lead_field.gain,
            whitener=self.noise.whitener_of(window, band),
            electrodes=self.lead_field.electrodes,
            observations=self._averages(window, span) if evoked else self._rhythms(window, band),
            times=self.recording.times[span] if evoked else None,
            temporal_noise=noise.temporal.get(window or ""),
            head_error=self.lead_field.error,
            deep=self.lead_field.deep,
            window=window,
            band=band,
            seed=self.seed,
            mode_excess=noise.mode_excess.get(window or ""),
            data_covariance=self.recording.covariances.get((window, band)),
            eye_maps=self.recording.readout.nuisance_maps if self.recording.readout else (),
        )

    def _averages(self, window: str | None, span: slice) -> list[Observation]:
        noise = self.noise.in_window(window)
        data = {name: noise.whitener @ a.data[:, span] for name, a in self.recording.averages.items()}
        for name, contrast in self.recording.contrasts.items():
            if not contrast.magnitude:
                data[name] = contrast.of(data)
        levels = {name: noise.levels[name, window, None] for name in data}
        halves = {name: noise.whitener @ each[:, span] for name, each in self.noise.imbalances.items()}
        return [
            Average(
                name, data[name], level.variance, level.n_trials, name in self.recording.contrasts, halves.get(name)
            )
            for name, level in levels.items()
        ]

    def _rhythms(self, window: str | None, band: str | None) -> list[Observation]:
        observations: list[Observation] = []
        whitener = self.noise.whitener_of(window, band)
        for rhythm in self.recording.rhythms:
            if (rhythm.window, rhythm.band) == (window, band):
                whitened = whitener @ rhythm.covariance @ whitener.T
                level = self.noise.levels[rhythm.condition, window, band]
                observations.append(Spectrum.of(rhythm.condition, whitened, level.variance, level.n_trials))
        return observations

    def informed(self, problem: Problem, prior: Prior, earlier: Sequence["Analysis"] = ()) -> Problem:
        """Ready for Prior.infer: with the context's volume read, and the recordings that `after` leads to."""
        if prior.context and prior.context.map:
            from eegloc.head.atlas import sample_volume

            values = sample_volume(problem.space, prior.context.map)
            problem = replace(problem, context=context_of_map(values, prior.context.map))
        if prior.fits_excess and problem.is_rhythm:
            problem = replace(problem, observations=[*excesses(self.recording, problem)])
        if earlier:
            if "after" not in prior.honours:
                raise InputError("This kind can't honour `after`. Leave it out, or use a kind such as smooth.")
            problem = replace(problem, earlier=tuple(each._before(problem) for each in earlier))
        return problem

    def _before(self, later: Problem) -> Problem:
        matching = [each for each in self.problems if each.window == later.window or len(self.problems) == 1]
        if not matching:
            known = listing(self.recording.windows)
            raise InputError(f"after: the earlier recording has no window {later.window}, only {known}. Add it.")
        check_joinable(later, matching[0])
        return matching[0]

    def obstacle(self, prior: Prior) -> str | None:
        return (excess_obstacle(self.recording) if prior.fits_excess else None) or prior.obstacle(self.problems[0])

    def require_fit_for(self, prior: Prior) -> None:
        if obstacle := self.obstacle(prior):
            raise InputError(f"This prior can't be used: {obstacle}. Give the recording other `priors`.")

    def solve(
        self,
        prior: Prior,
        optional: bool = False,
        earlier: Sequence["Analysis"] = (),
        infer: Callable[[Problem], Iterable[Estimate]] | None = None,
    ) -> Solution:
        """An `optional` prior is one that the user didn't ask for, and is skipped where it doesn't apply.
        `infer` stands in for the prior's own."""
        if optional and (obstacle := self.obstacle(prior)):
            return Solution([], obstacle)
        self.require_fit_for(prior)
        problems = [self.informed(problem, prior, earlier) for problem in self.problems]
        estimates = [dict(zip((each.name for each in p.observations), (infer or prior.infer)(p))) for p in problems]
        if prior.fits_excess and self.recording.rhythms:
            return Solution(estimates, excesses=[problem.observations for problem in problems])
        return Solution(estimates)
