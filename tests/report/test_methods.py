"""The methods paragraph against what the fits recorded."""

import re

import numpy as np
import pytest
from support import SAMPLE, SAMPLE_KEYS, cleaned

import eegloc
from eegloc.config.priors import make_prior
from eegloc.inverse.priors import KINDS
from eegloc.noise.estimation import estimate_noise
from eegloc.recordings.settings import RecordingSettings
from eegloc.report.methods import paragraph


@pytest.fixture(scope="module")
def prepared(small_forward):
    return eegloc.prepare(SAMPLE, head=small_forward, **SAMPLE_KEYS)


def written(analysis, options, solutions):
    priors = {name: make_prior(each) for name, each in options.items()}
    return paragraph(analysis, RecordingSettings(path="a.fif", **SAMPLE_KEYS), priors, solutions)


def test_it_gives_the_snr_that_was_used_and_the_optimum_under_their_own_names(prepared):
    result = prepared.localize("minimum_norm")
    text, estimate = (
        written(result.analysis, {"a": "minimum_norm"}, {"a": result.solution}),
        result.map("auditory").estimate,
    )
    used, optimum = re.search(r"SNR of ([\d.]+)(?:.*likelihood gave ([\d.]+))?", text).groups()
    assert float(used.rstrip(".")) == pytest.approx(estimate.details["snr"], rel=0.05)
    assert float(optimum or used) == pytest.approx(estimate.curve.chosen, rel=0.05)
    assert "loose orientation (0.2) and a depth exponent of 0.8" in text and "surface RAS" in text


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        ({"kind": "dspm", "orientation": "fixed", "depth": 0}, "cortical normal and a depth exponent of 0.", "loose"),
        ({"kind": "eloreta", "regularization": {"snr": 3}}, "for an SNR of 3.", "likelihood"),
        ({"kind": "minimum_norm", "depth": 0}, "exponent of 0.", "depth-weighted"),
        ({"kind": "dipole_fit", "n_sources": 2}, "free orientation and the number of dipoles set to 2", "SNR"),
        ({"kind": "sparse", "reweightings": 0, "regularization": {"penalty": 2}}, "was 2 times", "reweight"),
        ({"kind": "truncated_svd", "regularization": "discrepancy"}, "vectors, by the discrepancy principle", "SNR"),
        ({"kind": "minimum_norm", "regularization": {"sd_nAm": 0.5}}, "SD was fixed at 0.5 nAm", "likelihood"),
    ],
)
def test_it_follows_the_options(prepared, options, said, unsaid):
    text = written(prepared.analysis, {"a": options}, {"a": prepared.localize(options).solution})
    assert said in text and unsaid not in text


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"amortized", "diffusion"}))
def test_every_number_among_a_prior_s_options_is_given(small_problem, kind):
    prior = make_prior(kind)
    for option, value in prior.model_dump().items():
        if type(value) in (int, float):
            assert "777" in " ".join(prior.model_copy(update={option: 777}).clauses(small_problem)), option


def test_the_truncation_is_the_rank_of_the_operator(prepared):
    result = prepared.localize("truncated_svd")
    kernel = result.map("auditory").estimate.spatial
    rank = np.linalg.matrix_rank(kernel.reshape(-1, kernel.shape[2]), rtol=1e-5)
    assert f"It kept {rank} singular" in written(result.analysis, {"a": "truncated_svd"}, {"a": result.solution})


@pytest.mark.parametrize(("events", "is_said"), [({"a": 3}, True), ({"a": [1, 2, 3, 4]}, False)])
def test_noise_from_between_the_events_is_named(events, is_said):
    recording, trials = cleaned(SAMPLE, **SAMPLE_KEYS | {"events": events, "epoch": [-0.1, 0.15]})
    assert ("between the events" in estimate_noise(recording, trials).sentence) == is_said


def test_the_average_names_only_the_priors_in_it(prepared):
    kinds = ["minimum_norm", "sloreta", "smooth", "dipole_fit"]
    compared = prepared.compare(kinds)
    solutions = {name: each.solution for name, each in (compared.results | {"average": compared.average}).items()}
    text = written(prepared.analysis, {kind: kind for kind in kinds}, solutions)
    assert {row["prior"] for row in compared.rows if row["model_probability"] is not None} == {"minimum_norm", "smooth"}
    assert "currents of minimum_norm and smooth by" in text and "log evidences that were divided by" in text
