from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.maps import signals

run(signals, snakemake)
