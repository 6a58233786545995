"""Reports made without the workflow."""

import numpy as np

from eegloc.config.priors import make_prior
from eegloc.pipeline.stages.inverse import load_analysis
from eegloc.recordings.settings import RecordingSettings
from eegloc.report.page import write_page
from eegloc.report.recording import Run, recording_page


def analysis_of(workspace, recording="sample"):
    folder = workspace.results / recording / "_stages"
    return load_analysis({name: folder / f"{name}.npz" for name in ("recording", "lead_field", "noise")})


def report_of(analysis, priors, path, **keys):
    """Fits the priors, writes the report and returns the Run."""
    made = {name: make_prior(options) for name, options in priors.items()}
    solutions = {name: analysis.solve(prior, optional=True) for name, prior in made.items()}
    run = Run("test", RecordingSettings.model_validate({"path": "a.fif", **keys}), analysis, made, solutions)
    write_page(path, recording_page(run))
    return run


def nearest_source(space, mni):
    return int(np.linalg.norm(space.mni - mni, axis=1).argmin())
