"""Maps as NIfTI and GIFTI, for viewers other than MNE's."""

from pathlib import Path

import nibabel
import numpy as np
from scipy.spatial import KDTree

from eegloc.base.arrays import Array, transformed
from eegloc.base.errors import InputError
from eegloc.head.anatomy import Cortex
from eegloc.model.space import SourceSpace

VOXEL, RIBBON = 2.0, 3.0  # mm
SIDES = {"lh": "CortexLeft", "rh": "CortexRight"}


class Volume:
    """A grid in the T1's scanner coordinates, or MNI305 for the template. Each voxel near a source shows it."""

    def __init__(self, space: SourceSpace) -> None:
        places = space.mni if space.native is None else space.native
        assert places is not None
        self.code = "mni" if space.native is None else "scanner"
        tree = KDTree(places)
        spacing = np.median(tree.query(places, k=2)[0][:, 1])
        low = np.floor(places.min(axis=0) / VOXEL) * VOXEL - 10
        self.affine = nibabel.affines.from_matvec(VOXEL * np.eye(3), low)
        self.shape = tuple(np.ceil((places.max(axis=0) + 10 - low) / VOXEL).astype(int))
        voxels = transformed(self.affine, np.indices(self.shape).reshape(3, -1).T)
        self.source = tree.query(voxels, distance_upper_bound=max(RIBBON, 0.9 * spacing))[1]

    def save(self, path: Path, values: Array) -> None:
        image = nibabel.Nifti1Image(
            np.append(values, 0).astype(np.float32)[self.source].reshape(self.shape), self.affine
        )
        image.set_sform(self.affine, self.code)
        image.set_qform(self.affine, self.code)
        image.header.set_xyzt_units("mm")
        nibabel.save(image, path)


def _save_gifti(path: Path, side: str, arrays: list[tuple[Array, str]]) -> None:
    meta = nibabel.gifti.GiftiMetaData(AnatomicalStructurePrimary=SIDES[side])
    darrays = [nibabel.gifti.GiftiDataArray(array, intent) for array, intent in arrays]
    nibabel.save(nibabel.GiftiImage(meta=meta, darrays=darrays), path)


def save_gifti_surfaces(folder: Path, cortex: Cortex | None) -> None:
    if cortex is None:
        raise InputError("export: `gifti` needs a cortical mesh, and this forward has none. Use `nifti`.")
    left = cortex.triangles[:, 0] < cortex.n_left
    meshes = cortex.triangles[left], cortex.triangles[~left] - cortex.n_left
    for side, points, triangles in zip(SIDES, np.split(1000 * cortex.folded, [cortex.n_left]), meshes):
        arrays = [(points.astype(np.float32), "pointset"), (triangles.astype(np.int32), "triangle")]
        _save_gifti(folder / f"cortex.{side}.surf.gii", side, arrays)


def save_gifti(stem: Path, cortex: Cortex, values: Array) -> None:
    on_mesh = np.append(values, 0).astype(np.float32)[cortex.source]
    for side, half in zip(SIDES, np.split(on_mesh, [cortex.n_left])):
        _save_gifti(stem.with_name(f"{stem.name}.{side}.func.gii"), side, [(half, "none")])
