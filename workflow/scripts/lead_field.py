from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.lead_field import lead_field

run(lead_field, snakemake)
