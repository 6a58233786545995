from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.group_figures import group_maps

run(group_maps, snakemake)
