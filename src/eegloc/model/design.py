"""A general linear model of subjects' values, y = X b + e, and what a study asks of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eegloc.base.arrays import Array

Subjects = dict[str, list[str]]  # each one's recordings


@dataclass(frozen=True)
class Design:
    matrix: Array  # (subjects, columns) X, of full rank. The first column is ones, and the others are centred
    contrast: Array  # (tested, columns) C. The null hypothesis is C b = 0
    step: float = 1  # the change in the tested column that Cohen's d is for

    @classmethod
    def one_sample(cls, n: int) -> "Design":
        """Is the mean zero? On each subject's difference, this is the paired test."""
        return cls(np.ones((n, 1)), np.ones((1, 1)))

    @classmethod
    def two_groups(cls, n_first: int, n_second: int) -> "Design":
        """Is the mean of the first subjects that of the rest?"""
        return cls(np.repeat([[1, 0.5], [1, -0.5]], [n_first, n_second], axis=0), np.array([[0.0, 1.0]]))

    def __len__(self) -> int:
        return len(self.matrix)

    @cached_property
    def solver(self) -> Array:
        """(columns, subjects) X⁺, which takes y to b."""
        return np.linalg.pinv(self.matrix)

    @cached_property
    def tested_basis(self) -> Array:
        """(subjects, tested) orthonormal: what the tested columns add to the nuisance columns."""
        basis, triangle = np.linalg.qr((self.contrast @ self.solver).T)
        return basis * np.sign(np.diag(triangle))

    @cached_property
    def estimator(self) -> Array:
        """(tested, subjects) from y to the effect, C b. Several tested columns have no one coding, so there
        the effect's norm is the root mean square over subjects of what those columns explain."""
        return self.contrast @ self.solver if len(self.contrast) == 1 else self.tested_basis.T / np.sqrt(len(self))

    @cached_property
    def residual_maker(self) -> Array:
        """(subjects, subjects) I - X X⁺."""
        return np.eye(len(self)) - self.matrix @ self.solver

    @cached_property
    def null_residual_maker(self) -> Array:
        """(subjects, subjects): takes off the nuisance columns alone."""
        return self.residual_maker + self.tested_basis @ self.tested_basis.T

    @cached_property
    def nuisance_basis(self) -> Array:
        """(subjects, columns - tested) orthonormal: what the model spans under the null hypothesis."""
        values, vectors = np.linalg.eigh(self.null_residual_maker)
        return vectors[:, values < 0.5]

    @cached_property
    def variance_weights(self) -> Array:
        """(subjects,) w = q² / (1 - h), for the tested basis q and the leverage h. With residuals e, Σ w e² is the
        HC2 variance of q'y (MacKinnon and White 1985), which lets every subject have a variance of their own."""
        return (self.tested_basis**2).sum(axis=1) / np.maximum(np.diag(self.residual_maker), 1e-9)

    @cached_property
    def variance_form(self) -> Array:
        """(subjects, subjects) V, so that Σ w e² = y'V y."""
        return (self.residual_maker * self.variance_weights) @ self.residual_maker

    @property
    def freedom(self) -> float:
        """Satterthwaite's degrees of freedom of that variance: n - 1 for one sample."""
        return float(np.trace(self.variance_form) ** 2 / (self.variance_form**2).sum())

    @property
    def is_testable(self) -> bool:
        """Not if the effect rests on a subject whom the model fits exactly, such as a group of one."""
        return bool((np.diag(self.residual_maker)[np.abs(self.tested_basis).max(axis=1) > 1e-9] > 1e-9).all())

    @property
    def compares_two_groups(self) -> bool:
        """Whether it tests one column that has two values, whatever it allows for."""
        return len(self.contrast) == 1 and len(np.unique(self.matrix @ self.contrast[0])) == 2

    @property
    def tests_the_mean(self) -> bool:
        """Whether adding a constant to everyone changes the effect. Then no shuffle of subjects can test it."""
        return bool(np.abs(self.tested_basis.sum(axis=0)).max() > 1e-6)


@dataclass(frozen=True)
class Question:
    """What a group, a group contrast or a model asks of every map. A subject's recordings are averaged within
    cells, such as sessions. `within` combines the cells, and the design explains what that gives."""

    cells: dict[str, list[list[str]]]  # each subject's recordings in each cell, in the order of the design's rows
    within: Array  # (combinations, cells)
    design: Design
    groups: dict[str, str]  # each recording's
    effect: str | None = None  # in words, such as "patients − controls"; None for the plain mean
    sides: tuple[str, str] | None = None  # where a map is larger if the effect is positive, and if negative
    per: str = ""  # the numeric columns that the effect is a slope on
    model: str = ""  # in words, for the methods

    @classmethod
    def mean_of(cls, group: str, subjects: Subjects) -> "Question":
        cells = {subject: [subjects[subject]] for subject in sorted(subjects)}
        return cls(cells, np.ones((1, 1)), Design.one_sample(len(cells)), _groups({group: subjects}))

    @classmethod
    def difference_of(cls, groups: dict[str, Subjects]) -> "Question":
        """Two groups with the same subjects are paired. Subjects go by name, so no result depends on their order."""
        (first, ones), (second, others) = groups.items()
        if ones.keys() == others.keys():
            cells = {subject: [ones[subject], others[subject]] for subject in sorted(ones)}
            within, design = np.array([[1.0, -1.0]]), Design.one_sample(len(ones))
            model = f"the mean of each subject's difference, {first} less {second}"
        else:
            cells = {subject: [side[subject]] for side in (ones, others) for subject in sorted(side)}
            within, design = np.ones((1, 1)), Design.two_groups(len(ones), len(others))
            model = f"the difference between the groups, {first} less {second}"
        return cls(cells, within, design, _groups(groups), f"{first} − {second}", (first, second), model=model)

    @property
    def recordings(self) -> list[tuple[str, str]]:
        """Each one's subject and name."""
        return [(subject, name) for subject, cells in self.cells.items() for cell in cells for name in cell]

    @property
    def sizes(self) -> dict[str, int]:
        """The number of subjects in each group."""
        pairs = {(self.groups[name], subject) for subject, name in self.recordings}
        return {group: sum(own == group for own, _ in pairs) for group in dict.fromkeys(self.groups.values())}

    @property
    def is_within(self) -> bool:
        """Whether it compares each subject with themself."""
        return bool(np.abs(self.within.sum(axis=1)).max() < 1e-9)


def _groups(groups: dict[str, Subjects]) -> dict[str, str]:
    return {name: group for group, subjects in groups.items() for names in subjects.values() for name in names}
