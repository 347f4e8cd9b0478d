"""Threads for kernels that release the GIL."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from whytree.engine.progress import Progress, no_progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_POOL = "engine"


def n_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def n_threads() -> int:
    """For new work: one inside `in_threads`, which has the cores busy already."""
    return 1 if threading.current_thread().name.startswith(_POOL) else n_cores()


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], progress: Progress = no_progress
) -> Iterator[Result]:
    """Like `map`, results in order, so the number of threads changes nothing but the time."""
    with ThreadPoolExecutor(n_threads(), _POOL) as pool:
        for done, result in enumerate(pool.map(work, items), start=1):
            progress(done / len(items))
            yield result
