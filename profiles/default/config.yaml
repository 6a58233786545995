# Snakemake reads this by itself, as it lies beside the Snakefile. Options on the command line win.
__use_yte__: true
__definitions__: # a config that Snakemake can't open gets a few lines, and no traceback
  - import sys
  - from eegloc.config.start import check_start
  - check_start(sys.argv[1:])
cores: all
keep-going: true # past a recording that fails
rerun-incomplete: true
force-use-threads: true # a rule only hands its job to a worker, and needs no process of its own
rerun-triggers: [mtime] # eegloc keeps its own account of settings, code and files
nolock: true # eegloc holds a lock of its own, which a killed run doesn't leave behind
scheduler: greedy # the default starts a solver process for every decision
scheduler-subsample: 100 # ready jobs weighed per decision, however large the study
quiet: [rules, host, reason]
