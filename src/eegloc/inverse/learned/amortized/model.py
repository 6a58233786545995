"""What training leaves."""

from dataclasses import dataclass

from eegloc.inverse.learned.amortized.scan import Scan
from eegloc.inverse.learned.layers import Weights


@dataclass(frozen=True)
class Range:
    """Of the training examples of one window."""

    weakest: float  # Scan.strength
    strongest: float
    worst_misfit: float

    def objection(self, scan: Scan) -> str | None:
        """How the data is unlike them, if it is."""
        if scan.strength < self.weakest:
            return "the data is weaker than its noise should be. Check `noise`"
        if scan.misfit > self.worst_misfit:
            return (
                f"a few sources leave {scan.misfit:.1f} times the noise unexplained, and in training at most "
                f"{self.worst_misfit:.1f}. Check the electrodes' order, or shorten the window"
            )
        if scan.strength > self.strongest:
            return "the data is stronger than any in training. Check `noise`, or use dipoles"
        return None


@dataclass(frozen=True)
class Model:
    weights: Weights
    ranges: dict[str | None, Range]  # by window
