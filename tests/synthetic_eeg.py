"""EEG that the tests make themselves: dipoles in a three-layer sphere, by MNE, under a 10-10 cap."""

from functools import cache

import mne
import numpy as np

SFREQ = 160
LISTED = """
Fc5 Fc3 Fc1 Fcz Fc2 Fc4 Fc6 C5 C3 C1 Cz C2 C4 C6 Cp5 Cp3 Cp1 Cpz Cp2 Cp4 Cp6 Fp1 Fpz Fp2 Af7 Af3 Afz Af4 Af8 F7 F5 F3
F1 Fz F2 F4 F6 F8 Ft7 Ft8 T7 T8 T9 T10 Tp7 Tp8 P7 P5 P3 P1 Pz P2 P4 P6 P8 Po7 Po3 Poz Po4 Po8 O1 Oz O2 Iz
"""
NAMES = LISTED.split()
CHANNELS = [name.ljust(4, ".") for name in NAMES]  # as in eegbci
RADIUS = 0.095


@cache
def electrodes():
    known = mne.channels.make_standard_montage("spherical_1005", head_size=RADIUS).get_positions()["ch_pos"]
    return np.array([{key.upper(): point for key, point in known.items()}[name.upper()] for name in NAMES])


def placed_info():
    montage = mne.channels.make_dig_montage(dict(zip(CHANNELS, electrodes())), coord_frame="head")
    return mne.create_info(CHANNELS, SFREQ, "eeg").set_montage(montage)


@cache
def _sphere():
    return mne.make_sphere_model((0, 0, 0), RADIUS)


def fields(positions, orientations):
    """(channels, dipoles), each with a largest value of 1."""
    n, orientations = len(positions), np.divide(orientations, np.linalg.norm(orientations, axis=1)[:, None])
    dipoles = mne.Dipole(np.arange(n), positions, np.ones(n), orientations, np.ones(n))
    gain = mne.make_forward_dipole(dipoles, _sphere(), placed_info())[0]["sol"]["data"]
    return gain / np.abs(gain).max(axis=0)


@cache
def cortex():
    random = np.random.default_rng(0)
    directions = random.standard_normal((300, 3))
    directions[:, 2] = np.abs(directions[:, 2]) - 0.3
    positions = directions / np.linalg.norm(directions, axis=1)[:, None] * random.uniform(0.04, 0.068, (300, 1))
    return positions, fields(positions, random.standard_normal((300, 3)))


@cache
def _rest(seed, seconds):
    random, (positions, gain) = np.random.default_rng(seed), cortex()
    frequencies = np.fft.rfftfreq(seconds * SFREQ, 1 / SFREQ)
    alpha = np.outer(positions[:, 1] < -0.04, 1.2 * np.exp(-0.5 * (frequencies - 10) ** 2))
    spectra = np.fft.rfft(random.standard_normal((300, seconds * SFREQ))) * ((1 + frequencies) ** -0.7 + alpha)
    signal = gain @ np.fft.irfft(spectra)
    return 15e-6 * signal / signal.std() + 1e-6 * random.standard_normal(signal.shape)


def simulated_rest(seed=0, seconds=60):
    """1/f activity everywhere and alpha at the back, with names and no positions."""
    return mne.io.RawArray(_rest(seed, seconds).copy(), mne.create_info(CHANNELS, SFREQ, "eeg"))


def eye_field(direction, points=None):
    """Of both eyes, with a largest value of 1 on the cap. They lie deeper and closer than the product assumes."""

    def at(where):
        offsets = where[:, None] - np.array([[-0.03, 0.068, -0.032], [0.03, 0.068, -0.032]])
        return (offsets @ direction / np.linalg.norm(offsets, axis=2) ** 2.6).sum(axis=1)

    return at(electrodes() if points is None else points) / np.abs(at(electrodes())).max()


def plus(raw, field, course):
    summed = mne.io.RawArray(raw.get_data() + np.outer(field, course), raw.info)
    return summed.set_annotations(raw.annotations)


def bumps(raw, onsets, width):
    return np.exp(-0.5 * ((raw.times[:, None] - onsets) / width) ** 2).sum(axis=1)
