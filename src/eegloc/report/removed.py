"""A picture of the eye movements that cleaning subtracted."""

import base64
import io

import numpy as np
from matplotlib.figure import Figure

from eegloc.base.arrays import Array
from eegloc.model.cap import Cap
from eegloc.report.sensors import MICRO, flattened


def removed_picture(cap: Cap, maps: dict[str, Array]) -> str:
    """A data: URL, with a scalp map for each kind."""
    (x, y), turn = flattened(cap)[cap.good].T, np.linspace(0, 2 * np.pi, 61)
    figure = Figure((5.4, 2.2), 150, layout="constrained")
    for axes in figure.subplots(1, max(1, len(maps)), squeeze=False)[0]:
        axes.set(aspect="equal", xlim=(-1.2, 1.2), ylim=(-1.1, 1.2))
        axes.set_axis_off()
    for axes, (kind, volts) in zip(figure.axes, maps.items()):
        peak = MICRO * np.abs(volts).max()
        axes.tricontourf(x, y, MICRO * volts, np.linspace(-peak, peak, 22), cmap="RdBu_r")
        axes.plot(np.cos(turn), np.sin(turn), "k", [-0.13, 0, 0.13], [0.99, 1.14, 0.99], "k", linewidth=0.8)
        axes.plot(x, y, "k.", markersize=1.5)
        axes.set_title(f"{kind.capitalize()}\nup to {peak:.0f} µV", fontsize=11)
    figure.savefig(buffer := io.BytesIO(), format="webp")
    return f"data:image/webp;base64,{base64.b64encode(buffer.getvalue()).decode()}"
