"""What each stage takes and writes. Snakemake's rules and the Python API are both made from this.

A function here has the name of a function in pipeline/stages/, and returns its arguments.
"""

from eegloc.pipeline.wiring import groups, priors, recordings, reports, rhythms

__all__ = ["groups", "priors", "recordings", "reports", "rhythms"]
