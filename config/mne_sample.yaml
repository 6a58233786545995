# The whole MNE sample recording on that subject's own MRI: snakemake --configfile config/mne_sample.yaml
# The first run downloads about 1.7 GB.
output: results_mne_sample
mne_sample: resources

recordings:
  sample:
    path: resources/MNE-sample-data/MEG/sample/sample_audvis_raw.fif
    head:
      subjects_dir: resources/MNE-sample-data/subjects
      subject: sample
      trans: resources/MNE-sample-data/MEG/sample/sample_audvis_raw-trans.fif
    events:
      auditory: [1, 2]
      visual_left: 3
      visual_right: 4
    epoch: [-0.2, 0.4]
    window:
      early: [0.07, 0.13]
      whole: [0.07, 0.2]

priors: [minimum_norm, sloreta, smooth, patches]
