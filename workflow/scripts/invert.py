from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.inverse import invert

run(invert, snakemake)
