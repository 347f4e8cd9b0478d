"""Threads for kernels that release the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from whytree.engine.progress import Progress, no_progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_POOL = "engine"


def n_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def keep_to_one_core() -> None:
    """For a thread that is one of another library's, which has one for each core already."""
    if not _is_in_pool():
        thread = threading.current_thread()
        thread.name = f"{_POOL} {thread.name}"


def _is_in_pool() -> bool:
    return threading.current_thread().name.startswith(_POOL)


class ThreadPool(ThreadPoolExecutor):
    """A thread for each core. Work that is in a pool already gets just one, since the cores are busy."""

    def __init__(self) -> None:
        self.size = 1 if _is_in_pool() else n_cores()
        super().__init__(self.size, _POOL)

    def run(self, work: Callable[[int], None], n_parts: int) -> None:
        """Returns when all parts are done. The calling thread does part 0, which saves waking another."""
        others = [self.submit(work, part) for part in range(1, n_parts)]
        work(0)
        for other in others:
            other.result()


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], progress: Progress = no_progress
) -> Iterator[Result]:
    """Like `map`, results in order, so the number of threads changes nothing but the time."""
    with ThreadPool() as pool:
        # A pool's thread does the work itself: handing each item to one more would cost a turn at the GIL.
        for done, result in enumerate((map if _is_in_pool() else pool.map)(work, items), start=1):
            progress(done / len(items))
            yield result


def streamed(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`in_threads`, for items or results too large to hold together: it takes an item as a thread is free."""
    with ThreadPool() as pool:
        started: deque[Future[Result]] = deque()
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) > pool.size:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
