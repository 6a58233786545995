from eegloc.pipeline.prior_plan import AVERAGE, PriorPlan

prior_plan = PriorPlan(plan)
with refusals():
    prior_plan.check()


rule invert:
    input:
        unpack(lambda w: prior_plan.inputs(w.recording, w.prior)),
    output:
        **{name: plan.result("{recording}", "{prior}", f"{name}.tsv") for name in TABLES},
        posterior=plan.result("{recording}", "{prior}", "posterior.npz"),
        evidence=prior_plan.score("{recording}", "{prior}", "evidence"),
    log:
        plan.log("{recording}", "{prior}.invert"),
    wildcard_constraints:
        prior=f"(?!{AVERAGE}/)[^/_][^/]*",
    params:
        job=lambda w: prior_plan.job(w.recording, w.prior),
    script:
        "../scripts/invert.py"


rule maps:
    input:
        unpack(lambda w: plan.analysis(w.recording)),
        posterior=plan.result("{recording}", "{prior}", "posterior.npz"),
    output:
        directory(plan.result("{recording}", "{prior}", "maps")),
    log:
        plan.log("{recording}", "{prior}.maps"),
    params:
        job=lambda w: plan.maps_job(w.recording),
    script:
        "../scripts/maps.py"


rule signals:
    input:
        lambda w: plan.data_files(w.recording),
        unpack(lambda w: prior_plan.inputs(w.recording, w.prior)),
    output:
        directory(plan.result("{recording}", "{prior}", "signals")),
    log:
        plan.log("{recording}", "{prior}.signals"),
    params:
        job=lambda w: plan.signals_job(w.recording, w.prior),
    script:
        "../scripts/signals.py"
