"""Make src/eegloc/data/mri_prior.npz, which `head: {mri:}` takes for what a T1 shows little of.

python scripts/mri_prior.py HEADS_FOLDER
"""

import sys
from pathlib import Path

import numpy as np

from eegloc.base.arrays import transformed
from eegloc.head.conductor.tissues import AIR, CSF, GREY, SCALP, SKULL
from eegloc.head.mri.prior import PATH, envelope
from eegloc.head.tissues.images import read_volume
from eegloc.head.tissues.rays import Rays, blur
from eegloc.head.tissues.registration import to_template

AFFINE = np.array([[3, 0, 0, -108], [0, 3, 0, -141], [0, 0, 3, -96], [0, 0, 0, 1.0]])
SHAPE = (73, 86, 75)
BLUR_DEGREES = 6


def main(folder: Path) -> None:
    grid, shares, depths = transformed(AFFINE, np.moveaxis(np.indices(SHAPE), 0, -1)), [], []
    for path in sorted(folder.glob("*.nii.gz")):
        head = read_volume(path)
        head = head.cropped(head.points(head.values > AIR), margin_mm=3)
        labels, rays = head.values, Rays(to_template(head.values, head.affine))
        points = transformed(np.linalg.inv(rays.to_mni), grid)
        masks = labels == SCALP, labels == SKULL, labels >= CSF
        shares.append([head.like(mask).coarsened(2).at(points) for mask in masks])
        radii = [rays.outermost(head.like(labels >= tissue)) for tissue in (CSF, SKULL, SCALP)]
        depths.append(radii - envelope(rays, head.like(labels >= GREY)))
    np.savez_compressed(
        PATH,
        affine=AFFINE,
        shares=np.rint(255 * np.mean(shares, axis=0)).astype(np.uint8),
        depths=(np.median(depths, axis=0) @ blur(BLUR_DEGREES).T).astype(np.float32),
        sds=np.sqrt(np.var(depths, axis=0, ddof=1) @ blur(BLUR_DEGREES).T).astype(np.float32),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
