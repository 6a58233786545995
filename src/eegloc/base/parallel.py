"""Threads for compiled loops, as many as BLAS may use. Snakemake sets that from a rule's `threads`."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from eegloc.base.arrays import Array

ROWS = 648
Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    blas = ThreadpoolController().select(user_api="blas")
    threads = min((pool["num_threads"] for pool in blas.info()), default=None)
    with blas.limit(limits=1), ThreadPoolExecutor(threads) as executor:
        return list(executor.map(work, items))


def product(left: Array, right: Array) -> Array:
    """By fixed blocks of rows. BLAS's own threads round differently with their number, and a sampler downstream
    would turn that into other tables from the same seed."""
    out = np.empty((len(left), right.shape[1]), left.dtype)
    blocks = [slice(start, start + ROWS) for start in range(0, len(left), ROWS)]
    in_threads(lambda rows: np.matmul(left[rows], right, out=out[rows]), blocks)
    return out
