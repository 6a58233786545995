from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.group_figures import group_report

run(group_report, snakemake)
