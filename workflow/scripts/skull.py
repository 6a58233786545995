from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.skull import skull

run(skull, snakemake)
