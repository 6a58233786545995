"""`within`, `context` and `after`."""

from dataclasses import replace

import mne
import nibabel
import numpy as np
import pytest
from scipy.stats import multivariate_normal
from support import SAMPLE, planted

import eegloc
from eegloc.analysis.maps import amplitudes
from eegloc.config.priors import make_prior
from eegloc.inverse.knowledge import in_regions
from eegloc.model.head_error import EXACT


def test_region_names_with_and_without_their_side(small_problem):
    space = small_problem.space
    left, right, both = (in_regions(space, [f"precentral{side}"], "within") for side in ("-lh", "-rh", ""))
    assert left.any() and (space.mni[left, 0] < 0).all() and (both == left | right).all()
    assert (in_regions(space, ["frontal-lh"], "within") > left).any()
    with pytest.raises(eegloc.InputError, match="within: there is no region 'precentrl'. Did you mean 'precentral'"):
        in_regions(space, ["precentrl"], "within")
    with pytest.raises(eegloc.InputError, match="atlas"):
        in_regions(replace(space, region_names=[]), ["precentral"], "within")


@pytest.mark.parametrize("kind", ["minimum_norm", "eloreta", "smooth"])
def test_the_evidence_takes_a_right_context_and_drops_a_wrong_one(small_problem, kind):
    source = np.flatnonzero(in_regions(small_problem.space, ["superiortemporal-lh"], ""))[0]
    problem = planted(small_problem, [source], snr=2)
    plain, right, wrong = (
        make_prior({"kind": kind, "context": region and {"regions": region}}).infer(problem)[0]
        for region in (None, "superiortemporal-lh", "superiorfrontal-rh")
    )
    assert right.details["context_weight"] > 10 and wrong.details["context_weight"] == 1
    assert right.log_evidence > plain.log_evidence > wrong.log_evidence > plain.log_evidence - 1
    assert np.allclose(wrong.spatial, plain.spatial, rtol=1e-4, atol=0)
    shares = [(size := amplitudes(each, len(problem.space)))[source].sum() / size.sum() for each in (right, plain)]
    assert shares[0] > 2 * shares[1]


def test_a_context_scales_the_prior_covariance(small_problem):
    source = np.flatnonzero(in_regions(small_problem.space, ["precentral-lh"], ""))[0]
    problem, options = (
        planted(replace(small_problem, head_error=EXACT), [source], snr=2),
        {"orientation": "fixed", "length_mm": 60},
    )
    prior = make_prior({"kind": "smooth", "context": {"regions": "precentral-lh"}, **options})
    estimate, gain = prior.infer(problem)[0], problem.lead_field[..., 0]
    sds = np.where(in_regions(problem.space, ["precentral-lh"], ""), np.sqrt(estimate.details["context_weight"]), 1)
    sources = prior.covariance(problem).times(np.eye(len(sds))[..., None])[..., 0] * np.outer(sds, sds)
    sources *= estimate.details["snr"] ** 2 * len(gain) / np.trace(gain @ sources @ gain.T)
    kernel = sources @ gain.T @ np.linalg.inv(gain @ sources @ gain.T + np.eye(len(gain)))
    assert sds.max() > 1 and np.abs(estimate.spatial[:, 0] - kernel).max() < 1e-5 * np.abs(kernel).max()
    assert np.allclose(estimate.sd**2 * 30, np.diag(sources - kernel @ gain @ sources), rtol=1e-4, atol=0)


def test_a_volume_as_context(sample, tmp_path):
    affine = nibabel.affines.from_matvec(10 * np.eye(3), [-100, -120, -80])
    voxels = nibabel.affines.apply_affine(affine, np.moveaxis(np.indices((20, 24, 18)), 0, -1))
    for name, values in {
        "blob": 20 - np.linalg.norm(voxels - [25, -85, 25], axis=3),
        "none": -(voxels[..., 0] ** 2),
    }.items():
        nibabel.save(nibabel.Nifti1Image(values, affine), tmp_path / f"{name}.nii.gz")
    prior, problem = (
        make_prior({"kind": "smooth", "context": {"map": tmp_path / "blob.nii.gz"}}),
        sample.analysis.problems[0],
    )
    context = sample.analysis.informed(problem, prior).context
    assert context.max() == 1 and np.linalg.norm(context @ problem.space.mni / context.sum() - [25, -85, 25]) < 8
    with pytest.raises(eegloc.InputError, match="positive at none of the sources"):
        sample.localize({"kind": "smooth", "context": {"map": tmp_path / "none.nii.gz"}})


@pytest.fixture(scope="module")
def parts(sample, small_forward):
    """The first trials of each condition, the rest, and all of them, under one noise covariance."""
    recording = sample.analysis.recording
    info = mne.create_info(recording.cap.good_names, recording.sfreq, "eeg")

    def prepared(which, window=(0.07, 0.13)):
        evokeds = [
            mne.EvokedArray(trials[which].mean(axis=0), info, recording.times[0], name, len(trials[which]))
            for name, trials in sample.trials.by_condition.items()
        ]
        return eegloc.prepare(evokeds, head=small_forward, noise=sample.noise_cov, window=window)

    return prepared(slice(3)), prepared(slice(3, None)), prepared(slice(None)), prepared(slice(3), (0.1, 0.2))


@pytest.mark.parametrize("kind", ["minimum_norm", "smooth"])
def test_two_parts_joined_by_after_equal_all_trials_at_once(parts, kind):
    first, second, whole, _ = parts
    prior = {"kind": kind, "regularization": {"sd_nAm": 0.5}}
    joined, at_once, alone = second.localize(prior, after=first), whole.localize(prior), second.localize(prior)
    for name in whole.analysis.recording.averages:
        found, wanted, other = (each.stc(name, vector=True).data for each in (joined, at_once, alone))
        assert np.abs(found - wanted).max() < 1e-5 * np.abs(wanted).max() < 1e-3 * np.abs(other - wanted).max()
        if kind == "smooth":
            assert np.allclose(joined.map(name).estimate.sd, at_once.map(name).estimate.sd, rtol=1e-5, atol=0)


def test_evidence_after_is_the_predictive_density(small_problem):
    first, second = planted(small_problem, [40], snr=1, seed=1), planted(small_problem, [40], snr=1, seed=2)
    prior = make_prior({"kind": "minimum_norm", "orientation": "fixed", "depth": 0, "regularization": {"sd_nAm": 2}})
    gain, noise = small_problem.lead_field[..., 0], np.eye(len(small_problem.whitener))
    signal = (2e-9) ** 2 * 30 * gain @ gain.T
    weights = signal @ np.linalg.inv(signal + noise)
    one, other = (each.independent(each.observations[0]) for each in (first, second))
    density = multivariate_normal(cov=signal - weights @ signal + noise).logpdf((other - weights @ one).T).sum()
    found = prior.infer(replace(second, earlier=(first,)))[0].log_evidence
    assert found == pytest.approx(density + second.log_jacobian(second.observations[0]), abs=1e-3)


def test_recordings_that_do_not_match_are_refused(parts, sample):
    with pytest.raises(eegloc.InputError, match="differ in time"):
        parts[1].localize("smooth", after=parts[3])
    with pytest.raises(eegloc.InputError, match="different sources"):
        parts[1].localize("smooth", after=sample)
    with pytest.raises(eegloc.InputError, match="give the recording itself"):
        parts[1].localize({"kind": "smooth", "after": str(SAMPLE)})


def test_a_condition_that_the_earlier_recording_lacks_is_flagged(small_problem):
    earlier = replace(small_problem, observations=small_problem.observations[:1])
    known, new, _ = make_prior("minimum_norm").infer(replace(small_problem, earlier=(earlier,)))
    assert "Earlier recording" in {check.name for check in new.checks} - {check.name for check in known.checks}
