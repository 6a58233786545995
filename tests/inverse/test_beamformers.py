"""lcmv and dics, and the change from a baseline."""

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oscillations import SFREQ, as_raw, background, fields_of, rhythm, strong_source
from support import SAMPLE, SAMPLE_KEYS, place, resting

import eegloc
from eegloc.analysis.peaks import peaks_of
from eegloc.base import storage
from eegloc.base.arrays import complement
from eegloc.base.errors import InputError
from eegloc.config.priors import make_prior
from eegloc.groups.operator import group_operator
from eegloc.head.forward_files import from_forward
from eegloc.inverse.beamformer import filters
from eegloc.inverse.knowledge import in_regions
from eegloc.inverse.solvers.three_by_three import leading_vectors, whitening
from eegloc.recordings.settings import RecordingSettings

CHANGE = {
    "epoch": [-1, 1.9],
    "window": [0.3, 1.8],
    "bands": {"mu": [8, 13]},
    "contrasts": {"erd": {"change": "go", "from": [-0.8, -0.3]}},
    "clean": False,
}


def trials_of(forward, values):
    return as_raw(values, forward).set_annotations(mne.Annotations(np.arange(1, values.shape[1] / SFREQ, 3), 0, "go"))


@pytest.fixture(scope="module")
def epochs(small_forward):
    random, fields = np.random.default_rng(0), fields_of(small_forward)
    values = background(random, fields, 60 * SFREQ)
    values += 1e-5 * np.outer(strong_source(random, fields)[1], rhythm(random, 60 * SFREQ).real)
    raw = as_raw(values, small_forward).set_eeg_reference(projection=True)
    return mne.make_fixed_length_epochs(raw, 1, preload=True)


@pytest.mark.parametrize(("ours", "theirs"), [("max_power", "max-power"), ("fixed", "normal")])
class TestEqualsMne:
    def test_lcmv(self, small_forward, epochs, ours, theirs):
        forward = mne.convert_forward_solution(small_forward, surf_ori=True, use_cps=False)
        noise = mne.make_ad_hoc_cov(epochs.info, 1e-6)
        prior = {"kind": "lcmv", "regularization": 0.05, "orientation": ours}
        found = eegloc.localize(epochs, prior, head=forward, noise=noise, clean=False, window=[0.25, 0.75]).stc()
        covariance = mne.compute_covariance(epochs, tmin=0.25, tmax=0.75)
        made = mne.beamformer.make_lcmv(
            epochs.info, forward, covariance, 0.05, noise, pick_ori=theirs, weight_norm="unit-noise-gain"
        )
        expected = mne.beamformer.apply_lcmv(epochs.average().crop(0.25, 0.75), made).data * np.sqrt(len(epochs))
        assert np.abs(np.abs(found.data) - np.abs(expected)).max() < 1e-4 * np.abs(expected).max()

    def test_dics(self, small_forward, epochs, ours, theirs):
        forward = mne.convert_forward_solution(small_forward, surf_ori=True, use_cps=False)
        prepared = eegloc.prepare(epochs, head=forward, bands={"mu": [8, 13]}, clean=False)
        found = prepared.localize({"kind": "dics", "regularization": 0.05, "orientation": ours}).stc()
        spectrum, noise = (
            mne.time_frequency.CrossSpectralDensity(matrix[np.triu_indices(len(matrix))], epochs.ch_names, 10, 128)
            for matrix in (prepared.analysis.recording.rhythms[0].covariance, prepared.analysis.noise.covariance)
        )
        options = {"pick_ori": theirs, "weight_norm": "unit-noise-gain", "depth": None}
        made = mne.beamformer.make_dics(epochs.info, forward, spectrum, 0.05, noise, **options)
        assert np.allclose(found.data, mne.beamformer.apply_dics_csd(spectrum, made)[0].data, rtol=1e-4)


@given(st.integers(0, 1000), st.floats(0, 5))
def test_a_filter_has_unit_gain_and_no_orientation_has_more_power(seed, loading):
    random = np.random.default_rng(seed)
    gain, samples = random.standard_normal((8, 1, 3)), random.standard_normal((8, 20))
    covariance = samples @ samples.T / 20
    (orientation,), (weights,) = filters(gain, np.eye(8), covariance, loading)
    others = np.linalg.solve(covariance + loading * np.eye(8), gain[:, 0] @ random.standard_normal((3, 200)))
    powers = (others * (covariance @ others)).sum(axis=0) / (others**2).sum(axis=0)
    assert weights @ gain[:, 0] @ orientation == pytest.approx(1)
    assert weights @ covariance @ weights / (weights @ weights) >= powers.max() * (1 - 1e-9)


@given(st.integers(0, 1000), st.lists(st.sampled_from([1e-9, 1, 1 + 1e-9, 2, 1e6]), min_size=3, max_size=3))
def test_closed_forms_equal_lapack_s_even_where_eigenvalues_tie(seed, values):
    axes = np.linalg.qr(np.random.default_rng(seed).standard_normal((3, 3)))[0] if seed else np.eye(3)
    matrix = axes * values @ axes.T
    vector = leading_vectors(matrix[..., None])[:, 0]
    assert vector @ matrix @ vector / (vector @ vector) == pytest.approx(max(values))
    expected = np.linalg.inv(np.linalg.cholesky(matrix + np.eye(3)))
    assert np.allclose(whitening((matrix + np.eye(3))[..., None])[..., 0], expected)


@pytest.mark.parametrize(("orientation", "inside"), [("max_power", [5]), ("fixed", [5]), ("fixed", [5, 400])])
def test_a_region_s_filter_passes_only_its_maps_whole_with_the_least_power(small_forward, epochs, orientation, inside):
    problem = eegloc.prepare(epochs, head=small_forward, clean=False).analysis.problems[0]
    prior = make_prior({"kind": "lcmv", "orientation": orientation})
    covariance = problem.whitener @ problem.data_covariance.matrix @ problem.whitener.T
    loading = prior.loading(problem, covariance, problem.data_covariance.n_samples)
    loaded = covariance + loading * np.eye(len(covariance))
    (rows,) = prior.region_filters(problem, [np.array(inside)])
    fields = problem.lead_field[:, inside, : 1 if orientation == "fixed" else 3].reshape(len(covariance), -1)
    assert np.allclose(np.linalg.norm(rows @ fields, axis=0), np.linalg.norm(fields, axis=0), rtol=1e-4)
    assert np.abs(rows @ loaded @ complement(fields.T).T).max() < 1e-4 * np.abs(rows @ loaded).max()


def test_a_place_with_two_fields_or_none_gets_a_finite_filter():
    gain = np.random.default_rng(0).standard_normal((8, 3, 3))
    gain[:, 0, 2], gain[:, 1] = gain[:, 0, :2].sum(axis=1), 0
    orientations, weights = filters(gain, np.eye(8), np.diag(np.arange(1.0, 9)), 0.1)
    assert np.einsum("vr,rvo,vo->v", weights, gain, orientations) == pytest.approx([1, 0, 1])


@pytest.mark.parametrize("turned", [False, True])
def test_a_forward_is_read_as_mne_would_convert_it_and_left_as_it_was(small_forward, turned):
    forward = small_forward.copy()
    for part in forward["src"] if turned else ():
        part.update(pinfo=[np.array([v, 0]) for v in part["vertno"]], patch_inds=np.arange(part["nuse"]))
    expected = mne.convert_forward_solution(forward, surf_ori=True)
    given = expected.copy() if turned else forward
    before, read = given["sol"]["data"].copy(), from_forward(given, given.ch_names[::-2])
    theirs = expected["sol"]["data"][::-2].reshape(read.gain.shape)
    assert np.allclose(read.gain[..., 0], theirs[..., 2], atol=1e-3)
    assert np.allclose(np.linalg.norm(read.gain, axis=2), np.linalg.norm(theirs, axis=2), atol=1e-3)
    assert np.array_equal(given["sol"]["data"], before)


@pytest.mark.parametrize("kind", ["lcmv", "dics"])
def test_too_little_data_is_refused_by_name(small_forward, epochs, kind):
    with pytest.raises(InputError, match=f"{kind} needs the covariance of single trials"):
        eegloc.localize(epochs.average().shift_time(-0.3), kind, head=small_forward)
    with pytest.raises(InputError, match=f"{kind} needs 5. independent samples"):
        eegloc.localize(epochs[:3], kind, head=small_forward, bands={"mu": [8, 13]})


def test_conditions_share_a_filter_that_is_stored_and_explains_nothing(tmp_path):
    prepared = eegloc.prepare(SAMPLE, **SAMPLE_KEYS | {"window": [0.07, 0.2]})
    with pytest.raises(InputError, match="dics maps band power"):
        prepared.localize("dics")
    result = prepared.localize({"kind": "lcmv", "within": ["occipital"]})
    storage.save(tmp_path / "solution.npz", result.solution)
    first, *others = storage.load(tmp_path / "solution.npz").estimates[0].values()
    assert all(each.spatial is first.spatial for each in others)
    assert not first.spatial[~in_regions(prepared.analysis.lead_field.space, ["occipital"], "")].any()
    assert {row["variance_explained"] for row in result.tables.fit} == {None}
    tops = {row["condition"]: row["x"] for row in result.tables.sources if row["rank"] == 1}
    assert tops["visual_left"] > 0 > tops["visual_right"]


def test_a_group_gets_each_band_s_real_filter(small_forward, epochs):
    prepared = eegloc.prepare(epochs, head=small_forward, bands={"mu": [8, 13], "beta": [15, 25]})
    for problem in prepared.analysis.problems:
        kernel = group_operator(prepared.analysis, make_prior("dics"), problem).kernel.reshape(len(problem.space), -1)
        own = (make_prior("dics").infer(problem)[0].spatial @ problem.whitener).reshape(kernel.shape)
        assert np.allclose(1e-6 * kernel, own / np.linalg.norm(own, axis=1, keepdims=True), atol=1e-5)


@pytest.mark.parametrize("prior", ["dics", "eloreta"])
def test_a_fall_and_a_rise_are_both_listed_with_their_signs(small_forward, prior):
    random, fields, n = np.random.default_rng(0), fields_of(small_forward), 180 * SFREQ
    active, values = np.arange(n) / SFREQ % 3 > 1, background(random, fields, n)
    sources = [np.abs(small_forward["source_rr"] - at).sum(axis=1).argmin() for at in ([-0.05, 0, 0.1], [0.05, 0, 0.1])]
    for source, when in zip(sources, (~active, active)):
        values += 4e-6 * np.outer(fields[:, source] / fields[:, source].std(), rhythm(random, n).real * when)
    result = eegloc.localize(trials_of(small_forward, values), prior, head=small_forward, **CHANGE)
    fall, rise = sorted(peaks_of(result.map("erd"))[:2], key=lambda peak: peak.course[0])
    positions = result.analysis.lead_field.space.positions[sources]
    assert np.linalg.norm([fall.position, rise.position] - positions, axis=1).max() < 0.02
    assert fall.above_noise and rise.above_noise
    strengths = [row["strength"] for row in result.tables.sources if row["condition"] == "erd"]
    assert min(strengths[:2]) < -0.3 and max(strengths[:2]) > 0.3
    assert strengths == sorted(strengths, key=abs, reverse=True)


@pytest.mark.parametrize("prior", ["dics", "eloreta"])
def test_a_steady_rhythm_at_a_band_s_edge_does_not_change_from_a_short_baseline(small_forward, prior):
    random, fields, n = np.random.default_rng(1), fields_of(small_forward), 300 * SFREQ
    source, field = strong_source(random, fields)
    steady = np.outer(field, np.sin(2 * np.pi * 12.2 * np.arange(n) / SFREQ))
    raw = trials_of(small_forward, background(random, fields, n) + 2e-5 * steady)
    change = eegloc.localize(raw, prior, head=small_forward, **CHANGE).map("erd")
    assert abs(change.values[source, 0]) < 0.02 and not change.above_noise(source)


def test_white_noise_seldom_changes_from_its_baseline(small_forward):
    """Each map is tested at 0.05, so 6 or more of 36 would happen once in 100."""
    random, false = np.random.default_rng(0), {"dics": 0, "eloreta": 0}
    bands = {f"from {low}": [low, low + 5] for low in range(4, 50, 9)}
    for _ in range(6):
        raw = trials_of(small_forward, 1e-5 * random.standard_normal((small_forward["nchan"], 60 * SFREQ)))
        prepared = eegloc.prepare(raw, head=small_forward, **CHANGE | {"bands": bands})
        for prior in false:
            result = prepared.localize(prior)
            false[prior] += sum(any(peak.above_noise for peak in peaks_of(result.map("erd", band=b))) for b in bands)
    assert max(false.values()) < 6


def test_resting_eeg_seldom_changes_from_an_arbitrary_baseline(data):
    """Each map is tested at 0.05, so 4 or more of 24 would happen 3 times in 100."""
    bands = {"theta": [4, 8], "alpha": [8, 13], "beta": [13, 20], "fast": [20, 30]}
    false = 0
    for subject in ["S001", "S002", "S003", "S004", "S038", "S040"]:
        raw = resting(data, subject).set_annotations(mne.Annotations(np.arange(1, 58, 3), 0, "go"))
        result = eegloc.localize(raw, "dics", **CHANGE | {"bands": bands})
        false += sum(any(peak.above_noise for peak in peaks_of(result.map("erd", band=band))) for band in bands)
    assert false < 4


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"bands": {}}, "`change` compares band power"),
        ({"contrasts": {"erd": {"change": "og", "from": [-0.8, -0.3]}}}, "no condition is 'og'"),
        ({"contrasts": {"erd": {"change": "go", "form": [-0.8, -0.3]}}}, "unknown key 'form'.*from"),
        ({"contrasts": {"erd": {"change": "go", "from": [0, 0.5]}}}, "overlaps the window"),
        ({"contrasts": {"erd": {"change": "go", "from": [-800, -300]}}}, "outside the data"),
        ({"contrasts": {"erd": {"change": "go", "from": [-0.05, 0]}}}, "too short to measure mu"),
    ],
)
def test_a_change_that_can_t_be_measured_is_refused(small_forward, keys, message):
    raw = trials_of(small_forward, background(np.random.default_rng(0), fields_of(small_forward), 9 * SFREQ))
    with pytest.raises(InputError, match=message):
        eegloc.prepare(raw, head=small_forward, **CHANGE | keys)


def test_a_change_widens_the_default_epoch_and_survives_a_round_trip():
    settings = RecordingSettings(path="a.edf", **CHANGE | {"epoch": None})
    assert settings.raw_epoch == (-0.8, 1.8)
    assert RecordingSettings.model_validate(settings.model_dump(mode="json")) == settings


def test_a_fist_lowers_the_opposite_hand_area_s_rhythm_from_its_baseline(data):
    result = eegloc.localize(
        [data / "eegbci" / "S001" / f"S001R{run:02d}.edf" for run in (3, 7, 11)],
        "dics",
        events={"left": "T1", "right": "T2"},
        epoch=[-2, 4],
        window=[0.5, 3.5],
        bands={"mu": [8, 13], "beta": [13, 30]},
        contrasts={f"{hand} fist": {"change": hand, "from": [-1.5, -0.3]} for hand in ("left", "right")},
    )
    for name, area in {"left fist": [50, -17, 55], "right fist": [-46, -10, 50]}.items():
        for band in ("mu", "beta"):
            rows = [row for row in result.tables.sources if (row["condition"], row["band"]) == (name, band)]
            assert any(row["strength"] < 0 and np.linalg.norm(place(row) - area) < 30 for row in rows[:3])


def test_a_forward_that_mne_restricted_has_no_mesh_and_is_used(small_forward, epochs):
    vertices = [side["vertno"][::3] for side in small_forward["src"]]
    kept = mne.SourceEstimate(np.zeros((sum(map(len, vertices)), 1)), vertices, 0, 1)
    result = eegloc.localize(epochs, "lcmv", head=mne.forward.restrict_forward_to_stc(small_forward, kept))
    assert result.analysis.lead_field.space.triangles is None and result.tables.sources
