from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.recording import recording

run(recording, snakemake)
