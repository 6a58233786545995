"""What users write, checked before anything runs. Light to import: Snakemake parses it on every call."""
