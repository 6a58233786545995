"""Dense layers as a flat dict of plain arrays, which NumPy and JAX can both apply."""

from typing import Any

import numpy as np

from eegloc.base.arrays import Array

Weights = dict[str, Array]


def initial(shapes: dict[str, tuple[int, int]], random: np.random.Generator) -> Weights:
    """From each layer's numbers of inputs and outputs."""
    weights = {}
    for name, (inputs, outputs) in shapes.items():
        weights[name] = (random.standard_normal((inputs, outputs)) / np.sqrt(inputs)).astype(np.float32)
        weights[f"{name}_bias"] = np.zeros(outputs, np.float32)
    return weights


def dense(weights: Weights, name: str, values: Any) -> Any:
    flat = values.reshape(-1, values.shape[-1]) @ weights[name]
    flat += weights[f"{name}_bias"]
    return flat.reshape(*values.shape[:-1], -1)
