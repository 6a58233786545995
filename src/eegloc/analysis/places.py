"""A place in the brain, in each of the spaces that users meet."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from eegloc.base.arrays import Array, transformed
from eegloc.base.mni import MNI305_TO_MNI152
from eegloc.base.tables import Row
from eegloc.model.space import SourceSpace

MNI305 = ["x", "y", "z"]
MNI152 = ["x_mni152", "y_mni152", "z_mni152"]
NATIVE = ["x_native", "y_native", "z_native"]
SCANNER, SURFACE = "scanner RAS", "surface RAS"


@dataclass(frozen=True)
class Frame:
    """A named space, known by where the sources lie in it."""

    name: str
    columns: list[str]
    places: Array  # (sources, 3) mm
    positions: Array  # (sources, 3) m, MRI frame

    @cached_property
    def affine(self) -> Array:
        """(4, 4) from the MRI frame in m: exact, or the best fit where a registration isn't affine."""
        some = slice(None, None, 1 + len(self.places) // 200)
        design = np.column_stack([self.positions[some], np.ones(len(self.places))[some]])
        return np.vstack([np.linalg.lstsq(design, self.places[some], rcond=None)[0].T, [0, 0, 0, 1]])

    def at(self, position: Array) -> Array:
        """(3,) mm. It starts from the nearest source, so it follows a registration that isn't affine."""
        nearest = np.square(self.positions - position).sum(axis=1).argmin()
        return self.places[nearest] + self.affine[:3, :3] @ (position - self.positions[nearest])


def standard_frame(space: SourceSpace) -> Frame | None:
    if space.mni is None:
        return None
    return Frame("MNI152", MNI152, transformed(MNI305_TO_MNI152, space.mni), space.positions)


def native_frame(space: SourceSpace) -> Frame | None:
    """A bare forward that doesn't record its scanner's coordinates stays in FreeSurfer's surface RAS."""
    if space.native is None:
        return None
    unmoved = space.mni is None and np.allclose(space.native, 1000 * space.positions)
    return Frame(SURFACE if unmoved else SCANNER, NATIVE, space.native, space.positions)


def quoted_frame(space: SourceSpace) -> Frame:
    """The one that the report, figures and messages give."""
    frame = standard_frame(space) or native_frame(space)
    assert frame is not None
    return frame


def image_frame(space: SourceSpace) -> Frame:
    """The one that exports are in: that of the head's own MRI, or of the template's."""
    return native_frame(space) or quoted_frame(space)


def coordinates(space: SourceSpace, position: Array) -> Row:
    """A place in the MRI frame, as the columns of each space that the head has."""
    mni305 = None if space.mni is None else Frame("MNI305", MNI305, space.mni, space.positions)
    native, columns = native_frame(space), Row()
    for frame in filter(None, [mni305, standard_frame(space), native]):
        columns |= dict(zip(frame.columns, frame.at(position).round(1).tolist()))
    return columns if native is None else columns | {"native_space": native.name}


def worded_place(row: Mapping[str, Any]) -> str:
    """Such as `MNI152 (22, -82, 26)`, from `coordinates` or from a row that was read back."""
    if row.get(MNI152[0], "n/a") == "n/a":
        name, columns = row["native_space"], NATIVE
    else:
        name, columns = "MNI152", MNI152
    return f"{name} ({', '.join(str(round(float(row[column]))) for column in columns)})"
