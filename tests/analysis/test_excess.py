"""What a band has beyond a background."""

import mne
import numpy as np
import pytest
from oscillations import SFREQ, as_raw, background, fields_of, rhythm, strong_source

import eegloc
from eegloc.analysis.excess import excesses
from eegloc.analysis.peaks import peaks_of
from eegloc.base.errors import InputError

KEYS = {"epoch": [-1, 0.99], "window": [0, 0.99], "bands": {"mu": [8, 13]}, "clean": False}
N = 120 * SFREQ
LATER, IN_A = np.arange(N) // SFREQ % 2 == 1, np.arange(N) // (2 * SFREQ) % 2 == 0


def planted(forward, seed, whens, **keys):
    """The prepared recording, and its sources' indices and fields."""
    random, fields = np.random.default_rng(seed), fields_of(forward)
    values, sources = background(random, fields, N), [strong_source(random, fields) for _ in whens]
    for (_, field), when in zip(sources, whens):
        values += 3e-6 * np.outer(field, rhythm(random, N).real * when)
    raw = as_raw(values, forward).set_annotations(mne.Annotations(np.arange(1, 120, 2), 0, ["a", "b"] * 30))
    return eegloc.prepare(raw, head=forward, **KEYS | keys), sources


def found(prepared):
    problem = prepared.analysis.problems[0]
    return {each.name: each for each in excesses(prepared.analysis.recording, problem)}, problem.unwhitener


def test_a_contrast_holds_what_only_its_first_side_has_and_a_condition_every_rhythm(small_forward):
    prepared, ((_, only), _) = planted(small_forward, 0, [IN_A, True], contrasts={"ab": ["a", "b"], "ba": ["b", "a"]})
    each, unwhitener = found(prepared)
    assert [0 if e.signs is None else len(e.signs) for e in each.values()] == [2, 1, 1, 0]
    volts = unwhitener @ each["ab"].data[:, 0]
    assert abs(np.corrcoef(volts, only)[0, 1]) > 0.99
    assert volts.std() == pytest.approx(3e-6, rel=0.2)


def test_a_change_has_falls_and_rises_whose_errors_are_no_larger_than_stated(small_forward):
    change = {"erd": {"change": "a", "from": [-1, -0.1]}}
    prepared, sources = planted(small_forward, 1, [~LATER, LATER], contrasts=change)
    excess, whitener = found(prepared)[0]["erd"], prepared.analysis.problems[0].whitener
    assert sorted(excess.signs) == [-1, 1]
    for column, noise in zip(excess.data.T / np.sqrt(2), excess.noise):
        whitening = np.linalg.inv(np.linalg.cholesky(noise))
        true = whitening @ whitener @ np.transpose([field for _, field in sources])
        assert 0.1 < np.linalg.lstsq(true, whitening @ column)[1][0] / len(column) < 1.3


def test_background_alone_seldom_has_an_excess(small_forward):
    keys = {"contrasts": {"ab": ["a", "b"], "erd": {"change": "a", "from": [-0.6, -0.1]}}}
    all_found = [each for seed in range(8) for each in found(planted(small_forward, seed, [], **keys)[0])[0].values()]
    assert sum(each.signs is not None for each in all_found) <= 4  # of 32, passed 98 times in 100 at a rate of 0.05


@pytest.mark.parametrize("prior", ["patches", "dipoles"])
def test_a_fall_and_a_rise_get_signed_powers_and_radii_and_nothing_gets_no_source(small_forward, prior):
    contrasts = {"erd": {"change": "a", "from": [-1, -0.1]}, "ab": ["a", "b"]}
    prepared, sources = planted(small_forward, 1, [~LATER, LATER], contrasts=contrasts)
    result, fields = prepared.localize(prior), fields_of(small_forward)
    change = result.map("erd")
    peaks = sorted((peak for peak in peaks_of(change) if peak.above_noise), key=lambda peak: peak.course[0])
    assert len(peaks) == 2
    for peak, (source, _), sign in zip(peaks, sources, (-1, 1)):
        assert np.linalg.norm(peak.position - change.problem.space.positions[source]) < 1.5 * peak.radius90 < 0.045
        assert 0.3 < sign * peak.course[0] / (3e3 / fields[:, source].std()) ** 2 < 3  # nAm²
        assert sign * change.summary[peak.index] > 0
    assert not peaks_of(result.map("ab")) and not result.map("ab").values.any()
    assert {row["unit"] for row in result.tables.sources} == {"nAm²"}


def test_rest_with_no_band_or_few_segments_is_refused(small_forward):
    raw = as_raw(background(np.random.default_rng(0), fields_of(small_forward), 20 * SFREQ), small_forward)
    with pytest.raises(InputError, match="needs named `bands`"):
        eegloc.localize(raw, "patches", head=small_forward)
    with pytest.raises(InputError, match="needs 6 trials or segments, and 'all' has fewer"):
        eegloc.localize(raw.crop(0, 10), "patches", head=small_forward, bands=KEYS["bands"])
