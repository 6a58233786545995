"""Lead fields from eegloc's own BEM."""

from eegloc.base.arrays import Array
from eegloc.head import bem, dipole_fields
from eegloc.head.anatomy import CLEARANCE, Anatomy
from eegloc.head.coregistration import place
from eegloc.head.lead_field import LeadField, along_frames, picked
from eegloc.head.settings import Atlas
from eegloc.head.surface import Projection
from eegloc.model.cap import Cap
from eegloc.model.checks import Change, graded
from eegloc.model.head_error import head_error


def gain_for(anatomy: Anatomy, geometry: bem.Geometry, skull: bem.Skull, electrodes: Projection) -> Array:
    transfer = bem.transfer(geometry, skull, electrodes)
    gain = dipole_fields.lead_field(transfer, anatomy.nodes, anatomy.space.positions)
    return along_frames(gain, anatomy.space.frames)


def modelled_lead_field(
    cap: Cap,
    anatomy: Anatomy,
    geometry: bem.Geometry,
    skull: bem.Skull,
    trans: Array | None = None,
    atlas: Atlas | None = None,
) -> LeadField:
    """The lead field of the cap's good channels."""
    placement = place(cap, anatomy, trans)
    electrodes = picked(placement.electrodes, cap.good)
    space = anatomy.space
    if atlas is not None:
        from eegloc.head.atlas import with_atlas  # nibabel is slow to import

        space = with_atlas(space, anatomy.cortex, [len(side.points) for side in anatomy.hemispheres], atlas)
    checks, changes = [placement.check], []
    if dropped := anatomy.n_dropped:
        reason = f"outside the inner skull or within {1000 * CLEARANCE:.0f} mm of it"
        changes.append(Change("head", f"{dropped} sources", "dropped", reason))
        share = dropped / (dropped + len(space))
        checks.append(graded("Sources inside the skull", share, 0.03, 0.1, f"{dropped} were {reason}."))
    head = "the fsaverage template" if anatomy.is_template else "the participant's own MRI"
    positions = "digitised electrodes" if cap.digitised else "standard electrode positions"
    how = "fitted to the scalp" if trans is None else "coregistered by the user"
    return LeadField(
        channels=cap.good_names,
        gain=gain_for(anatomy, geometry, skull, electrodes),
        space=space,
        cortex=anatomy.cortex,
        electrodes=electrodes.points,
        error=head_error(
            own_mri=not anatomy.is_template,
            digitised=cap.digitised,
            anchored=trans is not None or len(cap.head_shape) > 20,
        ),
        description=f"{head}, with {positions} {how}",
        skull_ratio=skull.ratio,
        on_scalp=electrodes,
        scalp=anatomy.layers[0],
        checks=checks,
        changes=changes,
        to_mri=placement.to_mri,
        scan=anatomy.scan,
    )
