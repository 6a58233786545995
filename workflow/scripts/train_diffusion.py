from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.training import train_diffusion

run(train_diffusion, snakemake)
