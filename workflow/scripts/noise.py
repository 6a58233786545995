from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.recording import noise

run(noise, snakemake)
