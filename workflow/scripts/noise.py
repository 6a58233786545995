from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.noise import noise

run(noise, snakemake)
