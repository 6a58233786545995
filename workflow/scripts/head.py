from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.head import head

run(head, snakemake)
