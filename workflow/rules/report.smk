from eegloc.pipeline import reports

TARGETS += [reports.page_file(plan, recording) for recording in plan.project.recordings]


rule report:
    input:
        unpack(lambda w: reports.report_inputs(plan, w.recording)),
    output:
        page=reports.page_file(plan, "{recording}"),
        card=reports.card_file(plan, "{recording}"),
    log:
        plan.log("{recording}", "report"),
    params:
        job=lambda w: reports.report_job(plan, w.recording),
    script:
        "../scripts/report.py"


rule index:
    # This makes the index a target. It is written again when any run ends, so also after a failure.
    input:
        [target for target in TARGETS if target.endswith("/report.html")],
    output:
        reports.index_file(plan),
    localrule: True
    run:
        finish(plan)


TARGETS += [reports.index_file(plan)]
