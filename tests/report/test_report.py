"""The default run's report, driven in Chromium."""

import mne
import numpy as np
import pytest
from report_support import analysis_of
from support import place

from eegloc.analysis.places import standard_frame
from eegloc.base import storage
from eegloc.pipeline.fits import unpacked

pytest_plugins = ["browsing"]


@pytest.fixture
def report(default_run):
    return default_run.results / "sample" / "report.html"


def test_it_is_small_whole_and_announced(default_run, report):
    assert report.stat().st_size < 15e6
    assert 'id="omissions"' not in report.read_text(encoding="utf-8")
    assert str(report.resolve()) in (default_run.folder / "printed.txt").read_text(encoding="utf-8")


def test_the_brain_is_drawn_and_follows_time(visit, report):
    tab = visit(report)
    tab.choose(".prior", "sloreta", pane=1)
    tab.choose("[name=condition]", "visual_left")
    before, traces = tab.pixels(1), tab.page.inner_html("#traces")
    scalp = tab.page.locator("#scalps canvas").first.evaluate("canvas => canvas.toDataURL()")
    assert before["grey"] > 0.25 * before["width"] * before["height"] and before["hot"] > 500
    tab.press("#time", "Home")
    assert tab.text("#now") == "73 ms" and tab.pixels(1)["sum"] != before["sum"]
    assert tab.page.inner_html("#traces") != traces
    assert tab.page.locator("#scalps canvas").first.evaluate("canvas => canvas.toDataURL()") != scalp
    tab.page.click("#play")
    tab.page.wait_for_selector("#now:not(:text-is('73 ms'))")
    tab.click("#play")
    tab.pane(1).locator(".threshold").fill("20")
    tab.settle()
    low = tab.pixels(1)["hot"]
    tab.pane(1).locator(".threshold").fill("90")
    tab.settle()
    assert tab.pixels(1)["hot"] < low / 2


def test_a_clicked_vertex_shows_the_saved_estimate(visit, report, default_run):
    tab, space = visit(report), analysis_of(default_run).lead_field.space
    tab.choose("[name=condition]", "visual_right")
    tab.choose("[name=window]", "whole")
    tab.page.fill("#time", "11")
    for prior, per_si_unit in (("minimum_norm", 1e9), ("sloreta", 1)):
        stc = mne.read_source_estimate(report.parent / prior / "maps" / "visual_right+whole")
        tab.choose(".prior", prior, pane=1)
        assert tab.text("#now") == f"{1000 * stc.times[11]:.0f} ms"
        for across, down, side in ((0.3, 0.3, 0), (0.7, 0.33, 1), (0.13, 0.7, 0)):
            source = tab.click_brain(across, down, pane=1)
            assert space.part[source] == side
            course = per_si_unit * stc.data[source]
            assert tab.value(1) == pytest.approx(course[11], abs=0.03 * float(course.max()))
            shown = [
                float(each) for each in tab.text("#point-place").removeprefix("MNI152").removesuffix("mm").split(",")
            ]
            assert np.abs(shown - standard_frame(space).places[source]).max() <= 0.55
            assert tab.text("#point-name") == [*space.region_names, "Selected vertex"][space.region[source]]


def test_the_table_is_sources_tsv_and_a_row_goes_to_its_source(visit, report, default_run):
    tab, space = visit(report), analysis_of(default_run).lead_field.space
    tab.choose("[name=condition]", "visual_left")
    tab.choose("[name=window]", "whole")
    rows = [
        row
        for row in default_run.table("sample/patches/sources.tsv")
        if (row["condition"], row["window"], row["above_noise"]) == ("visual_left", "whole", "true")
    ]
    assert tab.page.locator(".sources").first.locator("tbody tr").count() == len(rows) > 0
    tab.click("#views [value=front]")
    for number, row in enumerate(rows, 1):
        selector = f".sources tbody tr:nth-child({number})"
        assert row["region"] in tab.text(selector)
        assert int(tab.text(selector).split("within")[1].split()[0]) == pytest.approx(
            float(row["radius90_mm"]), abs=0.6
        )
        tab.click(selector)
        assert int(tab.text("#now").split()[0]) == pytest.approx(1000 * float(row["time"]), abs=0.6)
        assert np.linalg.norm(space.mni[tab.picked] - place(row)) < 10
    assert tab.page.get_attribute("#views [value=front]", "aria-pressed") == "false"  # it turned to a hidden source


def test_uncertainty_is_drawn(visit, report, default_run):
    tab = visit(report)
    tab.choose("[name=condition]", "visual_left")
    tab.choose("[name=window]", "early")
    tab.choose(".prior", "smooth", pane=1)
    assert tab.pixels(0)["outline"] > 100 > tab.pixels(1)["outline"]
    counts = [row for row in default_run.table("sample/patches/counts.tsv") if row["condition"] == "visual_left"]
    one = next(float(row["probability"]) for row in counts if (row["window"], row["n_sources"]) == ("early", "1"))
    assert int(tab.text(".counts div:nth-of-type(2)").split("%")[0].strip("<>")) == pytest.approx(100 * one, abs=1)
    tab.choose(".layer", "Posterior SD", pane=1)
    sd = mne.read_source_estimate(report.parent / "smooth" / "maps" / "visual_left+early.sd")
    assert tab.value(1) == pytest.approx(1e9 * sd.data[tab.picked, 0], rel=0.02)
    for pane in (0, 1):
        tab.choose(".layer", "Posterior draws", pane=pane)
        first = tab.pixels(pane)
        tab.pane(pane).locator(".next").click()
        tab.settle()
        assert first["hot"] > 50 and tab.pixels(pane)["sum"] != first["sum"]


@pytest.mark.parametrize(("prior", "window"), [("sloreta", 1), ("smooth", 0)])
def test_point_spread_is_a_column_of_the_resolution_matrix(visit, report, default_run, prior, window):
    tab, analysis, source = visit(report), analysis_of(default_run), 5000
    estimate = unpacked(analysis, storage.load(report.parent / prior / "posterior.npz")).estimates[window]["auditory"]
    exact = np.linalg.norm(estimate.spatial @ analysis.problems[window].lead_field[:, source, 0], axis=1)
    exact *= 1 if estimate.scale is None else estimate.scale
    shown = tab.page.evaluate(
        """async ([prior, window, picked]) => {
          const {layersOf, valuesOf} = await import("report/layers.js");
          const {cases} = JSON.parse(document.getElementById("data").textContent);
          const map = cases.find(each => each.key.window === window).maps.find(each => each.prior === prior);
          return [...await valuesOf(map, layersOf(map).at(-1), {picked})];
        }""",
        [prior, analysis.problems[window].window, source],
    )
    errors = np.array(shown) - exact / exact.max()
    assert np.abs(errors).max() < 0.08 and errors.std() < 0.01
    tab.choose(".prior", prior, pane=1)
    tab.choose(".layer", "Point spread", pane=1)
    tab.click_brain(0.3, 0.3, pane=1)
    left = tab.pixels(1)["hotX"]
    tab.click_brain(0.7, 0.3, pane=1)
    assert left < 0.5 < tab.pixels(1)["hotX"]


def test_dragging_turns_both_panes_and_selects_nothing(visit, report):
    tab = visit(report)
    picked, before, box = tab.picked, tab.pixels(1), tab.page.locator(".brain canvas").first.bounding_box()
    tab.page.mouse.move(box["x"] + 0.7 * box["width"], box["y"] + 0.3 * box["height"])
    tab.page.mouse.down()
    tab.page.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + 0.4 * box["height"], steps=3)
    tab.page.mouse.up()
    tab.settle()
    after = tab.pixels(1)
    assert after["sum"] != before["sum"] and after["width"] == before["width"]
    assert tab.picked == picked and tab.page.input_value("#hemisphere") == "right"


def test_it_works_by_keyboard_and_the_panes_share_a_camera(visit, report):
    tab, reached = visit(report), set()
    for _ in range(40):
        tab.page.keyboard.press("Tab")
        reached.add(tab.page.evaluate("(e => e.id || e.className || e.name || e.tagName)(document.activeElement)"))
    assert reached >= {"condition", "hemisphere", "prior", "layer", "CANVAS", "threshold", "play", "time", "BUTTON"}
    tab.press("[name=condition]", "End")
    assert tab.text("#case-note") == "6 trials"
    tab.choose(".prior", "sloreta", pane=0)
    tab.choose(".prior", "sloreta", pane=1)
    seen = {tab.pixels(1)["sum"]}
    for key in ("ArrowLeft", "ArrowDown", "+"):
        tab.press(".brain canvas", key)
        assert tab.pixels(0) == tab.pixels(1)
        seen.add(tab.pixels(1)["sum"])
    tab.press("#surface", "ArrowDown")
    assert len(seen | {tab.pixels(1)["sum"]}) == 5
    tab.press(".sources tbody tr:last-child button", "Enter")
    at_row = tab.value()
    tab.press(".brain canvas", "Enter")
    assert tab.value() >= at_row > 0


@pytest.mark.parametrize(("width", "height"), [(1366, 700), (1024, 768), (768, 1024)])
def test_it_fits_laptops_and_tablets(visit, report, width, height):
    tab = visit(report, width, height)
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= width
    for selector in (".brain canvas", ".sources tbody tr"):
        box = tab.page.locator(selector).first.bounding_box()
        assert box["width"] > 300 and box["y"] + box["height"] <= height


def test_checks_comparison_and_methods_say_what_ran(visit, report, default_run):
    tab = visit(report)
    checks = tab.text("#checks")
    for name in ("Electrodes on the scalp", "EEG 053", "Trials", "Whitened baseline", "Regularisation", "Convergence"):
        assert name in checks
    assert tab.page.locator("#checks svg").count() == tab.page.locator("#checks .chart").count() >= 7
    tab.choose("[name=condition]", "visual_right")
    tab.choose("[name=window]", "whole")
    rows = default_run.table("sample/comparison.tsv")
    expected = [row for row in rows if (row["condition"], row["window"]) == ("visual_right", "whole")]
    shown = tab.page.locator(".listing tbody tr:visible td:last-child").all_inner_texts()
    assert [float(each) for each in shown] == pytest.approx([float(r["heldout_error"]) for r in expected], rel=0.01)
    assert "need not localise best" in tab.text(".listing")
    methods = tab.text("#methods")
    for words in ("0.1 to 40 Hz", "EEG 053", "15 for auditory", "Pascual-Marqui 2002", f"MNE-Python {mne.__version__}"):
        assert words in methods
    assert "sample_audvis" not in report.read_text(encoding="utf-8")  # file names can hold a participant's name
