"""One module per topic, so that a job imports only what it runs. `job` is a script's `snakemake` object."""
