from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.report import report

run(report, snakemake)
