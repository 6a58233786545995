from eegloc.pipeline.jobs import run

run(snakemake.params.task, snakemake.log[0])
