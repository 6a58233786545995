from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.mne_files import forward_file

run(forward_file, snakemake)
