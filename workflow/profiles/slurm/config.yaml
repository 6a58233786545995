# snakemake --workflow-profile workflow/profiles/slurm. docs/cluster.md has the measurements behind these limits.
executor: slurm
jobs: 100
cores: 4 # the most that one submitted job asks for
keep-going: true
rerun-incomplete: true
nolock: true # eegloc holds a lock of its own
scheduler: greedy
quiet: [host, reason] # not `rules`, which would hide that SLURM ended a job
latency-wait: 30 # s for a shared disk to show a finished job's files
retries: 1 # with twice the memory and time
slurm-status-command: squeue # sacct needs an accounting database
slurm-init-seconds-before-status-checks: 10

# Most jobs take seconds, so those that follow each other are submitted as one.
groups:
  head: head
  skull: head
  recording: prepare
  noise: prepare
  lead_field: prepare
  other_skulls: prepare
  invert: fit
  maps: fit
  contribution: fit
  group_tests: study
  group_maps: study

set-threads:
  head: 4

# MB and minutes. Add slurm_account and slurm_partition here if your cluster needs them.
default-resources:
  mem_mb: 2000 * attempt
  runtime: 15 * attempt

set-resources:
  head: { mem_mb: 2000 * attempt, runtime: 10 * attempt }
