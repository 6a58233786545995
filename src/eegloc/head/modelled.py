"""A cap's lead field on any head that eegloc models."""

from eegloc.base.arrays import Array
from eegloc.head.anatomy import CLEARANCE
from eegloc.head.atlas import with_atlas
from eegloc.head.coregistration import place
from eegloc.head.deep import template_deep
from eegloc.head.lead_field import LeadField, along_frames, picked
from eegloc.head.model import ModelledHead
from eegloc.head.settings import Atlas
from eegloc.model.cap import Cap
from eegloc.model.checks import Change, graded
from eegloc.model.head_error import head_error
from eegloc.model.problem import DeepSources

HEADS = {
    "freesurfer": "the participant's own MRI",
    "tissues": "the participant's segmented MRI",
    "mri": "the participant's T1, which eegloc segmented (Van Leemput et al. 1999)",
}


def modelled_lead_field(model: ModelledHead, cap: Cap, trans: Array | None, atlas: Atlas | None) -> LeadField:
    """Of the cap's good channels."""
    anatomy = model.anatomy
    placement = place(cap, anatomy, trans)
    electrodes = picked(placement.electrodes, cap.good)
    space, deep = anatomy.space, anatomy.deep or template_deep()
    if atlas is not None:
        space = with_atlas(space, anatomy.cortex, [len(side.points) for side in anatomy.hemispheres], atlas)
    both = space.with_volumes(deep)
    gain = along_frames(model.gain(electrodes, both), both.frames)
    checks, changes = [placement.check, *anatomy.checks], [*anatomy.changes]
    if dropped := anatomy.n_dropped:
        reason = f"outside the inner skull or within {1000 * CLEARANCE:.0f} mm of it"
        changes.append(Change("head", f"{dropped} sources", "dropped", reason))
        share = dropped / (dropped + len(space))
        checks.append(graded("Sources inside the skull", share, 0.03, 0.1, f"{dropped} were {reason}."))
    head = "the fsaverage template" if anatomy.is_template else HEADS[anatomy.origin]
    positions = "digitised electrodes" if cap.digitised else "standard electrode positions"
    how = "fitted to the scalp" if trans is None else "coregistered by the user"
    return LeadField(
        channels=cap.good_names,
        gain=gain[:, : len(space)].copy(),
        space=space,
        cortex=anatomy.cortex,
        electrodes=electrodes.points,
        error=head_error(
            own_mri=not anatomy.is_template,
            digitised=cap.digitised,
            anchored=trans is not None or len(cap.head_shape) > 20,
            origin=anatomy.origin,
        ),
        description=f"{model.conductor} of {head}, with {positions} {how}",
        skull_ratio=model.skull_ratio,
        on_scalp=electrodes,
        scalp=anatomy.layers[0],
        checks=checks,
        changes=changes,
        to_mri=placement.to_mri,
        scan=anatomy.scan,
        deep=DeepSources(deep, gain[:, len(space) :].copy()),
    )
