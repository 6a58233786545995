"""A beamformer made from the real part of a band's cross-spectrum, so that each place has one real orientation."""

from typing import ClassVar

from eegloc.inverse.beamformer import Beamformer
from eegloc.model.problem import Problem


class Dics(Beamformer):
    method: ClassVar[str] = (
        "dynamic imaging of coherent sources (DICS), by a real filter with unit noise gain, common to all conditions"
    )
    citation: ClassVar[str] = "Gross et al. 2001"

    def obstacle(self, problem: Problem) -> str | None:
        if problem.data_covariance is not None and not problem.is_rhythm:
            return "dics maps band power, and this recording has no `bands`. For averages there is lcmv"
        return super().obstacle(problem)
