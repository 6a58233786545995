rule download_mne_sample:
    # The data is not the output: Snakemake deletes a job's outputs, and the folder may be the user's own.
    output:
        plan.download,
    log:
        plan.log("_downloads", "mne_sample"),
    localrule: True
    params:
        folder=lambda w: str(plan.project.mne_sample),
    script:
        "../scripts/download.py"


rule recording:
    input:
        lambda w: plan.data_files(w.recording),
    output:
        recording=plan.stage("{recording}", "recording"),
        trials=plan.stage("{recording}", "trials"),
        cleaning=f"{OUTPUT}/{{recording}}/cleaning.tsv",
    log:
        plan.log("{recording}", "recording"),
    params:
        job=lambda w: plan.recording_job(w.recording),
    script:
        "../scripts/recording.py"


rule noise:
    input:
        lambda w: plan.covariance_file(w.recording),
        recording=plan.stage("{recording}", "recording"),
        trials=plan.stage("{recording}", "trials"),
    output:
        plan.stage("{recording}", "noise"),
    log:
        plan.log("{recording}", "noise"),
    params:
        job=lambda w: plan.noise_job(w.recording),
    script:
        "../scripts/noise.py"


rule covariance_file:
    input:
        recording=plan.stage("{recording}", "recording"),
        noise=plan.stage("{recording}", "noise"),
    output:
        f"{OUTPUT}/{{recording}}/noise-cov.fif",
    log:
        plan.log("{recording}", "covariance_file"),
    script:
        "../scripts/covariance_file.py"
