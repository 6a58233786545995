"""Heads that differ from the modelled one as much as the real one may."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from eegloc.base.arrays import Array, distances, unit
from eegloc.head import bem, dipole_fields
from eegloc.head.anatomy import Anatomy
from eegloc.head.lead_field import LeadField
from eegloc.head.surface import project
from eegloc.model.head_error import HeadError
from eegloc.model.problem import Skulls

# From source indices and their (sources, 3) moments in the MRI frame, to a topography in V.
Conductor = Callable[[Array, Array], Array]


class HeadModel:
    """A head's BEM, at any conductivity."""

    def __init__(self, anatomy: Anatomy) -> None:
        self.anatomy = anatomy
        self.geometry, coupling = bem.assemble(anatomy.layers)
        self.skull = lru_cache(maxsize=3)(partial(bem.factorise, self.geometry, coupling))


def rotation(vector: Array) -> Array:
    angle, cross = np.linalg.norm(vector), np.cross(np.eye(3), unit(vector))
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


def misplaced(electrodes: Array, centre: Array, error: HeadError, random: np.random.Generator) -> Array:
    """The cap turned and shifted as a whole, and each electrode on its own."""
    turn = np.radians(error.cap_turn) * random.standard_normal(3)
    moved = (electrodes - centre) @ rotation(turn).T + centre + error.cap_shift * random.standard_normal(3)
    return moved + error.electrode * random.standard_normal(electrodes.shape)


@dataclass(frozen=True)
class TrueHeads:
    """`model` is None for a bare forward, whose topographies are interpolated to the moved electrodes."""

    lead_field: LeadField
    model: HeadModel | None
    ratios: tuple[float, float]
    error: HeadError

    def draw(self, random: np.random.Generator) -> Conductor:
        space = self.lead_field.space
        electrodes = misplaced(self.lead_field.electrodes, space.positions.mean(axis=0), self.error, random)
        if self.model is None:
            return self._interpolated(electrodes)
        model, on_scalp = self.model, project(electrodes, self.model.anatomy.layers[0])
        assert self.lead_field.skull_ratio is not None
        nodes = np.unique([*self.ratios, self.lead_field.skull_ratio])
        mix = Skulls(nodes, []).weights(float(np.exp(random.uniform(*np.log(self.ratios)))))
        transfer = np.tensordot(mix, [bem.transfer(model.geometry, model.skull(float(r)), on_scalp) for r in nodes], 1)

        def conductor(sources: Array, moments: Array) -> Array:
            return np.tensordot(
                dipole_fields.lead_field(transfer, model.anatomy.nodes, space.positions[sources]), moments
            )

        return conductor

    def _interpolated(self, electrodes: Array) -> Conductor:
        """By a thin-plate spline on the directions from the head's centre."""
        lead_field, centre = self.lead_field, self.lead_field.space.positions.mean(axis=0)
        known, wanted = unit(lead_field.electrodes - centre), unit(electrodes - centre)

        def design(points: Array) -> Array:
            apart = distances(points, known)
            return np.column_stack([apart**2 * np.log(apart + 1e-12), np.ones(len(points)), points])

        system = np.vstack([design(known), np.pad(design(known)[:, len(known) :].T, ((0, 0), (0, 4)))])
        resample = (design(wanted) @ np.linalg.pinv(system))[:, : len(known)]

        def conductor(sources: Array, moments: Array) -> Array:
            local = np.einsum("vox,vx->vo", lead_field.space.frames[sources], moments)
            return resample @ np.tensordot(lead_field.gain[:, sources], local[:, : lead_field.gain.shape[2]])

        return conductor
