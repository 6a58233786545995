import os
import sys

from eegloc.pipeline import scheduling
from eegloc.pipeline.rules import NOW, Rules, check_configs

# `configfile:` would merge the default into the user's own file.
if not workflow.overwrite_configfiles:
    if not os.path.exists("config/config.yaml"):
        sys.exit("There is no config/config.yaml here. `eegloc init .` writes one; or give --configfile.")
    check_configs(["config/config.yaml"])

    configfile: "config/config.yaml"


eegloc = Rules(config, workflow.configfiles, workflow.is_main_process)


wildcard_constraints:
    recording=r"(?!groups/)[^/_][^/]*",
    prior=r"[^/_][^/]*",
    cohort=r"[^/]+",
    head=r"[^/]+",


def inputs_of(stage):
    def inputs(wildcards):
        job = eegloc.job(stage, wildcards)
        return [*eegloc.inputs(job), NOW if eegloc.is_outdated(job) else ancient(NOW)]

    return inputs


# A rule for each stage in src/eegloc/pipeline/wiring/.
for stage in eegloc.stages:

    rule:
        name:
            stage.name
        input:
            inputs_of(stage),
        output:
            [directory(eegloc.path(file)) if file.endswith("/") else eegloc.path(file) for file in stage.files.values()],
        log:
            eegloc.path(f"_logs/{stage.log}.log"),
        wildcard_constraints:
            **stage.constraints,
        localrule: stage.local
        threads: stage.threads
        run:
            eegloc.run(rule, wildcards, log[0], threads)


rule all:
    default_target: True
    input:
        eegloc.targets(),


onstart:
    eegloc.start(workflow.dag.needrun_jobs(), logger)
    scheduling.drop_default_rate_limit(workflow.scheduler)


onsuccess:
    sys.stdout.reconfigure(errors="backslashreplace")  # on Windows, output to a file isn't UTF-8
    print(eegloc.finish())


onerror:
    print(eegloc.finish(), file=sys.stderr)
