"""A tissue head beside OpenMEEG with four layers, in processor seconds: from labels or meshes to the lead field of
64 electrodes and all sources.

python benchmarks/tissue_speed.py HEAD.nii.gz [VERTICES_PER_LAYER]

It needs `pip install openmeeg`, and a head labelled 1 scalp to 5 white. OpenMEEG's time for the sources is linear in
their number, so it is measured on SAMPLED of them and scaled up.
"""

import resource
import sys
import time
from pathlib import Path

import numpy as np
import openmeeg as om
from openmeeg._openmeeg_wrapper import OrientedMesh, SimpleDomain  # its public geometry has three layers at most
from scipy.spatial import ConvexHull

from eegloc.base.arrays import transformed, unit
from eegloc.head.conductor.tissues import GREY, Conductivities
from eegloc.head.model import build_head
from eegloc.head.mri.prior import envelope
from eegloc.head.settings import Head
from eegloc.head.surface import project
from eegloc.head.tissues.rays import Rays, blur, sphere
from eegloc.head.tissues.volume import MM_TO_M, Volume
from eegloc.recordings.names import montage_positions

LABELS = {"scalp": 1, "skull": 2, "csf": 3, "grey": 4, "white": 5}
RATIO, SAMPLED, THINNEST_MM = 34.6, 200, 2


def timed(step, *arguments):
    start = time.process_time()
    return step(*arguments), time.process_time() - start


def four_layers(anatomy, vertices: int):
    to_mm = np.linalg.inv(MM_TO_M)
    rays, tissues = Rays(to_mm @ anatomy.to_mni @ MM_TO_M), Volume(anatomy.scan.tissues, to_mm @ anatomy.scan.affine)
    radii = [envelope(rays, tissues.like(tissues.values >= GREY))]
    for layer in anatomy.layers[::-1]:
        radius = blur(3) @ np.linalg.norm(1000 * layer.points - rays.centre, axis=1)
        radii.append(np.maximum(radius, radii[-1] + THINNEST_MM))
    corners = sphere().points[:vertices]
    triangles = ConvexHull(corners).simplices
    triangles = np.where(np.linalg.det(corners[triangles])[:, None] < 0, triangles, triangles[:, ::-1]).astype(np.int64)
    names, usual = ["brain", "csf", "skull", "scalp"], Conductivities.with_skull_ratio(RATIO)
    meshes = {name: (rays.surface(radius).points[:vertices], triangles) for name, radius in zip(names, radii)}
    domains = {"air": ([("scalp", SimpleDomain.Outside)], 0.0)}
    for index, sigma in enumerate([usual.grey, usual.csf, usual.skull, usual.scalp]):
        within = [(names[index - 1], SimpleDomain.Outside)] if index else []
        domains[names[index]] = ([(names[index], SimpleDomain.Inside), *within], sigma)
    return om.make_geometry(meshes, {name: [(name, OrientedMesh.Normal)] for name in names}, domains)


def openmeeg_gain(anatomy, electrodes, picked, vertices: int):
    """By its adjoint method, its fastest for few electrodes: the gain, and the seconds for head and sources."""
    geometry, space = four_layers(anatomy, vertices), anatomy.space
    sensors = om.Head2EEGMat(geometry, om.make_sensors(electrodes, geometry=geometry))
    dipoles = np.hstack([np.repeat(space.positions[picked], 3, axis=0), np.tile(np.eye(3), (len(picked), 1))])
    dipoles = om.Matrix(np.asfortranarray(dipoles))
    system, assembling = timed(om.HeadMat, geometry)
    gain, solving = timed(om.GainEEGadjoint, geometry, dipoles, system, sensors)
    sources = timed(om.DipSourceMat, geometry, dipoles, "brain")[1]
    return gain.array(), assembling + solving - sources, sources * len(space) / len(picked)


def main(path: Path, vertices: int) -> None:
    head, solving = timed(build_head, Head(tissues=path, labels=LABELS), RATIO)
    anatomy, peak = head.anatomy, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    places = np.array(list(montage_positions("fsaverage_1005").values()))[::5][:64]
    electrodes = project(transformed(np.linalg.inv(anatomy.to_mni), places), anatomy.skin)
    ours, cap = timed(head.gain, electrodes, anatomy.space)
    print(f"eegloc: {solving:.0f} s and {peak:.1f} GB for the head, {cap:.2f} s for each cap", flush=True)
    picked = np.random.default_rng(0).choice(np.flatnonzero(anatomy.space.cortical), SAMPLED, replace=False)
    theirs, system, sources = openmeeg_gain(anatomy, electrodes.points, picked, vertices)
    print(f"OpenMEEG, {vertices} vertices a layer: {system:.0f} s for the head, {sources:.0f} s for the sources")
    shapes = [unit((gain - gain.mean(axis=0)).T) for gain in (ours[:, picked].reshape(64, -1), theirs)]
    print(f"{(system + sources) / (solving + cap):.1f} times faster")
    print(f"median RDM between the two: {np.median(np.linalg.norm(shapes[0] - shapes[1], axis=1)):.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 2562)
