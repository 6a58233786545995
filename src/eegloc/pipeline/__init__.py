"""The workflow's jobs: what each reads and writes."""
