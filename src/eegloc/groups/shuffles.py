"""The rearrangements of subjects that the null hypothesis allows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from eegloc.base.arrays import Array
from eegloc.model.design import Design


@dataclass(frozen=True)
class Shuffles:
    """In shuffle s, subject i gets row `rows[s, i]` of the design, times `signs[s, i]`. The first changes nothing."""

    rows: Array  # (shuffles, subjects)
    signs: Array  # (shuffles, subjects)

    def __len__(self) -> int:
        return len(self.rows)


def sign_flips(n: int, most: int, seed: int) -> Shuffles:
    """Flipping everyone changes no two-sided test, so the complete set leaves the first subject alone."""
    if 2 ** (n - 1) <= most:
        signs = np.array([(1, *rest) for rest in product((1, -1), repeat=n - 1)])
    else:
        signs = np.random.default_rng(seed).choice([1, -1], (most, n))
        signs[0] = 1
    return Shuffles(np.tile(np.arange(n), (len(signs), 1)), signs)


def _arrangements(places: tuple[int, ...], classes: list[Array]) -> Iterator[dict[int, int]]:
    """Every way to deal out rows to `places`, where the rows of one class are alike."""
    if not classes:
        yield {}
        return
    for chosen in combinations(places, len(classes[0])):
        rest = tuple(place for place in places if place not in chosen)
        for others in _arrangements(rest, classes[1:]):
            yield dict(zip(chosen, classes[0])) | others


def _distinct(design: Design, rows: Array) -> Array:
    """Without those that give the same statistic as an earlier one, as swapping two equal groups does."""
    tested = design.tested_basis @ design.tested_basis.T
    forms = np.stack([tested, design.residual_maker]).round(8) + 0.0  # adding zero turns -0 into 0
    first: dict[bytes, Array] = {}
    for order in [np.arange(len(design)), *rows]:
        first.setdefault(forms[:, order][:, :, order].tobytes(), order)
    return np.array(list(first.values()))


def all_permutations(design: Design, most: int) -> Shuffles | None:
    """None if there are more than `most`."""
    n, kind = len(design), np.unique(design.matrix, axis=0, return_inverse=True)[1].ravel()
    classes = [np.flatnonzero(kind == each) for each in np.unique(kind)]
    if math.factorial(n) // math.prod(math.factorial(len(alike)) for alike in classes) > most:
        return None
    ways = _arrangements(tuple(range(n)), classes)
    rows = _distinct(design, np.array([[way[place] for place in range(n)] for way in ways]))
    return Shuffles(rows, np.ones_like(rows))
