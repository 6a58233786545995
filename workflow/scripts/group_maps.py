from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.groups import group_maps

run(group_maps, snakemake)
