TARGETS += group_plan.targets()


rule contribution:
    input:
        unpack(lambda w: group_plan.contribution_inputs(w.recording, w.prior)),
    output:
        group_plan.contribution("{recording}", "{prior}"),
    log:
        plan.log("{recording}", "{prior}.contribution"),
    params:
        job=lambda w: group_plan.contribution_job(w.recording, w.prior),
    script:
        "../scripts/contribution.py"


rule group_tests:
    input:
        lambda w: group_plan.contributions(w.cohort, w.prior),
    output:
        **{name: group_plan.result("{cohort}", "{prior}", f"{name}.tsv") for name in GROUP_TABLES},
        result=group_plan.result("{cohort}", "{prior}", "result.npz"),
    log:
        plan.log("_groups", "{cohort}.{prior}.tests"),
    params:
        job=lambda w: group_plan.group_job(w.cohort, w.prior),
    script:
        "../scripts/group.py"


rule group_maps:
    input:
        group_plan.result("{cohort}", "{prior}", "result.npz"),
    output:
        directory(group_plan.result("{cohort}", "{prior}", "maps")),
    log:
        plan.log("_groups", "{cohort}.{prior}.maps"),
    params:
        job=plan.job(("groups", "export"), []),
    script:
        "../scripts/group_maps.py"


rule group_report:
    input:
        lambda w: [group_plan.result(w.cohort, prior, "result.npz") for prior in group_plan.priors_of(w.cohort)],
    output:
        group_plan.page("{cohort}"),
    log:
        plan.log("_groups", "{cohort}.report"),
    params:
        job=lambda w: group_plan.report_job(w.cohort),
    script:
        "../scripts/group_report.py"
