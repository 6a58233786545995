"""The methods paragraph against what the fits recorded."""

import re

import pytest
from support import SAMPLE, SAMPLE_KEYS

import eegloc
from eegloc.config.priors import make_prior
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
        ({"kind": "sparse", "reweightings": 0, "regularization": {"penalty": 2}}, "was 2 times", "reweighted"),
    ],
)
def test_it_follows_the_options(prepared, options, said, unsaid):
    text = written(prepared.analysis, {"a": options}, {"a": prepared.localize(options).solution})
    assert said in text and unsaid not in text


def test_the_average_names_only_the_priors_in_it(prepared):
    kinds = ["minimum_norm", "sloreta", "smooth", "dipole_fit"]
    compared = prepared.compare(kinds)
    solutions = {name: each.solution for name, each in (compared.results | {"average": compared.average}).items()}
    text = written(prepared.analysis, {kind: kind for kind in kinds}, solutions)
    assert {row["prior"] for row in compared.rows if row["model_probability"] is not None} == {"minimum_norm", "smooth"}
    assert "currents of minimum_norm and smooth by" in text and "log evidences that were divided by" in text
