from eegloc.pipeline.learned_plan import MODELS

learned_plan = prior_plan.learned


rule train_for_recording:
    input:
        unpack(lambda w: plan.analysis(w.recording) | plan.skulls(w.recording, w.prior)),
    output:
        learned_plan.own_file("{recording}", "{prior}"),
    log:
        plan.log("{recording}", "{prior}.train"),
    params:
        job=lambda w: learned_plan.own_job(w.recording, w.prior),
    script:
        "../scripts/train_for_recording.py"


rule train_diffusion:
    input:
        lambda w: learned_plan.map_files(w.model),
    output:
        learned_plan.shared_file("{model}"),
    log:
        plan.log(MODELS, "{model}"),
    threads: 2
    params:
        job=lambda w: learned_plan.shared_job(w.model),
    script:
        "../scripts/train_diffusion.py"
