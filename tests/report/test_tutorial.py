"""docs/tutorial.md, followed as it is written."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import ROOT

TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
SOURCE = r"visual_(\w+), 70.* MNI152 \((.*)\), >99% likely, centre within (\d+) mm"


def first_sources(printed):
    return {
        side: (np.array(place.split(","), float), int(radius)) for side, place, radius in re.findall(SOURCE, printed)
    }


def test_its_commands_give_what_it_shows(tmp_path):
    folder, printed = tmp_path, ""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, block in re.findall(r"```(sh|yaml)\n(.*?)```", TUTORIAL, re.S):
        if language == "yaml":
            (folder / "config" / "config.yaml").write_text(block, encoding="utf-8")
            continue
        for command in map(shlex.split, block.splitlines()):
            if command[0] == "cd":
                folder = folder / command[1]
                continue
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            printed = done.stdout + done.stderr

    shown, found = first_sources(TUTORIAL), first_sources(printed)
    assert set(shown) == set(found) == {"left", "right"}
    for side, (place, radius) in shown.items():
        assert np.linalg.norm(found[side][0] - place) < radius / 2 and found[side][1] == pytest.approx(radius, rel=0.3)
        assert (found[side][0][0] > 0) == (side == "left")  # each half of the visual field goes to the other side
    paths = re.findall(r"`(results/[^`]+)`", TUTORIAL)
    assert len(paths) > 3 and all((folder / path).exists() for path in paths)
    assert all((ROOT / "docs" / link).exists() for link in re.findall(r"\]\(([^)#]+)", TUTORIAL))
