"""CPU time of one cluster test against MNE's, on the same data: python benchmarks/group_speed.py

40 subjects, the product's mesh, 40 time steps and 1,024 permutations, of noise that is smooth in space and time.
"""

import time

import mne
import numpy as np
from scipy import ndimage, sparse, stats

from eegloc.groups.permutation import Tester
from eegloc.groups.template import template
from eegloc.model.design import Design

SUBJECTS, STEPS, PERMUTATIONS = 40, 40, 1024


def main() -> None:
    adjacency = template().adjacency
    data = np.random.default_rng(0).standard_normal((adjacency.shape[0], SUBJECTS * STEPS * 3), np.float32)
    for _ in range(6):
        data = (adjacency + sparse.eye_array(len(data), dtype="f4")) @ data / 7
    data = ndimage.gaussian_filter1d(data.reshape(-1, SUBJECTS, STEPS, 3), 2, axis=2).transpose(1, 0, 2, 3).copy()
    Tester(Design.one_sample(4)).clusters(data[:4, :, :1], adjacency, 0.05)  # compiles

    def ours(design: Design, values: np.ndarray) -> float:
        return Tester(design, PERMUTATIONS).clusters(values, adjacency, 0.05).sizes.max()

    def theirs() -> float:
        t, clusters, *_ = mne.stats.permutation_cluster_1samp_test(
            data[..., 0].transpose(0, 2, 1).astype(float),
            stats.t.ppf(0.975, SUBJECTS - 1),
            PERMUTATIONS,
            adjacency=adjacency,
            buffer_size=None,
            verbose="ERROR",
        )
        return max(abs(t[cluster].sum()) for cluster in clusters)

    runs = {
        "eegloc, one sample": lambda: ours(Design.one_sample(SUBJECTS), data[..., :1]),
        "eegloc, one sample of vectors": lambda: ours(Design.one_sample(SUBJECTS), data),
        "eegloc, two groups": lambda: ours(Design.two_groups(20, 20), data[..., :1]),
        "MNE, one sample": theirs,
    }
    for name, run in runs.items():
        start = time.process_time()
        mass = run()
        print(f"{name:32}{time.process_time() - start:6.1f} s; the largest mass is {mass:.1f}", flush=True)


if __name__ == "__main__":
    main()
