"""Threads for compiled loops, as many as BLAS may use. Snakemake sets that from a rule's `threads`."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    blas = ThreadpoolController().select(user_api="blas")
    threads = min((pool["num_threads"] for pool in blas.info()), default=None)
    with blas.limit(limits=1), ThreadPoolExecutor(threads) as executor:
        return list(executor.map(work, items))
