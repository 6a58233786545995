from eegloc.pipeline.jobs import run
from eegloc.pipeline.stages.mne_files import covariance_file

run(covariance_file, snakemake)
