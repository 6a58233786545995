from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.training import train_for_recording

run(train_for_recording, snakemake)
