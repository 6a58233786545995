from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.comparison import average

run(average, snakemake)
