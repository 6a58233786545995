"""Reports made without the workflow."""

import numpy as np

from eegloc.analysis.problems import Analysis
from eegloc.base import storage
from eegloc.config.priors import make_prior
from eegloc.recordings.settings import RecordingSettings
from eegloc.report.page import write_page
from eegloc.report.recording import Run, recording_page

PIXELS = """canvas => {
  const {width, height} = canvas, copy = new OffscreenCanvas(width, height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const {data} = copy.getImageData(0, 0, width, height);
  const found = {width, height, grey: 0, hot: 0, hotX: 0, outline: 0, sum: 0};
  for (let p = 0; p < width * height; p++) {
    const r = data[4 * p], g = data[4 * p + 1], b = data[4 * p + 2], a = data[4 * p + 3];
    found.sum = (31 * found.sum + r + g) % 1000003;
    if (a && Math.abs(r - b) < 10) found.grey++;
    if (a && b - r > 150) found.outline++;
    if (a && r - b > 40) { found.hot++; found.hotX += p % width; }
  }
  return {...found, hotX: found.hotX / found.hot / width};
}"""


def analysis_of(workspace, recording="sample"):
    folder = workspace.results / recording / "_stages"
    return Analysis(*(storage.load(folder / f"{name}.npz") for name in ("recording", "lead_field", "noise")))


def report_of(analysis, priors, path, **keys):
    """Fits the priors, writes the report and returns the Run."""
    made = {name: make_prior(options) for name, options in priors.items()}
    solutions = {name: analysis.solve(prior, optional=True) for name, prior in made.items()}
    run = Run("test", RecordingSettings.model_validate({"path": "a.fif", **keys}), analysis, made, solutions)
    write_page(path, recording_page(run))
    return run


def nearest_source(space, mni):
    return int(np.linalg.norm(space.mni - mni, axis=1).argmin())
