"""The viewer on one small page that is made by hand, in Chromium and in Firefox."""

import shutil
import socket

import numpy as np
import pytest
from PIL import Image
from report_support import PIXELS

from eegloc.analysis.peaks import Peak
from eegloc.head.template import template_anatomy
from eegloc.model.checks import Check
from eegloc.report.page import Page, write_page
from eegloc.report.viewer import Case, Layer, Shown, Viewer

pytest_plugins = ["browsing"]

TIMES = np.linspace(0.07, 0.13, 10)
NOTE = "the difference wave, semantic_violation_in_noise minus semantic_control_in_noise"
REGIONS = [("caudalanteriorcingulate-lh", 0.62), ("rostralanteriorcingulate-lh", 0.3), ("unlikely-lh", 0.001)]
CAPTION = """async () => {
  const {captionOf} = await import("report/snapshot.js");
  const {cases} = JSON.parse(document.getElementById("data").textContent), [map] = cases[1].maps;
  const warning = document.querySelector(".note strong").textContent;
  return JSON.stringify(captionOf({map, layer: map.layers[0], warning, pins: []}, {shown: cases[1], frame: 0}));
}"""


@pytest.fixture(scope="module")
def anatomy():
    return template_anatomy()


@pytest.fixture(scope="module")
def page(tmp_path_factory, anatomy):
    space, bump = anatomy.space, np.sin(np.linspace(0, np.pi, 11))[:10]
    index = int(np.linalg.norm(space.mni - [-30, 58, 5], axis=1).argmin())
    apart = np.linalg.norm(space.mni - space.mni[index], axis=1)
    values = np.outer(0.058 * np.exp(-apart / 8), bump)
    sure = {"probability": 1, "radius90": 0.022, "extent": 0.009, "regions": REGIONS, "found_in_halves": 1}
    peak = Peak(index, space.positions[index], -36 * bump, np.ones(10), True, is_whole=True, **sure)
    clusters = Layer("Clusters", "t", values * (apart < 40)[:, None] * (np.arange(10) > 4), role="masked")
    viewer = Viewer(space, anatomy.cortex)
    viewer.add(Case({"condition": "one"}, TIMES, {"patches": Shown([Layer("Currents", "nAm", values)], [peak])}, NOTE))
    viewer.add(Case({"condition": "none"}, TIMES, {"mean": Shown([clusters], empty="Nothing is significant.")}))
    path = tmp_path_factory.mktemp("viewer") / "report.html"
    write_page(path, Page("p01", "", viewer, checks=[Check("Trials", "caution", "Few.")]))
    return path


def test_a_source_has_its_own_values_and_a_vertex_is_called_one(visit, page):
    tab = visit(page)
    assert tab.text(".sources tbody tr") == (
        "1 103 ms caudalanteriorcingulate-lh 62% rostralanteriorcingulate-lh 30% "
        "Exists >99% likely found in only one half of the trials "
        f"Centre {tab.text('#point-place').removeprefix('Centre at MNI152 ').removesuffix(' mm')} "
        "within 22 mm, 9 times in 10 Size extent 9 mm (RMS)"
    )
    assert tab.text(".course p") == "patches, source 1 -36 nAm at 103 ms"
    labels = [label.replace("−", "-") for label in tab.page.locator(".course svg text").all_text_contents()]
    assert {"0", "80", "100", "120"} <= set(labels) and any(label[0] == "-" and int(label) < -36 for label in labels)
    tab.click_brain(0.3, 0.3)
    assert "this vertex" in tab.text(".course p") and 0 <= tab.value() < 0.058
    assert [text.split()[0] for text in tab.page.locator("#planes b").all_inner_texts()] == ["Source", "Selected"]


def test_slices_show_a_left_frontal_source_at_the_left_and_front(visit, page):
    tab = visit(page)
    canvases = tab.page.locator("#planes canvas")
    sagittal, coronal, axial = (canvases.nth(number).evaluate(PIXELS) for number in range(3))
    assert sagittal["hotX"] > 0.8 and coronal["hotX"] < 0.4 and axial["hotX"] < 0.4
    assert axial["outline"] > 500 and axial["grey"] > 10_000


def test_clusters_open_whole_and_nothing_else_is_coloured(visit, page):
    tab = visit(page)
    thresholded = tab.pixels()["hot"]
    tab.choose("[name=condition]", "none")
    whole = tab.pixels()
    assert tab.text(".cut") == "0" and whole["grey"] > 5 * whole["hot"] > 0
    assert whole["grey"] + 3 * thresholded < (tab.press("#time", "Home") or tab.pixels())["grey"]
    assert tab.pixels()["hot"] == 0
    tab.click_brain(0.3, 0.3)
    assert tab.text(".course p") == "mean, this vertex Outside the clusters at 70 ms"  # and not a t of 0


def test_it_opens_on_a_contrast_that_found_nothing_and_an_error_takes_the_brain_away(visit, anatomy, tmp_path):
    space = anatomy.space
    viewer, flat = Viewer(space, anatomy.cortex), np.ones(len(space))
    layers = [Layer("Currents", "nAm", np.outer(flat, TIMES)), Layer("Posterior SD", "nAm", flat, role="spread")]
    found = Shown(layers, [Peak(0, space.positions[0], np.ones(10), np.ones(10), True)])
    viewer.add(Case({"condition": "difference"}, TIMES, {"smooth": Shown(layers)}, is_contrast=True))
    viewer.add(Case({"condition": "response"}, TIMES, {"smooth": found}))
    write_page(tmp_path / "report.html", Page("p01", "", viewer))
    tab = visit(tmp_path / "report.html")
    assert tab.page.input_value("[name=condition]") == "difference" and "No source" in tab.text(".note")

    tab.click_brain(0.3, 0.3)
    assert tab.page.is_visible(".course .chart")
    tab.page.click("#play")
    tab.choose(".layer", "Posterior SD", 0)
    assert tab.text("#play") == "Play" and tab.text(".course p").endswith(" nAm, posterior SD")
    assert not tab.page.is_visible(".course .chart")  # the estimate's curve doesn't pass through that value

    tab.page.evaluate("() => { console.error = () => {}; CanvasRenderingContext2D.prototype.putImageData = null; }")
    tab.page.select_option("[name=condition]", "response")
    assert "can't be drawn" in tab.text(".notice:not(noscript *)") and not tab.page.locator("canvas").count()


def test_a_saved_picture_says_what_the_page_says(visit, page):
    tab = visit(page)
    tab.choose("[name=condition]", "none")
    caption = tab.page.evaluate(CAPTION)
    for words in ("p01, none, mean, Clusters at 70 ms", "Nothing is significant.", "Caution in 1 check", "Green ring"):
        assert words in caption
    with tab.page.expect_download() as download:
        tab.page.click(".save")
    top = np.array(Image.open(download.value.path()).convert("RGB"))[:100]
    assert (top == [255, 212, 121]).all(axis=2).sum() > 50  # the warning's colour


def test_a_reload_keeps_the_view_and_another_condition_shows_both_sides(visit, page):
    tab = visit(page)
    tab.choose("[name=condition]", "none")
    tab.choose("#hemisphere", "right")
    tab.press(".brain canvas", "ArrowLeft")
    tab.press("#time", "End")
    before = tab.pixels()
    tab.page.reload()
    tab.settle()
    assert tab.pixels() == before and tab.text("#now") == "130 ms"
    tab.choose("[name=condition]", "one")
    assert tab.page.input_value("#hemisphere") == "both" and tab.pixels()["hot"] > 100


def test_on_a_phone_nothing_is_cut_off_and_a_pinch_zooms(visit, page):
    tab = visit(page, 360, 740)
    overflowing = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth + 1).length"
    assert tab.page.locator("html, #case-note, #tables, .note").evaluate_all(overflowing) == 0
    assert tab.page.locator(".regions span").first.bounding_box()["height"] < 20
    brain, play = (tab.page.locator(selector).first.bounding_box() for selector in (".brain", "#play"))
    assert play["y"] + play["height"] - brain["y"] < 500 and not tab.page.is_visible("#home")

    touch, before = tab.page.context.new_cdp_session(tab.page), tab.pixels()
    x, y = brain["x"] + brain["width"] / 4, brain["y"] + brain["height"] / 4
    for kind, reach in (("touchStart", 10), ("touchMove", 20), ("touchMove", 40)):
        points = [{"x": x + side * reach, "y": y} for side in (-1, 1)]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    tab.settle()
    assert tab.pixels()["grey"] > 0.9 * before["width"] * before["height"] > before["grey"]


def test_on_a_phone_on_its_side_the_brain_and_play_share_a_screen(visit, page):
    tab = visit(page, 844, 390)
    brain, play = (tab.page.locator(each).first.bounding_box() for each in (".brain canvas", "#play"))
    assert play["y"] + play["height"] - brain["y"] <= 390


def test_a_pin_stays_on_the_canvas(visit, page):
    spots = [{"x": x, "y": y} for x in (0, 5, 150, 290, 300) for y in (0, 5, 100, 200)]
    heads = visit(page).page.evaluate(
        """async spots => {
          const {pinHead} = await import("report/marks.js");
          return spots.map(spot => pinHead(spot, {width: 300, height: 200}, 1));
        }""",
        spots,
    )
    assert (np.array(heads) >= 8).all() and (np.array(heads) <= [292, 192]).all()


def test_firefox_draws_it_and_keeps_the_view(page, tmp_path):
    """Playwright drives only its own build of Firefox, so this uses Mozilla's driver."""
    if (firefox := shutil.which("firefox") or shutil.which("firefox-esr")) is None:
        pytest.skip("there is no firefox on PATH")
    marionette = pytest.importorskip("marionette_driver")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    browser = marionette.marionette.Marionette(
        bin=firefox, app="fxdesktop", port=port, headless=True, gecko_log=str(tmp_path / "log"), workspace=str(tmp_path)
    )

    def find(selector):
        return browser.find_element("css selector", selector)

    def pixels(selector=".brain canvas"):
        find("#viewer[aria-busy=false]")
        return browser.execute_script(f"return ({PIXELS})(arguments[0])", [find(selector)], sandbox=None)

    try:
        browser.start_session({"timeouts": {"implicit": 60_000}})
        browser.navigate(page.as_uri())
        brain = pixels()
        assert brain["hot"] > 100 and brain["outline"] > 100 and brain["hotX"] < 0.5
        assert pixels("#planes canvas")["hotX"] > 0.8 and find(".course .value").text == "−36"
        find("#views [value=front]").click()
        front = pixels()
        browser.refresh()
        assert pixels() == front and front["hotX"] > 0.5
    finally:
        browser.cleanup()
