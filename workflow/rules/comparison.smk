TARGETS += prior_plan.targets()


rule held_out:
    input:
        unpack(lambda w: prior_plan.inputs(w.recording, w.prior)),
    output:
        prior_plan.score("{recording}", "{prior}", "held_out"),
    log:
        plan.log("{recording}", "{prior}.held_out"),
    params:
        job=lambda w: prior_plan.job(w.recording, w.prior),
    script:
        "../scripts/held_out.py"


rule comparison:
    input:
        unpack(lambda w: prior_plan.scores(w.recording)),
    output:
        f"{OUTPUT}/{{recording}}/comparison.tsv",
    log:
        plan.log("{recording}", "comparison"),
    params:
        job=lambda w: prior_plan.comparison_job(w.recording),
    script:
        "../scripts/comparison.py"


rule model_average:
    input:
        unpack(lambda w: plan.analysis(w.recording)),
        posteriors=lambda w: [
            plan.result(w.recording, name, "posterior.npz") for name in prior_plan.averaged(w.recording)
        ],
    output:
        **{name: plan.result("{recording}", AVERAGE, f"{name}.tsv") for name in TABLES},
        posterior=plan.result("{recording}", AVERAGE, "posterior.npz"),
    log:
        plan.log("{recording}", f"{AVERAGE}.invert"),
    params:
        job=lambda w: prior_plan.average_job(w.recording),
    script:
        "../scripts/model_average.py"
