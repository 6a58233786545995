import pytest

from eegloc.analysis.results import COLUMNS
from eegloc.base.tables import write_table
from eegloc.pipeline.closing import _source_lines

PEAK = {"rank": 1, "x_mni152": 1, "y_mni152": 2, "z_mni152": 3}
SURE = {"above_noise": True, "probability": 1, "radius90_mm": 9}
PATCH = SURE | {"extent_mm": 20, "likely_regions": "hand knob 0.6; b 0.3; c 0.1", "found_in_halves": 0}
NATIVE = {"x_mni152": None, "x_native": -0.2, "y_native": 5, "z_native": 6, "native_space": "surface RAS"}


@pytest.mark.parametrize(
    ("fit", "source", "value", "said"),
    [
        ({}, None, 1, "no source above the noise"),
        ({"cautions": "Eyes; Other"}, None, 1, "no source above the noise\n      Cautions in the report: Eyes; Other"),
        ({"declined": "it is odd"}, None, None, "n/a, as it is odd"),
        ({"caveat": "a poor fit"}, None, 0, "there is a response, but only a poor fit"),
        ({}, {"above_noise": True, "caveat": "a poor fit"}, 1, "MNI152 (1, 2, 3) [a poor fit]"),
        (None, {"above_noise": True, "strength": -0.3}, 1, "MNI152 (1, 2, 3), a fall"),
        ({}, SURE, 1, "MNI152 (1, 2, 3), >99% likely, centre within 9 mm"),
        ({}, SURE | NATIVE, 1, "surface RAS (0, 5, 6), >99% likely"),
        (
            {},
            PATCH,
            1,
            "hand knob (60%) or b (30%), MNI152 (1, 2, 3), >99% likely, centre within 9 mm, "
            "extent 20 mm, found in neither",
        ),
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
