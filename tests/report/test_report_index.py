"""The index and the closing message, when some recordings fail."""

import shutil

import mne
from support import SAMPLE, SAMPLE_KEYS, Workspace, coarse_forward

from eegloc.report.index import Card, Entry, write_index

pytest_plugins = ["browsing"]

NAME = "<b>a/b</b>"


def listed(tab):
    return [" ".join(text.split()) for text in tab.page.locator(".entry").all_text_contents()]


def test_failures_come_first_and_stale_results_are_not_shown(default_run, visit, tmp_path):
    workspace, index = Workspace(tmp_path), tmp_path / "results" / "index.html"
    forward = mne.read_forward_solution(default_run.results / "sample" / "leadfield-fwd.fif")
    mne.write_forward_solution(tmp_path / "a-fwd.fif", coarse_forward(forward, 162))
    shutil.copy(SAMPLE, tmp_path / "a_raw.fif")
    (tmp_path / "b_raw.fif").write_text("not a recording")
    workspace.configure(
        defaults=SAMPLE_KEYS | {"events": {NAME: 3}, "head": {"forward": "a-fwd.fif"}},
        recordings={"fine one": {"path": "a_raw.fif"}, "broken": {"path": "b_raw.fif"}},
        priors=["sloreta"],
    )
    printed = workspace.run("--cores", 1, succeeds=False)
    assert "The recording broken failed" in printed and str(index.resolve()) in printed
    maps = workspace.results / "fine one" / "sloreta" / "maps"
    assert {path.name for path in maps.glob("*.png")} == {"%3Cb%3Ea%2Fb%3C%2Fb%3E.png"}
    tab = visit(index)
    broken, fine = listed(tab)
    assert broken.startswith("broken Failed") and "b_raw.fif" not in broken and "b_raw.fif" in printed
    assert NAME in fine and not tab.page.locator("b").count()
    assert tab.page.locator(".entry img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 300
    tab.page.click("text=fine one")
    tab.settle()
    assert tab.page.is_visible("#home")
    assert tab.page.input_value("[name=condition]") == NAME

    # Though an index exists, asking for it tries the missing report again.
    assert "broken" in workspace.run("results/index.html", "--dry-run", "--quiet", "host")

    shutil.copy(tmp_path / "b_raw.fif", tmp_path / "a_raw.fif")
    workspace.run("--cores", 1, succeeds=False)
    assert not (workspace.results / "fine one" / "report.html").exists()
    tab = visit(index)
    assert all("Failed" in text for text in listed(tab))
    assert not tab.page.locator(".entry a, .entry img").count()


def test_a_thousand_recordings_are_listed_worst_first(visit, tmp_path):
    def card(*verdicts):
        return Card([{"name": "Trials", "verdict": verdict, "detail": "Why."} for verdict in verdicts], "data:,", "")

    entries = [Entry(f"s{i}", card("good")) for i in range(995)]
    entries += [Entry("e", card("caution")), Entry("d", card("caution", "caution")), Entry("c", card("good", "bad"))]
    entries += [Entry("b", None), Entry("a", None, ["<i>No file.</i>"])]
    write_index(tmp_path / "index.html", entries, ["all #1"], {"patients": ["a"], "ageing": []}, ["S07"])
    tab = visit(tmp_path / "index.html", 768, 1024)
    texts = listed(tab)
    assert len(texts) == 1000 and [text.split()[0] for text in texts[:6]] == [*"abcde", "s0"]
    assert "No file" not in texts[0] and "_logs/" in texts[0] and "Not finished" in texts[1]
    assert all(words in tab.text(".groups") for words in ("because a failed", "ageing was not made", "config: S07"))
    assert tab.page.get_attribute(".groups a", "href") == "groups/all%20%231/report.html?from=index"
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 768
