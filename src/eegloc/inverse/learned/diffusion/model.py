"""What training leaves."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from eegloc.base.arrays import Array
from eegloc.inverse.learned.diffusion.nodes import Nodes
from eegloc.inverse.learned.layers import Weights
from eegloc.model.space import SourceSpace


@dataclass(frozen=True)
class Model:
    weights: Weights
    mni: Array  # (nodes of the template, 3) mm
    usual: Array  # (nodes of the template,) the logit of the training maps' mean

    def usual_on(self, space: SourceSpace, nodes: Nodes) -> Array:
        """Without MNI coordinates the model must have been trained on patches, whose mean is the same everywhere."""
        if space.mni is None:
            return np.full(len(nodes), self.usual.mean(), np.float32)
        return self.usual[KDTree(self.mni).query(nodes.shares @ space.mni)[1]]
