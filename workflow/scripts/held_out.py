from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.comparison import predict

run(predict, snakemake)
