"""The pictures of docs/tutorial.md and the README, from a folder in which the tutorial has been followed.

python benchmarks/tutorial_pictures.py my_study
"""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def main(study):
    results, folder = study.resolve() / "results" / "sample", IMAGES / "tutorial"
    folder.mkdir(exist_ok=True)
    for name in ("activity", "slices"):
        figure = Image.open(results / "patches" / "maps" / f"visual_left.{name}.png")
        figure.convert("RGB").reduce(2).save(folder / f"{name}.webp", quality=88)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        page.set_viewport_size({"width": 1366, "height": 800})
        page.goto((results / "report.html").as_uri())
        page.wait_for_selector("#viewer[aria-busy=false]", timeout=120_000)
        page.screenshot(path=IMAGES / "report.png")
        Image.open(io.BytesIO(page.locator("#checks").screenshot())).save(folder / "checks.webp", quality=88)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
