"""Arrays as text that a page can hold. scripts/packing.js reads them back."""

import base64
import hashlib
import zlib
from typing import Any

import numpy as np

from eegloc.base.arrays import Array

Spec = dict[str, Any]  # becomes JSON
STEP = 0.009  # of a row's size. Rounding errors then stay within about 1% of it
STEPS_PER_OCTAVE = 2


class Store:
    """The compressed arrays of one page. Equal arrays are stored once."""

    def __init__(self) -> None:
        self.blobs: list[str] = []
        self.size = 0  # characters
        self._numbers: dict[bytes, int] = {}

    def array(self, values: Array, dtype: type) -> Spec:
        """Stored a byte plane at a time, as the high bytes are mostly alike."""
        flat = np.ascontiguousarray(values, np.dtype(dtype).newbyteorder("<")).ravel()
        digest = hashlib.sha256(flat.data).digest() + flat.dtype.name.encode()
        if digest not in self._numbers:
            packer = zlib.compressobj(strategy=zlib.Z_RLE)
            planes = flat.view(np.uint8).reshape(-1, flat.itemsize).T.tobytes()
            self._numbers[digest] = len(self.blobs)
            self.blobs.append(base64.b64encode(packer.compress(planes) + packer.flush()).decode())
            self.size += len(self.blobs[-1])
        return {"blob": self._numbers[digest], "type": flat.dtype.name}

    def matrix(self, values: Array, step: float = STEP, sizes: Array | None = None) -> Spec:
        """Each row as whole multiples of its own step, along the principal axes of all rows. A smooth time
        course has few multiples that aren't zero. A row's size is by default the geometric mean of its own
        largest value and the matrix's, so weak sources are stored more finely."""
        if sizes is None:
            largest = np.abs(values).max(axis=1).astype(float)
            sizes = np.sqrt(largest * largest.max())
        top = float(sizes.max()) or 1.0
        exponents = np.minimum(np.rint(-STEPS_PER_OCTAVE * np.log2(np.maximum(sizes / top, 1e-20))), 60)
        scaled = (values * (2 ** (exponents / STEPS_PER_OCTAVE) / top)[:, None]).astype(np.float32)
        axes = np.linalg.eigh(scaled.T @ scaled)[1].T
        codes = np.rint((axes / np.float32(step)) @ scaled.T).astype(np.int16)
        used = codes.any(axis=1)
        codes = codes[used]
        return {
            "rows": values.shape[0],
            "columns": values.shape[1],
            "step": top * step,
            "stepsPerOctave": STEPS_PER_OCTAVE,
            "exponents": self.array(exponents, np.uint8),
            "axes": self.array(axes[used], np.float32),
            "codes": self.array((codes << 1) ^ (codes >> 15), np.uint16),  # the sign in the lowest bit
        }

    def rewind(self, n_blobs: int) -> None:
        """Forget all but the first arrays."""
        del self.blobs[n_blobs:]
        self._numbers = {digest: number for digest, number in self._numbers.items() if number < n_blobs}
        self.size = sum(map(len, self.blobs))


def rounded(values: Array) -> list[float]:
    """A short series, for JSON."""
    return [float(f"{value:.5g}") for value in values]
