"""Minimum-variance filters, one for each place.

With whitened fields G of a place, the whitened data covariance C and loading λ, let P = (C + λ I)⁻¹. The filter
w = P G o / (o' G' P G o) passes a dipole along o whole, and as little else as it can. Maps show w' y / |w|, whose
noise is the same everywhere. The orientation o that gives this the most power is the leading solution of
G' P G o = s G' P² G o (Sekihara and Nagarajan 2008, equation 4.47).
"""

from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from eegloc.base.arrays import Array, leading_eigen, unit
from eegloc.base.settings import one_of
from eegloc.inverse.prior import Prior, recorded
from eegloc.inverse.solvers.three_by_three import leading_vectors, whitening
from eegloc.inverse.weighting import ORIENTATIONS
from eegloc.model.estimate import Details, Estimate
from eegloc.model.problem import Observation, Problem

UNIT = "pseudo-Z"
# Of a field's power: real scalp maps differ from a model's by a good fifth of their amplitude. On patches in
# five-tissue heads, planted in resting EEG, the error of localisation is level from 0.03 to 0.1.
HEAD_ERROR = 0.05
# As many as a dipole has. With four, a rhythm planted in a five-tissue head stood out less in its region.
REGION_MODES = 3
SOURCES_AT_ONCE = 512  # their fields stay in the processor's cache
Share = Annotated[float, Field(ge=0)]


def best_orientations(passed: Array, noise: Array) -> Array:
    """(sources, 3) unit vectors o that maximise o' A o / o' B o, for (3, 3, sources) A and B."""
    size = np.trace(noise) + 1e-300
    rows = whitening(noise / size, 1e-10)  # a place may have only two fields
    whitened = np.einsum("ikv,lkv->ilv", np.einsum("ijv,jkv->ikv", rows, passed / size), rows)
    best = np.einsum("ijv,iv->vj", rows, leading_vectors(whitened))
    return unit(best)


def _grams(gain: Array, to_axes: Array, precisions: Array) -> Array:
    """(2, 3, 3, sources): G' P G and G' P² G. P is diagonal along the axes, with these `precisions`. They are summed in
    double precision, as rounding would turn an orientation where two have nearly the same power."""
    powers = np.array([precisions, precisions**2], float)
    grams = np.empty((2, 3, 3, gain.shape[1]))
    for start in range(0, gain.shape[1], SOURCES_AT_ONCE):
        part = slice(start, start + SOURCES_AT_ONCE)
        fields = (to_axes @ np.ascontiguousarray(gain[:, part].transpose(2, 0, 1))).astype(float)
        for i, j in combinations_with_replacement(range(3), 2):
            grams[:, i, j, part] = grams[:, j, i, part] = powers @ (fields[i] * fields[j])
    return grams


def filters(gain: Array, whitener: Array, covariance: Array, loading: float) -> tuple[Array, Array]:
    """From the (channels, sources, components) gain and the whitened covariance: each place's orientation
    (sources, components), and its filter (sources, rank) from whitened data to A m. Like the gain, they are in single
    precision, so P and the whitener are scaled to about 1 for the sums."""
    variances, axes = np.linalg.eigh(covariance)
    loaded, size = np.maximum(variances + loading, 1e-12 * variances[-1]), np.linalg.norm(whitener)
    precisions, to_axes = (loaded[0] / loaded).astype(np.float32), (axes.T @ whitener / size).astype(np.float32)
    gain, orientations = gain.astype(np.float32, copy=False), np.ones(gain.shape[1:], np.float32)
    if gain.shape[2] == 3:
        orientations[:] = best_orientations(*_grams(gain, to_axes, precisions))
    from_axes = (precisions[:, None] * axes.T / size).astype(np.float32)
    weights = np.empty((gain.shape[1], len(axes)), np.float32)
    for start in range(0, len(weights), SOURCES_AT_ONCE):
        part = slice(start, start + SOURCES_AT_ONCE)
        moments = gain[:, part] * orientations[part]
        along = to_axes @ sum(moments[..., i] for i in range(gain.shape[2]))
        along /= np.maximum(precisions @ along**2, 1e-30)
        np.matmul(along.T, from_axes, out=weights[part])
    return orientations, weights


class Beamformer(Prior):
    needs_time_courses: ClassVar[bool] = False
    linear: ClassVar[bool] = True
    adaptive: ClassVar[bool] = True
    honours: ClassVar[tuple[str, ...]] = ("within",)

    orientation: Literal["max_power", "fixed"] = Field(
        "max_power", description="At each place the direction of most power, or `fixed` to the cortex's normal."
    )
    regularization: Annotated[Literal["auto"] | Share, one_of(text=Literal["auto"], other=Share)] = Field(
        "auto", description="`auto` allows for error in the head and for few samples. A number is MNE's `reg`."
    )

    def obstacle(self, problem: Problem) -> str | None:
        name, given, rank = type(self).__name__.lower(), problem.data_covariance, len(problem.whitener)
        if given is None:
            return f"{name} needs the covariance of single trials, and this recording holds only averages"
        if given.n_samples < rank:
            return (
                f"{name} needs {rank} independent samples for the covariance of this cap, and has about "
                f"{given.n_samples:.0f}. More trials or a longer `window` would give them"
            )
        if self.orientation == "fixed" and problem.gain.shape[2] > 1 and problem.space.kind != "surface":
            return f"`orientation: fixed` needs a cortex, and this forward is a {problem.space.kind} one"
        return super().obstacle(problem)

    def clauses(self, problem: Problem) -> list[str]:
        return [ORIENTATIONS["fixed"] if self.orientation == "fixed" else "the orientation of most power"]

    def sentences(self, estimates: list[Estimate]) -> list[str]:
        share = recorded(estimates, "reg")
        return [f"The whitened covariance was loaded with {share} times its trace over the number of channels."]

    def loading(self, problem: Problem, covariance: Array, n_samples: float) -> float:
        """A filter cancels its own source once the part of that source's field which the head model gets wrong
        stands out above λ. That part is at most HEAD_ERROR of the largest eigenvalue. And from n samples, the
        eigenvalues err by about √(rank / n) of their size."""
        variances = np.linalg.eigvalsh(covariance)
        if self.regularization != "auto":
            return float(self.regularization * variances.sum() / len(problem.gain))
        return float(HEAD_ERROR * variances[-1] + np.sqrt(len(variances) / n_samples) * variances.mean())

    def _made_from(self, problem: Problem) -> tuple[Array, Array, float]:
        """The gain that `orientation` leaves, the whitened covariance, and its loading."""
        assert problem.data_covariance is not None
        covariance = problem.whitener @ problem.data_covariance.matrix @ problem.whitener.T
        gain = problem.gain[..., :1] if self.orientation == "fixed" else problem.gain
        return gain, covariance, self.loading(problem, covariance, problem.data_covariance.n_samples)

    def region_filters(self, problem: Problem, regions: list[Array]) -> Array:
        """(regions, REGION_MODES, rank) from whitened data. With U the leading scalp maps of a region's sources,
        (U' P U)⁻¹ U' P passes all of them whole (Limpiti et al. 2006). A filter for each place would turn to the
        strongest rhythm there, and miss a weaker one that lies across it. Where a region has fewer maps, the other
        rows are zero."""
        gain, covariance, loading = self._made_from(problem)
        precision = np.linalg.pinv(covariance + loading * np.eye(len(covariance)), hermitian=True)
        made = np.zeros((len(regions), REGION_MODES, len(covariance)))
        for rows, inside in zip(made, regions):
            weighted = gain[:, inside] * np.sqrt(problem.space.areas[inside, None])
            fields = problem.whitener @ weighted.reshape(len(gain), -1)
            maps = leading_eigen(fields @ fields.T, 1e-10)[1][:, :REGION_MODES]
            rows[: maps.shape[1]] = np.linalg.solve(maps.T @ precision @ maps, maps.T @ precision)
        return made

    def fit(self, problem: Problem, observation: Observation) -> Estimate:
        return self.fit_all(replace(problem, observations=[observation]))[0]

    def fit_all(self, problem: Problem) -> list[Estimate]:
        gain, covariance, loading = self._made_from(problem)
        orientations, weights = filters(gain, problem.whitener, covariance, loading)
        kernel = np.einsum("vo,vr->vor", orientations, weights)
        norms = np.sqrt(np.einsum("vr,vr->v", weights, weights), dtype=float)
        scale = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
        details: Details = {
            "regularization": "auto" if self.regularization == "auto" else "fixed",
            "reg": loading * len(problem.gain) / float(np.trace(covariance)),
        }
        return [
            Estimate(
                kernel,
                each.data,
                linear=True,
                additive=False,
                scale=(scale / np.sqrt(each.variance)).astype(np.float32),
                unit=UNIT,
                details=details,
            )
            for each in problem.observations
        ]
