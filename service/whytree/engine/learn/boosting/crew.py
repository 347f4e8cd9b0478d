"""Threads that stay for a whole fit, since every tree calls on them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from whytree.engine import threads


class Crew(ThreadPoolExecutor):
    def __init__(self) -> None:
        self.size = threads.n_cores()
        super().__init__(self.size)

    def run(self, work: Callable[[int], None], n_parts: int) -> None:
        """Returns when all parts are done. The caller does the first, rather than sleep."""
        others = [self.submit(work, part) for part in range(1, n_parts)]
        work(0)
        for other in others:
            other.result()
