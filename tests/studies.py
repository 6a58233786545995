"""What the tests of studies share."""

import mne
import numpy as np

LEFT_AUDITORY = np.array([-50, -25, 8])
TIMES = np.arange(-20, 16) / 100


def source_near(forward, place):
    points = np.vstack([side["rr"][side["vertno"]] for side in forward["src"]])
    mri = 1000 * mne.transforms.apply_trans(np.linalg.inv(forward["mri_head_t"]["trans"]), points)
    source = np.linalg.norm(mri - place, axis=1).argmin()
    return source, mri[source]


def simulated_epochs(forward, strengths, counts, seed, noise=1.0):
    """Conditions a and b, with a source in the left auditory cortex that peaks at 0.1 s."""
    random = np.random.default_rng(seed)
    fields = mne.convert_forward_solution(forward, surf_ori=True)["sol"]["data"][:, 2::3]
    signal = np.outer(fields[:, source_near(forward, LEFT_AUDITORY)[0]], np.exp(-0.5 * ((TIMES - 0.1) / 0.02) ** 2))
    trials = np.concatenate([np.repeat([5e-8 * s * signal], n, axis=0) for s, n in zip(strengths, counts)])
    mixing = fields[:, random.choice(fields.shape[1], 200)]
    trials += noise * 3e-9 * mixing @ random.standard_normal((len(trials), 200, len(TIMES)))
    trials += noise * 1e-6 * random.standard_normal(trials.shape)
    info = mne.create_info(forward["sol"]["row_names"], 100, "eeg")
    positions = {channel["ch_name"]: channel["loc"][:3] for channel in forward["info"]["chs"]}
    info.set_montage(mne.channels.make_dig_montage(positions, coord_frame="head"))
    events = np.column_stack([100 * np.arange(len(trials)), np.zeros(len(trials), int), np.repeat([1, 2], counts)])
    return mne.EpochsArray(trials, info, events, TIMES[0], {"a": 1, "b": 2})
