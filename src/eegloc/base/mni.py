"""The two standard spaces. FreeSurfer and fsaverage are in MNI305; papers and atlases use MNI152."""

import numpy as np

# FreeSurfer's published affine between the two, in mm.
MNI305_TO_MNI152 = np.array(
    [
        [0.9975, -0.0073, 0.0176, -0.0429],
        [0.0146, 1.0009, -0.0024, 1.5496],
        [-0.0130, -0.0093, 0.9971, 1.1840],
        [0, 0, 0, 1],
    ]
)
