"""A head of five tissues, solved once for all caps."""

from dataclasses import dataclass, replace

import numpy as np

from eegloc.base.arrays import Array, transformed, unit
from eegloc.head.anatomy import Anatomy
from eegloc.head.conductor.tissues import Conductivities
from eegloc.head.face import without_face
from eegloc.head.model import ModelledHead
from eegloc.head.scalp_grid import CENTRE, directions_of, grid_directions, interpolation
from eegloc.head.surface import Projection, Surface, ray_lengths
from eegloc.model.space import SourceSpace

INTO_GREY = 0.001  # m. A source lies on the white surface, and its current flows in the grey matter above
# S/m. About half of what a T1 shows between brain and bone is meninges. This value for the two together fits
# intracranial recordings better than CSF's own (Jiang et al. 2020, J Neural Eng 17:016027).
CSF_AND_MENINGES = 0.85


def conductivities_of(anatomy: Anatomy, skull_ratio: float) -> Conductivities:
    tissues = Conductivities.with_skull_ratio(skull_ratio)
    return replace(tissues, csf=CSF_AND_MENINGES) if anatomy.origin == "mri" else tissues


def grid_on(skin: Surface, to_mni: Array) -> Array:
    """(scalp grid, 3) m: where its directions meet a head's skin."""
    from_mni = np.linalg.inv(to_mni)
    centre, directions = transformed(from_mni, CENTRE), unit(grid_directions() @ from_mni[:3, :3].T)
    return centre + directions * ray_lengths(centre, directions, skin)[:, None]


@dataclass(frozen=True)
class TissueHead(ModelledHead):
    on_grid: Array  # (scalp grid, cortical then deep sources, 3) V/(A m), along the MRI's axes

    @classmethod
    def solved(cls, anatomy: Anatomy, skull_ratio: float) -> "TissueHead":
        from eegloc.head.conductor.reciprocity import tissue_gain  # a further cap needn't wait for numba to load

        scan, space, scalp = anatomy.scan, anatomy.space, grid_on(anatomy.skin, anatomy.to_mni)
        assert scan and scan.tissues is not None and anatomy.deep
        sources = np.vstack([space.positions + INTO_GREY * space.frames[:, 0], anatomy.deep.positions])
        gain = tissue_gain(scan.tissues, scan.affine, conductivities_of(anatomy, skull_ratio), scalp, sources)
        return cls(without_face(anatomy), skull_ratio, np.ascontiguousarray(gain))

    @property
    def conductor(self) -> str:
        tissues = conductivities_of(self.anatomy, self.skull_ratio)
        fluid = "CSF with the meninges" if self.anatomy.origin == "mri" else "CSF"
        return (
            f"a five-tissue finite-volume model (scalp {tissues.scalp}, {fluid} {tissues.csf}, "
            f"grey matter {tissues.grey} and white matter {tissues.white} S/m)"
        )

    def gain(self, electrodes: Projection, space: SourceSpace) -> Array:
        weights = interpolation(directions_of(transformed(self.anatomy.to_mni, electrodes.points)))
        weights = (weights - weights.mean(axis=0)).astype(np.float32)
        return np.tensordot(weights, self.on_grid, 1)[:, : len(space)]
