"""`time_frequency` and `connectivity`, from a config to their tables and the report."""

from itertools import product

import mne
import numpy as np
import pytest
from oscillations import SFREQ, background, rhythm
from support import SAMPLE

import eegloc
from eegloc.base.errors import InputError

pytest_plugins = ["browsing"]

FALLING, LOCKED, PAIR = "postcentral-lh", "lateraloccipital-rh", {"inferiorparietal-lh", "rostralmiddlefrontal-rh"}
KEYS = {
    "epoch": [-1, 1.5],
    "window": [0.2, 1.4],
    "bands": {"beta": [18, 24]},
    "contrasts": {"ab": ["a", "b"], "erd": {"change": "a", "from": [-0.7, -0.2]}},
    "time_frequency": [5, 30],
    "connectivity": ["wpli", "imaginary_coherence"],
    "clean": False,
}


@pytest.fixture(scope="module")
def study(sample):
    """Alpha falls in one region, and theta is locked in another. In `a` alone, a pair is coupled in beta."""
    lead_field, random, n = sample.analysis.lead_field, np.random.default_rng(0), 180 * SFREQ
    space, since = lead_field.space, np.arange(n) / SFREQ % 3 - 1

    def field(region):
        inside = np.flatnonzero(space.region == space.region_names.index(region))
        centre = inside[np.linalg.norm(space.positions[inside] - space.positions[inside].mean(0), axis=1).argmin()]
        return 3e-6 * lead_field.gain[:, centre, 0] / lead_field.gain[:, centre, 0].std()

    beta = rhythm(random, n, 18, 24) * (np.arange(n) // (3 * SFREQ) % 2 == 0)
    courses = [rhythm(random, n).real * (since < 0), np.sin(12 * np.pi * since) * (since > 0), beta.real, beta.imag]
    values = np.transpose([field(region) for region in (FALLING, LOCKED, *sorted(PAIR))]) @ courses
    info = mne.io.read_raw_fif(SAMPLE).pick(lead_field.channels).resample(SFREQ).info
    raw = mne.io.RawArray(values + background(random, lead_field.gain[..., 0], n), info)
    raw.set_annotations(mne.Annotations(np.arange(1, 180, 3), 0, ["a", "b"] * 30))
    return eegloc.Study({"made": eegloc.prepare(raw, **KEYS)}, priors=["dics"])


def mean(rows, column, region, times, frequencies):
    return np.mean(
        [
            row[column]
            for row in rows
            if row["region"] == region
            and times[0] <= row["time"] <= times[1]
            and frequencies[0] <= row["frequency"] <= frequencies[1]
        ]
    )


def test_a_fall_and_a_locked_rhythm_show_where_and_when_they_are(study):
    rows = [row for row in study.table("made/dics/time_frequency.tsv") if row["condition"] == "b"]
    assert mean(rows, "value", FALLING, (0.3, 1.2), (9, 12)) < -0.3
    assert abs(mean(rows, "value", FALLING, (0.3, 1.2), (25, 30))) < 0.1
    assert abs(mean(rows, "value", FALLING, (-0.7, -0.2), (9, 12))) < 0.02
    assert mean(rows, "phase_locking", LOCKED, (0.3, 1.2), (5.5, 6.5)) > 0.6
    assert mean(rows, "phase_locking", LOCKED, (-0.7, -0.3), (5.5, 6.5)) < 0.3
    assert min(row["time"] for row in rows if row["frequency"] == 5) > -0.81


def test_a_coupled_pair_is_linked_only_where_it_is_coupled(study):
    rows = study.table("made/dics/connectivity.tsv")
    assert len(rows) == 3 * 2 * 68 * 67 // 2
    for measure in KEYS["connectivity"]:
        a, b, ab = ([r for r in rows if (r["condition"], r["measure"]) == (name, measure)] for name in ("a", "b", "ab"))
        assert {a[0]["region_a"], a[0]["region_b"]} == {ab[0]["region_a"], ab[0]["region_b"]} == PAIR
        assert a[0]["p"] < 0.01 and a[0]["probability"] > 0.5 and sum(row["p"] < 0.05 for row in a) < 5
        assert min(row["p"] for row in b) > 0.05
        assert ab[0]["debiased"] > 0.1 and ab[0]["p"] is None
        assert ab == sorted(ab, key=lambda row: -abs(row["debiased"]))


def test_the_report_draws_the_region_that_is_chosen(study, visit, tmp_path):
    tab = visit(study.write("made/report.html", tmp_path / "report.html"))
    tab.choose("#region", FALLING)
    assert tab.text("#point-name") == FALLING
    assert tab.page.locator("#plots figure").count() == 4  # power and locking of the contrast's two conditions
    first = tab.page.get_attribute("#plots image", "href")
    tab.click(f"#networks text:text-is('{LOCKED}')")
    assert tab.page.input_value("#region") == LOCKED and tab.page.get_attribute("#plots image", "href") != first
    assert "Not tested" in tab.text("#networks figcaption")
    tab.choose("#menus select >> nth=0", "a")
    assert tab.page.locator("#networks path").count() in range(2, 9)
    tab.choose("#menus select >> nth=0", "erd")
    assert tab.page.locator("#connectivity").is_hidden()
    assert "Morlet" in tab.text("#paragraph") and "weighted phase lag" in tab.text("#paragraph")


@pytest.mark.parametrize(
    ("keys", "priors", "message"),
    [
        ({"connectivity": "wpli"}, ["eloreta"], "measured in each of `bands`"),
        ({"connectivity": "plv", "bands": {"a": [8, 13]}}, ["eloreta"], "imaginary_coherence"),
        ({"time_frequency": [4, 80]}, ["eloreta"], "outside the filter"),
        ({"time_frequency": [4, 30]}, ["sparse"], "needs a linear prior"),
        ({"time_frequency": [4, 30], "events": [1]}, ["eloreta"], "Start the `epoch` at -0.6 s"),
        ({"time_frequency": [4, 30], "bands": {"a": [8, 13]}}, ["eloreta"], "needs single trials"),
    ],
)
def test_what_can_t_be_measured_is_refused(keys, priors, message):
    with pytest.raises(InputError, match=message):
        eegloc.Study({"a": {"path": SAMPLE, **keys}}, priors=priors).table("a/eloreta/time_frequency.tsv")


@pytest.mark.parametrize(("prior", "gyri"), [("eloreta", ["precentral", "postcentral"]), ("dics", ["postcentral"])])
def test_the_fists_lower_mu_and_beta_most_on_the_opposite_side(data, prior, gyri):
    """This person's mu covers only the top of its band, so the right fist's mean under dics is just -0.0904."""
    keys = {
        "path": [data / "eegbci" / "S001" / f"S001R{run:02d}.edf" for run in (3, 7, 11)],
        "events": {"left": "T1", "right": "T2"},
        "epoch": [-2, 4],
        "window": [0.5, 3.5],
        "bands": {"mu": [8, 13]},
        "contrasts": {"erd": {"change": "left", "from": [-1.5, -0.3]}},
        "time_frequency": [4, 40],
    }
    rows = eegloc.Study({"motor": keys}, priors=[prior]).table(f"motor/{prior}/time_frequency.tsv")
    for (hand, *sides), gyrus in product((("left", "rh", "lh"), ("right", "lh", "rh")), gyri):
        own = [row for row in rows if row["condition"] == hand and row["region"].startswith(gyrus)]
        for low, high in ((8, 13), (13, 30)):
            each = {row["frequency"] for row in own if low <= row["frequency"] <= high}
            far, near = ([mean(own, "value", f"{gyrus}-{s}", (0.5, 3.5), (f, f)) for f in each] for s in sides)
            assert np.mean(far) < min(np.mean(near), -0.09 if (prior, hand, low) == ("dics", "right", 8) else -0.1)
            assert gyrus != "postcentral" or min(far) < np.log10(0.75)
