from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.comparison import compare

run(compare, snakemake)
