"""A scan as the network's inputs, each of about unit size."""

import numpy as np

from eegloc.base.arrays import Array, unit
from eegloc.inverse.learned.amortized.grid import Grid
from eegloc.inverse.learned.amortized.scan import Scan, Scanner

N_PLACE, N_CANDIDATE = 13, 13
REACH = 0.012  # m


class Features:
    def __init__(self, cells: Grid, scanner: Scanner) -> None:
        self.cells, self.scanner = cells, scanner
        self.centres, self.prior = cells.centres.T.astype(np.float32, order="C"), cells.prior.astype(np.float32)
        self.eccentricity = (cells.eccentricity / 0.02 - 3).astype(np.float32)
        self.scatter = cells.normal_scatter.T.astype(np.float32, order="C")

    def apart(self, scan: Scan) -> Array:
        """(candidates, cells) distances over REACH."""
        offsets = self.centres - self.centres.T[[each.cell for each in scan.candidates], :, None]
        return np.sqrt(np.einsum("kxc,kxc->kc", offsets, offsets)) / np.float32(REACH)

    def base(self, apart: Array) -> Array:
        """(candidates, cells): the heavy-tailed guess at each one's place, which the network corrects."""
        guess = self.prior / (1 + apart**2) ** 2
        return guess / guess.sum(axis=1, keepdims=True)

    def of_places(self, scan: Scan, apart: Array) -> Array:
        """(N_PLACE, candidates, cells)."""
        explained = np.array([each.explained for each in scan.candidates])
        cells, best = [each.cell for each in scan.candidates], explained.max(axis=1, keepdims=True)
        axes = unit(np.array([each.directions[:, each.cell] for each in scan.candidates]))
        others = [
            np.delete(apart[: scan.firm], slice(k, k + 1), axis=0).min(axis=0, initial=4) for k in range(len(cells))
        ]
        columns = [
            np.log1p(best - explained) - 2,
            np.minimum((best - explained) / np.float32(10 * max(scan.misfit, 1)), 6) - 1,
            3 * np.sqrt((best - explained) / (np.abs(best) + 1e-6)) - 1,
            np.log1p(apart**2) - 1,
            np.minimum(apart**2, 9) / 3 - 1,
            4 * (axes[:, :, None] * axes[:, None]).reshape(-1, 9) @ self.scatter - 1.5,
            2 * (self.eccentricity - self.eccentricity[cells, None]),
            self.eccentricity,
            self.scanner.visibility,
            np.array(others) - 3,
            *((self.centres[:, None] - self.centres[:, cells, None]) / np.float32(2 * REACH)).clip(-2, 2),
        ]
        return np.stack(np.broadcast_arrays(*columns), dtype=np.float32)

    def of_candidates(self, scan: Scan, apart: Array) -> Array:
        """(candidates, N_CANDIDATE)."""
        cells, rank = [each.cell for each in scan.candidates], len(scan.whitener)
        best = np.array([each.explained[each.cell] for each in scan.candidates]).clip(1e-3)
        nearest = (apart[:, cells] + 5 * np.eye(len(cells))).min(axis=1)
        axes = unit(np.array([each.directions[:, each.cell] for each in scan.candidates]))
        columns = [
            np.log1p(best) - 4,
            np.minimum(best / (10 + 2 * scan.courses) / max(scan.misfit, 1), 6) - 2,
            np.log(best / scan.energy + 1e-3).clip(max=0) + 2,
            np.arange(len(cells)) < scan.firm,
            np.arange(len(cells)) >= scan.courses,
            nearest - 3,
            self.eccentricity[cells],
            self.scanner.visibility[cells],
            4 * np.einsum("kx,xyk,ky->k", axes, self.scatter[:, cells].reshape(3, 3, -1), axes) - 1.5,
            scan.firm - 2,
            scan.courses - 2,
            np.log(scan.strength / rank + 1e-3) / 2 - 2,
            2 * np.log(scan.misfit + 1e-3) - 1,
        ]
        return np.stack(np.broadcast_arrays(*columns), axis=1, dtype=np.float32)
