# snakemake --workflow-profile workflow/profiles/slurm. docs/cluster.md has the measurements behind these limits.
executor: slurm
jobs: 100
cores: 4 # the most that one submitted job asks for
keep-going: true
rerun-incomplete: true
force-use-threads: true # a rule only hands its job to a worker, and needs no process of its own
rerun-triggers: [mtime] # eegloc keeps its own account of settings, code and files
nolock: true # eegloc holds a lock of its own
scheduler: greedy
scheduler-subsample: 100 # ready jobs weighed per decision, however large the study
quiet: [host, reason] # not `rules`, which would hide that SLURM ended a job
latency-wait: 30 # s for a shared disk to show a finished job's files
retries: 1 # with twice the memory and time
slurm-status-command: squeue # sacct needs an accounting database
slurm-init-seconds-before-status-checks: 10

# Most jobs take seconds, so those that follow each other are submitted as one.
groups:
  recording: prepare
  noise: prepare
  lead_field: prepare
  forward_file: prepare
  covariance_file: prepare
  invert: fit
  maps: fit
  contribution: fit
  held_out: report
  comparison: report
  model_average: report
  report: report
  group_tests: study
  group_maps: study

set-threads:
  head: 4 # the other rules gain little from more than one

# MB and minutes. Add slurm_account and slurm_partition here if your cluster needs them.
default-resources:
  mem_mb: 1500 * attempt
  runtime: 10 * attempt

# These grow with a recording's length, channels or conditions, or with the number of subjects.
set-resources:
  head: { mem_mb: 5000 * attempt, runtime: 20 * attempt }
  recording: { mem_mb: 4000 * attempt, runtime: 20 * attempt }
  noise: { mem_mb: 3000 * attempt }
  lead_field: { mem_mb: 4000 * attempt }
  invert: { mem_mb: 3000 * attempt, runtime: 60 * attempt }
  held_out: { mem_mb: 3000 * attempt, runtime: 60 * attempt }
  train_for_recording: { mem_mb: 3000 * attempt, runtime: 30 * attempt }
  train_diffusion: { mem_mb: 2000 * attempt, runtime: 30 * attempt }
  contribution: { mem_mb: 3000 * attempt }
  signals: { mem_mb: 4000 * attempt, runtime: 20 * attempt }
  time_frequency: { mem_mb: 4000 * attempt, runtime: 20 * attempt }
  connectivity: { mem_mb: 4000 * attempt, runtime: 20 * attempt }
  group_tests:
    mem_mb: (1500 + 2 * input.size_mb) * attempt
    runtime: (20 + input.size_mb / 50) * attempt
