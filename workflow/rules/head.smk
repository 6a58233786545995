rule head:
    input:
        lambda w: plan.subject_files(w.head),
    output:
        anatomy=plan.head_file("{head}", "anatomy"),
        geometry=directory(plan.head_file("{head}", "geometry")),
        coupling=plan.head_file("{head}", "coupling"),
    log:
        plan.log("_{head}", "head"),
    threads: 4
    params:
        job=lambda w: plan.head_job(w.head),
    script:
        "../scripts/head.py"


rule skull:
    input:
        geometry=plan.head_file("{head}", "geometry"),
        coupling=plan.head_file("{head}", "coupling"),
    output:
        directory(plan.head_file("{head}", "skull-{ratio}")),
    log:
        plan.log("_{head}", "skull-{ratio}"),
    script:
        "../scripts/skull.py"


rule lead_field:
    input:
        lambda w: plan.head_files(w.recording),
        unpack(lambda w: plan.bem(w.recording, [plan.settings(w.recording).nominal_ratio])),
        recording=plan.stage("{recording}", "recording"),
    output:
        plan.stage("{recording}", "lead_field"),
    log:
        plan.log("{recording}", "lead_field"),
    params:
        job=lambda w: plan.lead_field_job(w.recording),
    script:
        "../scripts/lead_field.py"


rule forward_file:
    input:
        unpack(lambda w: plan.anatomy(w.recording)),
        lead_field=plan.stage("{recording}", "lead_field"),
    output:
        f"{OUTPUT}/{{recording}}/leadfield-fwd.fif",
    log:
        plan.log("{recording}", "forward_file"),
    params:
        given=lambda w: str(plan.settings(w.recording).head.forward or ""),
    script:
        "../scripts/forward_file.py"


rule other_skulls:
    input:
        unpack(lambda w: plan.bem(w.recording, plan.settings(w.recording).skull_ratio)),
        lead_field=plan.stage("{recording}", "lead_field"),
    output:
        plan.stage("{recording}", "skulls"),
    log:
        plan.log("{recording}", "other_skulls"),
    script:
        "../scripts/other_skulls.py"
