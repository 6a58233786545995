from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.lead_field import other_skulls

run(other_skulls, snakemake)
