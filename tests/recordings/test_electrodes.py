import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SAMPLE

from eegloc.base.errors import InputError
from eegloc.recordings.electrodes import find_cap
from eegloc.recordings.names import canonical, is_eeg, montage_positions
from eegloc.recordings.position_files import read_positions
from eegloc.recordings.settings import RecordingSettings

NAMES = list(montage_positions("fsaverage_1010"))
UPRIGHT = np.eye(3)
QUARTER, MIRROR = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]), np.diag([-1, 1, 1])


def cap_of(names, **keys):
    info = names if isinstance(names, mne.Info) else mne.create_info(names, 100, "eeg")
    return find_cap([info], RecordingSettings(path="x", **keys), None)


def measured(kind):
    """Names, positions and landmarks: the sample's numbered cap, or a jittered 10-10 one."""
    if kind == "numbered":
        found = mne.io.read_info(SAMPLE).get_montage().get_positions()
        return (
            list(found["ch_pos"]),
            np.array(list(found["ch_pos"].values())),
            [found[k] for k in ("lpa", "nasion", "rpa")],
        )
    points = np.array(list(montage_positions("fsaverage_1010").values())) + [0, 0.029, 0.041]
    points += 0.002 * np.random.default_rng(0).standard_normal(points.shape)
    return NAMES, points, [[-0.08, 0, 0], [0, 0.114, 0], [0.084, 0, 0]]


def write(path, names, points, landmarks=None, separator="\t", decimal=".", header="name x y z", title=""):
    if landmarks is not None:
        names, points = [*names, "LPA", "Nasion", "RPA"], np.vstack([points, landmarks])
    rows = [[name, *(f"{value:.7f}".replace(".", decimal) for value in point)] for name, point in zip(names, points)]
    lines = [separator.join(row) for row in [header.split(), *rows] if row]
    path.write_text(title + "\r\n".join(lines), encoding="utf-8-sig")
    return str(path)


@given(
    st.sampled_from(NAMES),
    st.sampled_from(["{}", "{}..", " {} ", "EEG {}-Ref", "EEG {}-LE", "{}-A1", "{}-avg"]),
    st.booleans(),
)
def test_decoration_and_case_do_not_matter(name, form, lower):
    assert canonical(form.format(name.lower() if lower else name)) == name
    assert is_eeg(form.format(name))


def test_old_names_and_other_channels():
    cap, changes = cap_of([*NAMES[:20], "T3", "VEOG", "EKG1", "POL X1", "Status", "Mystery"])
    assert cap.names == [*NAMES[:20], "T3"]
    assert np.array_equal(cap.positions[-1], montage_positions("fsaverage_1005")["T7"])
    assert {change.item for change in changes} == {"VEOG", "EKG1", "POL X1", "Status", "Mystery"}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([f"{a}-{b}" for a, b in zip(NAMES, NAMES[1:20])], "bipolar"),
        ([f"{row}{i}" for row in "ABCD" for i in range(1, 33)], "`electrodes:`.*biosemi128"),
        ([f"E{i}" for i in range(1, 129)], "`electrodes:`.*GSN-HydroCel-128"),
        ([str(i) for i in range(1, 33)], "`electrodes:`"),
        (NAMES[:5], "5 usable EEG channels"),
        ([*NAMES[:20], NAMES[0].lower() + "."], "the same electrode"),
    ],
)
def test_names_that_do_not_place_electrodes_are_refused(names, message):
    with pytest.raises(InputError, match=message):
        cap_of(names)


@pytest.mark.parametrize("scale", [1, 100, 1000])
@pytest.mark.parametrize(
    "style",
    [
        {},
        {"separator": ";", "decimal": ","},
        {"separator": ",", "header": "LABEL X Y Z", "title": "Cap 3\n\n"},
        {"header": ""},
    ],
)
def test_tables_as_people_save_them(tmp_path, scale, style):
    names, points, landmarks = measured("numbered")
    path = write(tmp_path / "cap.csv", names, scale * points, scale * np.array(landmarks), **style)
    cap = cap_of(names, electrodes=path)[0]
    assert np.allclose(cap.positions, points, atol=1e-6)
    assert cap.digitised


@pytest.mark.parametrize("kind", ["named", "numbered"])
@pytest.mark.parametrize("with_landmarks", [True, False])
@pytest.mark.parametrize("turn", [QUARTER, QUARTER.T, QUARTER @ QUARTER, MIRROR, np.eye(3)[[0, 2, 1]]])
def test_wrong_axes_are_corrected_or_refused(tmp_path, kind, with_landmarks, turn):
    names, points, landmarks = measured(kind)
    if kind == "numbered" and not with_landmarks and np.array_equal(np.abs(turn), np.eye(3)):
        points, turn = points @ turn, np.eye(3)  # nothing gives the side or the front, so it is taken as it is
    path = write(tmp_path / "cap.tsv", names, points @ turn.T, landmarks @ turn.T if with_landmarks else None)
    try:
        cap, changes = cap_of(names, electrodes=path)
    except InputError as error:
        assert kind == "numbered" and (not with_landmarks or np.linalg.det(turn) < 0), error
        assert "LPA and RPA" in str(error)
        return
    assert np.linalg.norm(cap.positions - points, axis=1).max() < 0.006
    assert any(change.action == "corrected" for change in changes) != np.array_equal(turn, np.eye(3))


@pytest.mark.parametrize(("kind", "turn"), [("named", MIRROR), ("named", QUARTER), ("numbered", QUARTER)])
def test_electrodes_that_disagree_with_their_landmarks_are_refused(tmp_path, kind, turn):
    names, points, landmarks = measured(kind)
    with pytest.raises(InputError, match="landmarks"):
        cap_of(names, electrodes=write(tmp_path / "cap.tsv", names, points @ turn.T, landmarks))


def test_inches_and_shuffled_names_are_refused(tmp_path):
    names, points, _ = measured("named")
    with pytest.raises(InputError, match="none of m, cm and mm"):
        cap_of(names, electrodes=write(tmp_path / "cap.tsv", names, points / 0.0254))
    with pytest.raises(InputError, match="far from where such names belong"):
        cap_of(names, electrodes=write(tmp_path / "cap.tsv", sorted(names), points))


@pytest.mark.parametrize("montage", ["colin27_1005", "fsaverage_1005", "spherical_1005"])
def test_a_standard_montage_is_not_taken_for_a_measurement(montage):
    info = mne.create_info(NAMES, 100, "eeg").set_montage(montage, match_case=False, on_missing="ignore")
    assert cap_of(info)[0].origin == "names"


@pytest.mark.parametrize(
    ("file", "origin"),
    [
        ("positions/GSN-HydroCel-257.sfp", "montage"),
        ("positions/Standard-10-20-Cap81.ced", "names"),
        ("positions/captrak_coords.bvct", "measured"),
        ("positions/sample_mri_montage.elc", "measured"),
        ("positions/standard_waveguard256.elc", None),
        ("eeglab/eeglab_chan32.locs", "names"),
        ("formats/egi/coordinates.xml", "montage"),
        ("tiny_bids/sub-01/ses-eeg/eeg/sub-01_ses-eeg_electrodes.tsv", "measured"),
    ],
)
def test_vendors_position_files_fit_the_template(data, file, origin):
    from eegloc.api import head_model
    from eegloc.head.coregistration import place

    cap, changes = cap_of(list(read_positions(str(data / file)).electrodes), electrodes=str(data / file))
    assert origin in (None, cap.origin)
    assert not any("exchanged" in change.reason for change in changes)
    assert place(cap, head_model().anatomy).check.verdict == "good"


@pytest.mark.parametrize("kind", ["named", "numbered"])
def test_exchanged_ear_labels_never_mirror_a_cap(tmp_path, kind):
    names, points, landmarks = measured(kind)
    with pytest.raises(InputError, match="LPA and RPA"):
        cap_of(names, electrodes=write(tmp_path / "cap.tsv", names, points, landmarks[::-1]))


@pytest.mark.parametrize("suffix", ["elc", "pos", "xyz", "DAT", "hpts", "elp"])
def test_digitisers_layouts(tmp_path, suffix):
    _, points, landmarks = measured("numbered")
    names, marks = [str(i + 1) for i in range(len(points))], dict(zip(["LPA", "Nasion", "RPA"], landmarks))

    def row(point, turn=UPRIGHT):
        return "\t".join(f"{value:.5f}" for value in 100 * turn @ point)

    named, als = list(zip(names, points)), QUARTER.T
    lines = {
        "elc": ["NumberPositions= 60", "Positions", *map(row, points), "Labels", "\t".join(names)],
        "pos": [
            "60",
            *(f"{n}\t{n}\t{row(p, als)}" for n, p in named),
            *(f"{n}\t{row(p, als)}" for n, p in marks.items()),
        ],
        "xyz": ["60\t95", *(f"{row(p)}\t{n}" for n, p in named)],
        "DAT": [f"{n}\t{code}\t{row(p)}" for (n, p), code in zip([*marks.items(), *named], [76, 78, 82] + [69] * 60)],
        "hpts": [
            *(f"cardinal {i} {row(p)}" for i, p in enumerate(landmarks, 1)),
            *(f"eeg {n} {row(p)}" for n, p in named),
        ],
        "elp": [
            *(f"%F\t{row(marks[n], als)}" for n in ("Nasion", "LPA", "RPA")),
            *(f"%N\t{n}\n{row(p, als)}" for n, p in named),
        ],
    }[suffix]
    (tmp_path / f"cap.{suffix}").write_text("\n".join(lines))
    cap = cap_of(names, electrodes=str(tmp_path / f"cap.{suffix}"))[0]
    assert np.allclose(cap.positions, points, atol=1e-5)
    assert cap.sides_assumed == (cap.landmarks is None) == (suffix in ("elc", "xyz"))


def test_biosemi_s_sockets_take_the_montage_of_their_count():
    sockets, labels = [f"{bank}{i}" for bank in "AB" for i in range(1, 33)], list(montage_positions("biosemi64"))
    for keys in ({}, {"electrodes": "biosemi64"}):
        assert np.array_equal(cap_of(sockets, **keys)[0].positions, cap_of(labels)[0].positions)
    with pytest.raises(InputError, match="write `biosemi64`"):
        cap_of(sockets, electrodes="biosemi128")
    with pytest.raises(InputError, match="biosemi32"):
        cap_of(sockets[:32])


@pytest.mark.parametrize("turn", [[0, 0, 180], [0, 0, 90], [0, 0, 40], [45, 0, 0]])
def test_a_trans_that_turns_the_cap_is_refused(turn):
    from scipy.spatial.transform import Rotation

    from eegloc.api import head_model
    from eegloc.head.coregistration import fit_cap, place

    cap, anatomy = cap_of(mne.io.read_info(SAMPLE))[0], head_model().anatomy
    right, wrong = fit_cap(cap, anatomy)[1], np.eye(4)
    wrong[:3, :3] = Rotation.from_rotvec(turn, degrees=True).as_matrix()
    assert np.array_equal(place(cap, anatomy, right).to_mri, right)
    with pytest.raises(InputError, match="turns the cap"):
        place(cap, anatomy, wrong @ right)
