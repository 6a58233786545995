# Runs as it is, on 24 s of the MNE sample recording and the template head. README.md here lists every key.
recordings:
  sample:
    path: config/data/sample_audvis_raw.fif
    events:
      auditory: [1, 2]
      visual_left: 3
      visual_right: 4
    epoch: [-0.2, 0.4]
    window:
      early: [0.07, 0.13]
      whole: [0.07, 0.2]

priors: [minimum_norm, sloreta, smooth, patches]
