from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.download import download

run(download, snakemake)
