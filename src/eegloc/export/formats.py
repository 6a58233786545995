"""Maps as NIfTI and GIFTI, for viewers other than MNE's. Both are in the space of the head's own MRI, or in
MNI152 for the template."""

from collections.abc import Sequence
from pathlib import Path

import nibabel
import numpy as np
from scipy.spatial import KDTree

from eegloc.analysis.peaks import Peak
from eegloc.analysis.places import SCANNER, SURFACE, image_frame
from eegloc.base.arrays import Array, transformed
from eegloc.base.errors import InputError
from eegloc.export.blobs import Blob, painted
from eegloc.head.anatomy import Cortex
from eegloc.model.space import SourceSpace

VOXEL, RIBBON, MARGIN = 2.0, 3.0, 10.0  # mm
BESIDE = 1 - 1e-6  # of a source's value, in the voxels around its own: a map's maximum is then at its source
SIDES = {"lh": "CortexLeft", "rh": "CortexRight"}
CODES = {"MNI152": "mni", SCANNER: "scanner", SURFACE: "aligned"}  # nibabel's names for NIfTI's spaces


def reach_of(sources: KDTree) -> float:
    """How far from a source a voxel still shows it: across the cortical ribbon, or to the corners of a grid's cell."""
    spacing = np.median(sources.query(sources.data, k=2)[0][:, 1]) if sources.n > 1 else 0
    return max(RIBBON, 0.9 * float(spacing))


class Volume:
    """A grid in which each voxel near a source shows it. The medial wall holds no cortex, and is left empty."""

    def __init__(self, space: SourceSpace) -> None:
        self.frame, self.shown = image_frame(space), np.flatnonzero(space.cortical)
        places = self.frame.places[self.shown]
        tree = KDTree(places)
        low = np.floor(places.min(axis=0) / VOXEL) * VOXEL - MARGIN
        self.affine = nibabel.affines.from_matvec(VOXEL * np.eye(3), low)
        self.shape = tuple(np.ceil((places.max(axis=0) + MARGIN - low) / VOXEL).astype(int))
        self.voxels = transformed(self.affine, np.indices(self.shape).reshape(3, -1).T)
        self.nearest = tree.query(self.voxels, distance_upper_bound=reach_of(tree))[1]
        self.own_voxel = np.ravel_multi_index(np.rint((places - low) / VOXEL).astype(int).T, self.shape)

    def save(self, path: Path, values: Array) -> None:
        """A voxel that holds several sources shows the strongest."""
        values = values[self.shown]
        grid = np.append(BESIDE * values, 0)[self.nearest]
        strongest_first = np.argsort(-np.abs(values))
        voxels, first = np.unique(self.own_voxel[strongest_first], return_index=True)
        grid[voxels] = values[strongest_first[first]]
        self._write(path, grid.astype(np.float32))

    def save_blobs(self, path: Path, blobs: list[Blob]) -> None:
        centres = [self.frame.at(blob.position) for blob in blobs]
        self._write(path, painted(blobs, centres, self.voxels).astype(np.float32))

    def save_regions(self, path: Path, peaks: Sequence[Peak]) -> None:
        """Each reported source's rank within its 90% radius, and 0 elsewhere. In an overlap the better rank shows."""
        grid = np.zeros(len(self.voxels), np.uint8)
        for rank, peak in reversed(list(enumerate(peaks, 1))):
            if peak.above_noise and peak.radius90 is not None:
                distance = np.linalg.norm(self.voxels - self.frame.at(peak.position), axis=1)
                grid[distance <= max(1000 * peak.radius90, distance.min())] = rank
        self._write(path, grid)

    def _write(self, path: Path, grid: Array) -> None:
        image = nibabel.Nifti1Image(grid.reshape(self.shape), self.affine)
        image.set_sform(self.affine, CODES[self.frame.name])
        image.set_qform(self.affine, CODES[self.frame.name])
        image.header.set_xyzt_units("mm")
        image.header["descrip"] = f"eegloc, {self.frame.name}"
        nibabel.save(image, path)


def _save_gifti(path: Path, side: str, arrays: list[nibabel.gifti.GiftiDataArray]) -> None:
    meta = nibabel.gifti.GiftiMetaData(AnatomicalStructurePrimary=SIDES[side])
    nibabel.save(nibabel.GiftiImage(meta=meta, darrays=arrays), path)


def save_gifti_surfaces(folder: Path, space: SourceSpace, cortex: Cortex | None) -> None:
    """Workbench reads a surface's structure from its point set, and a map's from the file."""
    if cortex is None:
        raise InputError("export: `gifti` needs a cortical mesh, and this forward has none. Use `nifti`.")
    frame, left = image_frame(space), cortex.triangles[:, 0] < cortex.n_left
    meshes = cortex.triangles[left], cortex.triangles[~left] - cortex.n_left
    hemispheres = np.split(transformed(frame.affine, cortex.folded), [cortex.n_left])
    system = nibabel.gifti.GiftiCoordSystem(*[nibabel.nifti1.xform_codes.code[CODES[frame.name]]] * 2)
    for side, points, triangles in zip(SIDES, hemispheres, meshes):
        meta = {
            "AnatomicalStructurePrimary": SIDES[side],
            "AnatomicalStructureSecondary": "GrayWhite",
            "GeometricType": "Anatomical",
        }
        arrays = [
            nibabel.gifti.GiftiDataArray(points.astype(np.float32), "pointset", coordsys=system, meta=meta),
            nibabel.gifti.GiftiDataArray(triangles.astype(np.int32), "triangle"),
        ]
        _save_gifti(folder / f"cortex.{side}.surf.gii", side, arrays)


def save_gifti(stem: Path, cortex: Cortex, values: Array) -> None:
    on_mesh = np.append(values, 0).astype(np.float32)[cortex.source]
    for side, half in zip(SIDES, np.split(on_mesh, [cortex.n_left])):
        _save_gifti(stem.with_name(f"{stem.name}.{side}.func.gii"), side, [nibabel.gifti.GiftiDataArray(half)])
