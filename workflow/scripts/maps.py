from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.maps import maps

run(maps, snakemake)
