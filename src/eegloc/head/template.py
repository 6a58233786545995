"""The template head, from the parts of fsaverage that MNE and nilearn install."""

from importlib.util import find_spec
from pathlib import Path

import mne
import nibabel
import numpy as np

from eegloc.base.arrays import Array, unit
from eegloc.head.anatomy import Anatomy, Cortex, sources_among
from eegloc.head.atlas import desikan_killiany
from eegloc.head.icosahedra import coarsened
from eegloc.head.surface import Surface, ray_lengths
from eegloc.model.space import SourceSpace, frames_around

FSAVERAGE = Path(mne.__file__).parent / "data" / "fsaverage"
PER_HEMISPHERE = 10242
# fsaverage comes with no outer skull. It is put half-way to the scalp, but no further than an adult's
# vault is thick; below the brain the rest is face and neck.
THICKEST_SKULL = 0.007
THICKEST_COVER = 0.045


def _fsaverage5(name: str) -> list:
    """Left and right, read in place: importing nilearn.datasets takes longer than building the head."""
    package = find_spec("nilearn")
    assert package and package.origin
    folder = Path(package.origin).parent / "datasets" / "data" / "fsaverage5"
    return [nibabel.load(folder / f"{name}_{side}.gii.gz").agg_data() for side in ("left", "right")]


def template_surfaces(name: str) -> list[Surface]:
    return [Surface(points.astype(float) / 1000, triangles) for points, triangles in _fsaverage5(name)]


def joined(left: Surface, right: Surface) -> Surface:
    triangles = np.vstack([left.triangles, right.triangles + len(left.points)])
    return Surface(np.vstack([left.points, right.points]), triangles)


def template_landmarks() -> Array:
    fiducials, _ = mne.io.read_fiducials(FSAVERAGE / "fsaverage-fiducials.fif")
    return np.array([point["r"] for point in sorted(fiducials, key=lambda point: point["ident"])], float)


def cortex_like_template(folded: Array, source: Array) -> Cortex:
    inflated = joined(*template_surfaces("infl"))
    depth = np.concatenate(_fsaverage5("sulc"))
    return Cortex(folded, inflated.points, inflated.triangles, depth, PER_HEMISPHERE, source)


def read_fif_surface(path: Path) -> Surface:
    surface = mne.read_bem_surfaces(path)[0]
    return Surface(surface["rr"].astype(float), surface["tris"])


def _layers(skin: Surface) -> list[Surface]:
    """All three are sampled on the same rays from the centre, so they can't cross. The inner skull's own
    mesh has a fold by the right ear."""
    skull = read_fif_surface(FSAVERAGE / "fsaverage-inner_skull-bem.fif")
    sphere, centre = coarsened(template_surfaces("sphere")[0]), skull.points.mean(axis=0)
    rays = unit(unit(sphere.points) * np.ptp(skull.points, axis=0))
    inner = ray_lengths(centre, rays, skull)
    cover = np.minimum(ray_lengths(centre, rays, skin) - inner, THICKEST_COVER)
    radii = inner + cover, inner + np.minimum(cover / 2, THICKEST_SKULL), inner
    return [Surface(centre + rays * radius[:, None], sphere.triangles) for radius in radii]


def template_space(white: Surface, areas: Array) -> SourceSpace:
    """Every vertex of fsaverage5."""
    region, names = desikan_killiany()
    return SourceSpace(
        kind="surface",
        positions=white.points,
        frames=frames_around(white.normals),
        areas=areas,
        triangles=white.triangles,
        part=np.repeat([0, 1], PER_HEMISPHERE),
        vertex=np.tile(np.arange(PER_HEMISPHERE), 2),
        region=region,
        region_names=names,
        cortical=region >= 0,
        mni=1000 * white.points,
        subject="fsaverage",
    )


def template_anatomy() -> Anatomy:
    """The medial wall closes the mesh, but it is no cortex and holds no source."""
    skin = read_fif_surface(FSAVERAGE / "fsaverage-head.fif")
    layers, hemispheres = _layers(skin), template_surfaces("white")
    white, areas = joined(*hemispheres), np.concatenate(_fsaverage5("area")).astype(float) * 1e-6
    space, source = sources_among(template_space(white, areas))
    cortex = cortex_like_template(white.points, source)
    return Anatomy(True, layers, skin, template_landmarks(), np.eye(4), hemispheres, space, cortex)
