"""Fixtures that open a page in a real browser."""

import shutil
from dataclasses import dataclass

import pytest
from report_support import PIXELS

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@dataclass
class Tab:
    page: object

    def settle(self):
        self.page.wait_for_selector("#viewer[aria-busy=false]")

    def pane(self, number=0):
        return self.page.locator(".pane").nth(number)

    def choose(self, selector, value, pane=None):
        (self.page if pane is None else self.pane(pane)).locator(selector).select_option(value)
        self.settle()

    def click(self, selector):
        self.page.locator(selector).first.click()
        self.settle()

    def press(self, selector, key):
        self.page.locator(selector).first.press(key)
        self.settle()

    def click_brain(self, across, down, pane=0):
        canvas = self.pane(pane).locator(".brain canvas")
        box = canvas.bounding_box()
        canvas.click(position={"x": across * box["width"], "y": down * box["height"]})
        self.settle()
        return self.picked

    def pixels(self, pane=0):
        return self.pane(pane).locator(".brain canvas").evaluate(PIXELS)

    def text(self, selector):
        return " ".join(self.page.locator(selector).first.inner_text().split()).replace("−", "-")

    def value(self, pane=0):
        return float(self.text(f".course:nth-child({pane + 1}) .value"))

    @property
    def picked(self):
        return int(self.page.get_attribute("#point", "data-source"))


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a file, offline. The test fails if the console says anything, or the page asks for any other file."""
    context, complaints = browser.new_context(offline=True), []
    context.set_default_timeout(60_000)

    def opened(path, width=1366, height=768):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": height})
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on(
            "request", lambda ask: ask.is_navigation_request() or ask.url[:5] == "data:" or complaints.append(ask.url)
        )
        page.goto(path.as_uri())
        tab = Tab(page)
        if page.locator("#viewer").count():
            tab.settle()
        return tab

    yield opened
    context.close()
    assert not complaints
