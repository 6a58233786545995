from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.groups import group

run(group, snakemake)
