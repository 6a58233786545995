import pytest

from eegloc.analysis.results import COLUMNS
from eegloc.base.tables import write_table
from eegloc.pipeline.closing import _source_lines

PEAK = {"rank": 1, "x": 1, "y": 2, "z": 3}


@pytest.mark.parametrize(
    ("fit", "source", "value", "said"),
    [
        ({}, None, 1, "no source above the noise"),
        ({"declined": "it is odd"}, None, None, "n/a, as it is odd"),
        ({"caveat": "a poor fit"}, None, 0, "there is a response, but only a poor fit"),
        ({}, {"above_noise": True, "caveat": "a poor fit"}, 1, "(1, 2, 3) [a poor fit]"),
        ({}, {"above_noise": True, "probability": 1, "radius90_mm": 9}, 1, "(1, 2, 3) within 9 mm, >99% likely"),
        (None, {"above_noise": False}, 1, "no increase above the noise"),
        (None, {"above_noise": None}, 1, "n/a, as there is too little data"),
        (None, None, None, "n/a, as one of its conditions"),
    ],
)
def test_no_answer_is_never_worded_as_no_source(tmp_path, fit, source, value, said):
    for name, row in {"fit": fit, "sources": source and PEAK | source, "regions": {"value": value}}.items():
        rows = [] if row is None else [{"condition": "a", **row}]
        write_table(tmp_path / f"{name}.tsv", list(dict.fromkeys([*COLUMNS[name], *(row or {})])), rows)
    (line,) = _source_lines(tmp_path)
    assert line.startswith(f"    a: {said}")
