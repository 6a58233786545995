from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.groups import contribution

run(contribution, snakemake)
