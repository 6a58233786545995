"""Reports of other data than the default's: planted, large, rhythmic, on other heads, and with awkward names."""

from dataclasses import replace

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from report_support import nearest_source, report_of
from support import SAMPLE, SAMPLE_KEYS, coarse_forward

import eegloc
from eegloc.analysis.maps import observation_map, source_maps
from eegloc.analysis.peaks import Peak
from eegloc.analysis.problems import Analysis
from eegloc.model.checks import Check
from eegloc.model.estimate import Estimate
from eegloc.model.problem import Excess
from eegloc.model.recording import Average
from eegloc.report.card import card_of
from eegloc.report.packing import Store
from eegloc.report.page import Listing, Page, write_page
from eegloc.report.recording import recording_page
from eegloc.report.sensors import SensorData
from eegloc.report.viewer import Case, Layer, Shown, Viewer

pytest_plugins = ["browsing"]

AWKWARD = "<b>a/b</b>'\"</script><!--"


@pytest.fixture(scope="module")
def analysis(sample):
    return sample.analysis


@pytest.fixture(scope="module")
def bare_forward(sample, tmp_path_factory):
    mne.write_forward_solution(path := tmp_path_factory.mktemp("bare") / "a-fwd.fif", sample.forward)
    return coarse_forward(mne.read_forward_solution(path))


def with_averages(analysis, data):
    """The sample's first window, with other conditions of 15 trials."""
    window, span = next(iter(analysis.recording.windows.items()))
    averages = {name: Average(each, 15, name) for name, each in data.items()}
    recording = replace(analysis.recording, averages=averages, windows={window: span}, kept=dict.fromkeys(data, [1]))
    levels = {(name, window, None): analysis.noise.levels["auditory", window, None] for name in data}
    return Analysis(recording, analysis.lead_field, replace(analysis.noise, levels=levels))


def planted_at(analysis, mni):
    topography = analysis.lead_field.gain[:, nearest_source(analysis.lead_field.space, mni), 0]
    return 1e-7 * np.outer(topography, np.sin(15 * analysis.recording.times))


def test_a_source_planted_on_the_left_appears_on_the_left(analysis, visit, tmp_path):
    data = {AWKWARD: planted_at(analysis, [-42, -22, 55]), "flat": 0 * planted_at(analysis, [0, 0, 0])}
    report_of(with_averages(analysis, data), {"sloreta": "sloreta"}, tmp_path / "report.html")
    tab = visit(tmp_path / "report.html")
    assert "-lh" in tab.text(".sources tbody tr")
    for view, appears_left in {"overview": True, "top": True, "back": True, "front": False}.items():
        tab.click(f"#views [value={view}]")
        pixels = tab.pixels()
        assert pixels["hot"] > 100 and (pixels["hotX"] < 0.5) == appears_left
    tab.click("#views [value=top]")
    tab.choose("#hemisphere", "left")
    on_left = tab.pixels()["hot"]
    tab.choose("#hemisphere", "right")
    assert tab.pixels()["hot"] < on_left / 10

    assert tab.page.input_value("[name=condition]") == AWKWARD and AWKWARD in tab.text("#paragraph")
    assert tab.page.locator("b", has_text="a/b").count() == 0
    with tab.page.expect_download() as download:
        tab.page.click(".save")
    assert "/" not in download.value.suggested_filename and download.value.path().stat().st_size > 10_000
    tab.choose("[name=condition]", "flat")
    assert "No source is above the noise" in tab.text(".sources") and not tab.page.locator(".sources tbody tr").count()


def test_120_conditions_open_and_it_says_what_it_left_out(analysis, visit, tmp_path):
    random, auditory = np.random.default_rng(0), analysis.recording.averages["auditory"].data
    data = {f"c{i}": np.roll(auditory, random.integers(len(auditory.T)), axis=1) for i in range(120)}
    report_of(with_averages(analysis, data), {name: name for name in ("dspm", "smooth")}, tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 15e6
    tab = visit(tmp_path / "report.html")
    offered = tab.page.locator("[name=condition] option").all_inner_texts()
    assert len(offered) >= 15 and f"Left out ({120 - len(offered)} in all): c{len(offered)}" in tab.text("#omissions")
    assert "with no time course" in tab.text("#omissions")
    tab.choose("[name=condition]", offered[-1])
    assert tab.pixels()["hot"] > 100


def test_bands_and_their_contrast_on_a_bare_forward(bare_forward, visit, tmp_path):
    keys = SAMPLE_KEYS | {
        "window": [0, 0.4],
        "bands": {"alpha": [8, 13], "beta": [15, 30]},
        "contrasts": {"ratio": ["auditory", "visual_left"]},
    }
    analysis = eegloc.prepare(SAMPLE, head=bare_forward, **keys).analysis
    run = report_of(analysis, {name: name for name in ("eloreta", "dipole_fit")}, tmp_path / "report.html", **keys)
    tab = visit(tmp_path / "report.html")
    assert "dipole_fit was skipped" in tab.text("#omissions") and "8 to 13 Hz (alpha)" in tab.text("#paragraph")
    assert not tab.page.is_visible("#time") and not tab.page.is_visible("#surface")
    maps = {(each.condition, each.problem.band): each for each in source_maps(analysis, run.solutions["eloreta"])}
    tab.choose("[name=band]", "beta")
    tab.click("#views [value=left]")
    for condition in ("auditory", "ratio"):
        tab.choose("[name=condition]", condition)
        source, saved = tab.click_brain(0.5, 0.5), maps[condition, "beta"]
        assert tab.value() == pytest.approx(saved.values[source, 0], abs=0.015 * float(np.abs(saved.values).max()))
        assert tab.text(".unit") == saved.unit and tab.page.is_visible("#scalps") == (condition == "auditory")
    assert tab.text("#point-place").startswith("surface RAS") and "MNI" not in tab.text("main")


def test_a_band_s_scalp_maps_are_of_what_was_measured_and_never_of_an_excess(sample):
    analysis = sample.analysis
    problem = analysis.problems[0]
    excess = Excess("a", problem.observations[0].data[:, :1], 1, signs=np.ones(1))
    estimate = Estimate(np.zeros((1, 3, 1)), np.ones((1, 1)), np.array([0]))
    source_map = observation_map(replace(problem, observations=[excess]), excess, estimate)
    assert SensorData(analysis).measured(source_map) is None and SensorData(analysis).fitted(source_map) is None


def test_a_volume_gets_a_glass_brain(visit, tmp_path):
    info = mne.io.read_info(SAMPLE)
    sphere = mne.make_sphere_model("auto", "auto", info)
    sources = mne.setup_volume_source_space(sphere=sphere, pos=12.0)
    forward = mne.make_forward_solution(info, None, sources, sphere, meg=False)
    pair = ["visual_left", "visual_right"]
    keys = SAMPLE_KEYS | {"contrasts": {"wave": pair, "size": {"magnitude": pair}}}
    analysis = eegloc.prepare(SAMPLE, head=forward, **keys).analysis
    run = report_of(analysis, {name: name for name in ("sloreta", "dipole_fit")}, tmp_path / "report.html", **keys)
    assert card_of(run, recording_page(run)).thumbnail.startswith("data:image/webp")
    tab = visit(tmp_path / "report.html")
    maps = {each.condition: each for each in source_maps(analysis, run.solutions["sloreta"])}
    tab.choose(".prior", "sloreta", pane=0)
    tab.click("#views [value=top]")
    for condition in maps:
        tab.choose("[name=condition]", condition)
        source, values = tab.click_brain(0.4, 0.6), maps[condition].values
        saved = values[source, int(tab.page.input_value("#time"))]
        assert tab.value() == pytest.approx(saved, abs=0.015 * float(np.abs(values).max()))
        assert analysis.lead_field.space.positions[source, 0] < 0
    tab.choose("[name=condition]", "visual_left")
    assert tab.pixels()["hotX"] > 0.5
    tab.choose(".layer", "Point spread", pane=0)
    tab.click_brain(0.3, 0.5)
    assert tab.pixels()["hotX"] < 0.5


def test_a_page_of_maps_and_tables_alone_on_an_own_head(analysis, visit, tmp_path):
    space = replace(analysis.lead_field.space, native=analysis.lead_field.space.mni + 100)
    times, index = np.arange(1000) / 1000, nearest_source(space, [40, -20, 50])
    values = np.outer(np.exp(-np.linalg.norm(space.mni - space.mni[index], axis=1) / 20), np.sin(np.pi * times))
    peak = Peak(index, space.positions[index], values[index], None, True)
    viewer = Viewer(space, analysis.lead_field.cortex)
    viewer.add(Case({"effect": "a"}, times, {"mean": Shown([Layer("Mean", "t", values)], [peak], ["p = 0.01"])}))
    listing = Listing("Clusters", "", ["name", "band", "p"], [{"name": AWKWARD, "band": None, "p": 0.01234}])
    write_page(tmp_path / "a.html", Page(AWKWARD, "", viewer, [listing], [Check("Size", "caution", "Few.")]))
    tab = visit(tmp_path / "a.html")
    assert tab.text("h1") == AWKWARD and tab.text(".listing tbody") == f"{AWKWARD} 0.0123"
    assert (
        tab.text(".sources tbody").startswith("1 500 ms")
        and "p = 0.01" in tab.text(".sources dl")
        and tab.value() == pytest.approx(1, abs=0.01)
    )
    assert "one in 5" in tab.text("#omissions") and "Caution in 1 check" in tab.text("nav")
    assert "scanner RAS 1" in tab.text("#point-place") and not tab.page.is_visible("#scalps")


@given(st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=3), max_size=8), st.integers(0, 4))
def test_a_store_that_is_rewound_forgets_only_the_later_arrays(arrays, kept):
    store = Store()
    specs = [store.array(np.array(each), np.int16) for each in arrays]
    blobs = list(store.blobs)
    store.rewind(kept)
    assert store.blobs == blobs[:kept] and store.size == sum(map(len, blobs[:kept]))
    assert [store.array(np.array(each), np.int16) for each in arrays] == specs
    assert store.blobs == blobs and len(blobs) == len({tuple(each) for each in arrays})
