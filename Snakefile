import os
import sys

from eegloc.pipeline import lock, scheduling
from eegloc.pipeline.closing import finish
from eegloc.pipeline.group_plan import GROUP_TABLES, GroupPlan
from eegloc.pipeline.plan import TABLES, plan_or_exit, refusals

# `configfile:` would merge the default into the user's own file.
if not workflow.overwrite_configfiles:
    if not os.path.exists("config/config.yaml"):
        sys.exit("There is no config/config.yaml here. `eegloc init .` writes one; or give --configfile.")

    configfile: "config/config.yaml"


plan = plan_or_exit(config, workflow.configfiles)
OUTPUT = plan.output
with refusals():
    group_plan = GroupPlan(plan)


wildcard_constraints:
    recording=r"(?!groups/)[^/_][^/]*",
    prior=r"[^/_][^/]*",
    cohort=r"[^/]+",
    head=r"[^/]+",
    ratio=r"[0-9.]+",


# Each file of rules adds what a whole run should make.
TARGETS = plan.targets()


include: "workflow/rules/recordings.smk"
include: "workflow/rules/head.smk"
include: "workflow/rules/inverse.smk"
include: "workflow/rules/learned.smk"
include: "workflow/rules/comparison.smk"
include: "workflow/rules/groups.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        TARGETS,


onstart:
    lock.hold(OUTPUT)
    scheduling.drop_default_rate_limit(workflow.scheduler)


onsuccess:
    print(finish(plan))


onerror:
    print(finish(plan), file=sys.stderr)
