"""What every kind of head offers. Parsing the workflow imports this, so the solvers are imported where used."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from eegloc.base.arrays import Array
from eegloc.head.anatomy import Anatomy
from eegloc.head.lead_field import LeadField
from eegloc.head.settings import Atlas, Head, simnibs_labels
from eegloc.head.surface import Projection
from eegloc.model.cap import Cap
from eegloc.model.space import SourceSpace

if TYPE_CHECKING:
    import mne

    from eegloc.head import bem


class HeadModel(ABC):
    """A head with all that no cap changes already solved. Subclasses are dataclasses that storage.save can write."""

    @abstractmethod
    def lead_field(self, cap: Cap, trans: Array | None = None, atlas: Atlas | None = None) -> LeadField:
        """Of the cap's good channels. `trans` is the user's coregistration, from the head frame to the MRI's."""

    @abstractmethod
    def forward(self, lead_field: LeadField) -> "mne.Forward":
        """One of this head's lead fields, for MNE."""


@dataclass(frozen=True)
class ModelledHead(HeadModel):
    """A head whose anatomy eegloc knows. Its kinds differ only in how they conduct."""

    anatomy: Anatomy
    skull_ratio: float

    @property
    @abstractmethod
    def conductor(self) -> str:
        """A phrase for the methods paragraph."""

    @abstractmethod
    def gain(self, electrodes: Projection, space: SourceSpace) -> Array:
        """(electrodes, sources, 3) V/(A m), against the electrodes' average and along the MRI's axes. `space` is
        the anatomy's cortex, and may go on with its deep sources."""

    def lead_field(self, cap: Cap, trans: Array | None = None, atlas: Atlas | None = None) -> LeadField:
        from eegloc.head.modelled import modelled_lead_field

        return modelled_lead_field(self, cap, trans, atlas)

    def forward(self, lead_field: LeadField) -> "mne.Forward":
        from eegloc.head.forward_files import to_forward

        return to_forward(lead_field, self.anatomy)


@dataclass(frozen=True)
class BemHead(ModelledHead):
    """Scalp, skull and brain as three surfaces."""

    conductor: ClassVar[str] = "a three-layer boundary element model"

    geometry: "bem.Geometry"
    skull: "bem.Skull"

    @classmethod
    def solved(cls, anatomy: Anatomy, skull_ratio: float) -> "BemHead":
        from threadpoolctl import threadpool_limits

        from eegloc.head import bem

        geometry, coupling = bem.assemble(anatomy.layers)
        with threadpool_limits(1):  # so that its rounding is the same on any number of cores
            return cls(anatomy, skull_ratio, geometry, bem.factorise(geometry, coupling, skull_ratio))

    def gain(self, electrodes: Projection, space: SourceSpace) -> Array:
        from eegloc.head import bem, dipole_fields

        transfer = bem.transfer(self.geometry, self.skull, electrodes)
        return dipole_fields.lead_field(transfer, self.anatomy.nodes, space.positions)


@dataclass(frozen=True)
class TemplateHead(ModelledHead):
    """The mean of real five-tissue heads, which ships solved."""

    conductor: ClassVar[str] = "the mean of ten five-tissue finite-volume heads, on the cortex"

    def gain(self, electrodes: Projection, space: SourceSpace) -> Array:
        from eegloc.head.population import population

        return population().gain(electrodes.points, space.positions, self.skull_ratio)


@dataclass(frozen=True)
class ForwardHead(HeadModel):
    """A user's forward model, which has its electrodes in place already."""

    given: "str | Path | mne.Forward"

    def _whole(self) -> "mne.Forward":
        from eegloc.head.forward_files import read_forward

        return read_forward(Path(self.given)) if isinstance(self.given, str | Path) else self.given

    def lead_field(self, cap: Cap, trans: Array | None = None, atlas: Atlas | None = None) -> LeadField:
        from eegloc.head.forward_files import from_forward

        return from_forward(self._whole(), cap.good_names, atlas)

    def forward(self, lead_field: LeadField) -> "mne.Forward":
        from eegloc.head.forward_files import restricted

        return restricted(self._whole(), lead_field.channels)


def is_stored(head: Head) -> bool:
    """Such a head is built once, by a job of its own, and stored. Any other is built wherever it is used."""
    return head.forward is None


def build_head(head: Head, skull_ratio: float) -> HeadModel:
    """`skull_ratio` is the brain's conductivity over the skull's."""
    if head.forward:
        return ForwardHead(head.forward)
    from threadpoolctl import threadpool_limits

    from eegloc.head.building import build_anatomy
    from eegloc.head.face import without_face

    if image := head.mri or head.tissues:
        return _tissue_head(image, head, skull_ratio)
    with threadpool_limits(1):
        anatomy = build_anatomy(head.folder)
    return BemHead.solved(without_face(anatomy), skull_ratio) if head.folder else TemplateHead(anatomy, skull_ratio)


def _tissue_head(image: Path, head: Head, skull_ratio: float) -> HeadModel:
    from threadpoolctl import threadpool_limits

    from eegloc.head.mri.segmentation import mri_anatomy
    from eegloc.head.tissues.anatomy import segmented_anatomy
    from eegloc.head.tissues.model import TissueHead

    with threadpool_limits(1):
        anatomy = mri_anatomy(image) if head.mri else segmented_anatomy(image, head.labels or simnibs_labels())
    return TissueHead.solved(anatomy, skull_ratio)
