"""Made-up recordings of rhythms, on a forward's own electrodes."""

import mne
import numpy as np

SFREQ = 128


def fields_of(forward):
    gain = mne.convert_forward_solution(forward, surf_ori=True, force_fixed=True, use_cps=False)["sol"]["data"]
    return gain - gain.mean(axis=0)


def as_raw(values, forward, sfreq=SFREQ):
    info = mne.create_info(forward.ch_names, sfreq, "eeg")
    for channel, known in zip(info["chs"], forward["info"]["chs"]):
        channel["loc"] = known["loc"].copy()
    return mne.io.RawArray(values, info)


def rhythm(random, n_times, low=9, high=12):
    """An analytic signal whose real part has unit variance."""
    frequencies = np.fft.fftfreq(n_times, 1 / SFREQ)
    signal = np.fft.ifft(np.fft.fft(random.standard_normal(n_times)) * ((frequencies > low) & (frequencies < high)))
    return signal / signal.real.std()


def background(random, fields, n_times):
    """White activity all over the cortex, and at each electrode: about 10 µV."""
    gram = fields.astype(float) @ fields.T
    root = np.linalg.cholesky(gram / np.diag(gram).mean() + 0.05 * np.eye(len(gram)))
    return 1e-5 * root @ random.standard_normal((len(gram), n_times))


def strong_source(random, fields):
    """Its index, and its field with an RMS of 1."""
    index = random.choice(np.flatnonzero(fields.std(axis=0) > np.median(fields.std(axis=0))))
    return index, fields[:, index] / fields[:, index].std()
