"""Connected sets of points and time steps whose statistic is large and of one sign."""

import numpy as np
from numba import njit

from eegloc.base.arrays import Array


@njit(cache=True)
def clusters(t: Array, critical: Array, starts: Array, neighbours: Array, label: Array) -> Array:
    """The clusters' masses, the sums of |t|. `t` and `critical` are (points x steps,), and `starts` and
    `neighbours` the points' adjacency in CSR form. `label` is filled with each one's cluster, or -1."""
    n_steps = len(t) // (len(starts) - 1)
    waiting = np.empty(len(t), np.int8)  # the sign of those that still need a cluster
    for i in range(len(t)):
        waiting[i], label[i] = np.int8(t[i] > critical[i]) - np.int8(t[i] < -critical[i]), -1
    stack, masses, count = np.empty(len(t), np.int32), np.empty(len(t)), 0
    for seed in range(len(t)):
        sign = waiting[seed]
        if sign == 0:
            continue
        waiting[seed], stack[0], height, mass = 0, seed, 1, 0.0
        while height:
            height -= 1
            here = stack[height]
            label[here], mass = count, mass + abs(t[here])
            point, step = divmod(here, n_steps)
            for link in range(starts[point], starts[point + 1]):
                there = neighbours[link] * n_steps + step
                if waiting[there] == sign:
                    waiting[there], stack[height], height = 0, there, height + 1
            for shift in (-1, 1):
                if 0 <= step + shift < n_steps and waiting[here + shift] == sign:
                    waiting[here + shift], stack[height], height = 0, here + shift, height + 1
        masses[count], count = mass, count + 1
    return masses[:count]
