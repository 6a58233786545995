"""Lead fields to and from MNE's Forward, and its coregistrations."""

from pathlib import Path

import mne
import numpy as np
from mne.io.constants import FIFF

from eegloc.base.arrays import Array, transformed, unit
from eegloc.base.errors import InputError, listing, reading
from eegloc.head.anatomy import Anatomy, Cortex
from eegloc.head.atlas import with_atlas
from eegloc.head.lead_field import LeadField, along_frames
from eegloc.head.settings import Atlas
from eegloc.head.surface import Surface
from eegloc.model.checks import Check
from eegloc.model.head_error import BARE_FORWARD
from eegloc.model.space import SourceSpace, frames_around, public_subject
from eegloc.recordings.names import canonical

MOST_SOURCES = 100_000


def read_forward(path: Path) -> mne.Forward:
    with reading(path):
        return mne.read_forward_solution(path)


def read_trans(path: Path) -> Array:
    """From the head frame to the MRI's, whichever way the file has it."""
    with reading(path):
        trans = mne.read_trans(path)
    ends = trans.from_str, trans.to_str
    if set(ends) != {"head", "MRI (surface RAS)"}:
        raise InputError(f"head: {path} goes from {ends[0]} to {ends[1]}. Give a head-to-MRI `trans`.")
    return trans["trans"] if ends[0] == "head" else np.linalg.inv(trans["trans"])


def mne_hemisphere(anatomy: Anatomy, part: int, to_head: Array) -> dict:
    surface, space = anatomy.hemispheres[part], anatomy.space
    vertices, normals = space.vertex[space.part == part], surface.normals.copy()
    normals[vertices] = space.frames[space.part == part, 0]
    assert space.triangles is not None
    used = space.vertex[space.triangles[space.part[space.triangles[:, 0]] == part]]
    return {
        "type": "surf",
        "id": (FIFF.FIFFV_MNE_SURF_LEFT_HEMI, FIFF.FIFFV_MNE_SURF_RIGHT_HEMI)[part],
        "subject_his_id": space.subject,
        "coord_frame": FIFF.FIFFV_COORD_HEAD,
        "np": len(surface.points),
        "rr": transformed(to_head, surface.points),
        "nn": normals @ to_head[:3, :3].T,
        "ntri": len(surface.triangles),
        "tris": surface.triangles,
        "nuse": len(vertices),
        "vertno": vertices,
        "inuse": np.isin(np.arange(len(surface.points)), vertices).astype(int),
        "nuse_tri": len(used),
        "use_tris": used,
        **dict.fromkeys(["nearest", "nearest_dist", "pinfo", "patch_inds", "dist", "dist_limit"]),
    }


def _mne_structure(space: SourceSpace, part: int, to_head: Array) -> dict:
    """A deep structure, as a discrete source space."""
    inside = space.part == part
    points = {"rr": transformed(to_head, space.positions[inside]), "nn": space.frames[inside, 0] @ to_head[:3, :3].T}
    made = mne.setup_volume_source_space(pos=points, verbose="ERROR")[0]
    name = space.region_names[space.region[inside][0]]
    return made | {"coord_frame": FIFF.FIFFV_COORD_HEAD, "subject_his_id": space.subject, "seg_name": name}


def to_forward(lead_field: LeadField, anatomy: Anatomy) -> mne.Forward:
    """Free orientation in the head frame, as mne.make_forward_solution gives it. MNE has no public
    constructor, so these are the entries that its writer and its inverse solvers read."""
    to_head, n = np.linalg.inv(lead_field.to_mri), len(lead_field.space)
    trans = mne.transforms.Transform("mri", "head", to_head)
    described = mne.create_info(lead_field.channels, 1000, "eeg")
    for channel, position in zip(described["chs"], transformed(to_head, lead_field.electrodes)):
        channel["loc"][:] = np.pad(position, (0, 9))
    info = mne.Info(
        **{key: described[key] for key in ("chs", "ch_names", "nchan")},
        bads=[],
        comps=[],
        dev_head_t=mne.transforms.Transform("meg", "head"),
        mri_head_t=trans,
        mri_file="",
        mri_id=None,
        meas_file="",
        meas_id=None,
    )
    head_axes = (lead_field.space.frames @ to_head[:3, :3].T).transpose(0, 2, 1)
    gain = along_frames(lead_field.gain, head_axes).reshape(-1, 3 * n)
    solution = {
        "data": gain,
        "nrow": len(gain),
        "ncol": 3 * n,
        "row_names": lead_field.channels,
        "col_names": [],
    }
    parts = [mne_hemisphere(anatomy, part, to_head) for part in (0, 1)]
    parts += [_mne_structure(lead_field.space, part, to_head) for part in range(2, lead_field.space.part.max() + 1)]
    return mne.Forward(
        info=info,
        src=mne.SourceSpaces(parts),
        sol=solution,
        sol_grad=None,
        nchan=len(gain),
        nsource=n,
        coord_frame=FIFF.FIFFV_COORD_HEAD,
        mri_head_t=trans,
        source_ori=FIFF.FIFFV_MNE_FREE_ORI,
        source_rr=transformed(to_head, lead_field.space.positions),
        source_nn=np.tile(np.eye(3), (n, 1)),
        surf_ori=False,
        _orig_sol=gain,
        _orig_sol_grad=None,
        _orig_source_ori=FIFF.FIFFV_MNE_FREE_ORI,
    )


def _own_names(forward: mne.Forward, channels: list[str]) -> list[str]:
    """What the user's forward calls these channels."""
    if forward["nsource"] > MOST_SOURCES:
        raise InputError(f"head: the forward has {forward['nsource']} sources; the limit is {MOST_SOURCES}.")
    eeg = [channel["ch_name"] for channel in forward["info"]["chs"] if channel["kind"] == FIFF.FIFFV_EEG_CH]
    known = {canonical(name): name for name in eeg}
    if missing := [name for name in channels if canonical(name) not in known]:
        raise InputError(
            f"head: the forward has no EEG channel {listing(missing, 8)}. It has {listing(eeg, 8)}. "
            "Give this recording's forward, or list those channels under `bads`."
        )
    return [known[canonical(name)] for name in channels]


def restricted(forward: mne.Forward, channels: list[str]) -> mne.Forward:
    """The user's forward for these channels, in their order."""
    return mne.pick_channels_forward(forward, _own_names(forward, channels), ordered=True)


def anonymised(forward: mne.Forward) -> mne.Forward:
    """Without the file names, command line and FreeSurfer subject that MNE records. Any may be a person's name."""
    info = mne.Info({**forward["info"], "mri_file": "", "meas_file": "", "mri_id": None, "meas_id": None})
    for key in ("working_dir", "command_line"):
        info.pop(key, None)
    parts = [
        {key: value for key, value in part.items() if key not in ("mri_file", "mri_volume_name")}
        | {"subject_his_id": public_subject(part.get("subject_his_id"))}
        for part in forward["src"]
    ]
    return mne.Forward({**forward, "info": info, "src": mne.SourceSpaces(parts)})


def _mesh(source_spaces: mne.SourceSpaces) -> Array | None:
    if source_spaces.kind != "surface" or any(part["use_tris"] is None for part in source_spaces):
        return None
    triangles, offset = [], 0
    for part in source_spaces:
        index = np.full(part["np"], -1)
        index[part["vertno"]] = offset + np.arange(part["nuse"])
        triangles.append(index[part["use_tris"]])
        offset += part["nuse"]
    mesh = np.vstack(triangles)
    whole = mesh[(np.diff(np.sort(mesh), prepend=-1) > 0).all(axis=1)]
    return whole if whole.size else None  # a forward that MNE restricted keeps no triangle


def _to_scanner(source_spaces: mne.SourceSpaces) -> Array:
    """From the MRI frame. Only a volume that was set up on an MRI records it."""
    return next((part["mri_ras_t"]["trans"] for part in source_spaces if part.get("mri_ras_t")), np.eye(4))


def _normals(part: dict) -> Array:
    """Of a hemisphere's sources: as in MNE, the mean over each one's patch, where patches were computed."""
    if part.get("patch_inds") is None:
        return part["nn"][part["vertno"]]
    return np.array([part["nn"][part["pinfo"][patch]].sum(axis=0) for patch in part["patch_inds"]])


def from_forward(forward: mne.Forward, channels: list[str], atlas: Atlas | None = None) -> LeadField:
    """Of these channels. The forward is only read: MNE's functions would copy all of it, twice."""
    parts, n, names = forward["src"], forward["nsource"], _own_names(forward, channels)
    fixed, surface = forward["sol"]["ncol"] == n, parts.kind == "surface"
    to_mri = np.linalg.inv(forward["mri_head_t"]["trans"])
    sources_to_mri = to_mri if forward["coord_frame"] == FIFF.FIFFV_COORD_HEAD else np.eye(4)
    rows = [forward["sol"]["row_names"].index(name) for name in names]
    gain = forward["sol"]["data"][rows].reshape(len(channels), n, -1)
    axes = unit(forward["source_nn"] @ sources_to_mri[:3, :3].T)
    if fixed:
        frames = frames_around(axes)
    else:
        if surface:
            frames = frames_around(unit(np.vstack([_normals(part) for part in parts]) @ sources_to_mri[:3, :3].T))
        else:
            frames = np.tile(sources_to_mri[:3, :3].T, (n, 1, 1))
        gain = along_frames(gain, frames @ axes.reshape(n, 3, 3).mT)
    powers = np.einsum("cvo,cvo->c", gain, gain)
    if not np.isfinite(powers).all():
        raise InputError("head: the forward holds NaN or infinite values. Compute it again.")
    if not powers.all():  # referenced to one electrode, which would bias depth weights
        gain = gain - gain.mean(axis=0)
    positions, triangles = transformed(sources_to_mri, forward["source_rr"]), _mesh(parts)
    areas = np.ones(n) if triangles is None else Surface(positions, triangles).areas
    space = SourceSpace(
        kind=parts.kind,
        positions=positions,
        frames=frames,
        areas=np.where(areas > 0, areas, areas.mean()),
        triangles=triangles,
        part=np.repeat(np.arange(len(parts)), [part["nuse"] for part in parts]),
        vertex=np.concatenate([part["vertno"] for part in parts]),
        region=np.full(n, -1),
        region_names=[],
        cortical=np.ones(n, bool),
        native=1000 * transformed(_to_scanner(parts), positions),
        subject=parts[0].get("subject_his_id"),
    )
    cortex = None
    if triangles is not None:
        cortex = Cortex(positions, positions, triangles, np.zeros(n), int(parts[0]["nuse"]), np.arange(n))
    if atlas is not None:
        space = with_atlas(space, cortex, [part["np"] for part in parts], atlas)
    placed = {channel["ch_name"]: channel["loc"][:3] for channel in forward["info"]["chs"]}
    return LeadField(
        channels=channels,
        gain=np.ascontiguousarray(gain, np.float32),
        space=space,
        cortex=cortex,
        electrodes=transformed(to_mri, np.array([placed[name] for name in names])),
        error=BARE_FORWARD,
        description="a forward model supplied by the user",
        skull_ratio=None,
        on_scalp=None,
        scalp=None,
        checks=[Check("Electrodes on the scalp", "good", "As in the forward that you gave; not checked here.")],
        changes=[],
        to_mri=to_mri,
    )
