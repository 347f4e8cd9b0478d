"""Shares the growth of one tree among threads. Whenever one is idle, it is handed a subtree."""

from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

import numpy as np

from whytree.engine.learn._grower import Grower
from whytree.engine.model.arrays import Floats
from whytree.engine.model.tree import Nodes
from whytree.engine.threads import n_threads

_CELLS_PER_STEP = 2_000_000


class Team:
    """Which thread grew which subtree differs from run to run. The tree does not."""

    def __init__(self, first: Grower) -> None:
        self._growers = [first]
        self._grafts: list[
            tuple[int, int]
        ] = []  # for each later grower: its parent, and its root's node there

    @property
    def n_nodes(self) -> int:
        return sum(grower.n_nodes for grower in self._growers) - len(self._grafts)

    @property
    def progress(self) -> float:
        return min(sum(grower.progress for grower in self._growers), 1)

    def steps(self) -> Iterator[None]:
        """Grows the tree, and pauses for the caller now and then, and once at the end."""
        is_growing, size = True, n_threads()
        while is_growing:
            is_growing = self._growers[0].advance(_CELLS_PER_STEP)
            yield
            if is_growing and size > 1:
                yield from self._steps_in_threads(size)
                return

    def _steps_in_threads(self, size: int) -> Iterator[None]:
        with ThreadPoolExecutor(size) as pool:
            ready = [0]
            running: dict[Future[bool], int] = {}
            while ready or running:
                for place in ready:
                    if len(running) + len(ready) < size and (shed := self._growers[place].shed()):
                        ready.append(len(self._growers))
                        self._grafts.append((place, shed[0]))
                        self._growers.append(shed[1])
                running |= {
                    pool.submit(self._growers[place].advance, _CELLS_PER_STEP): place for place in ready
                }
                done = {step: running.pop(step) for step in wait(running, return_when=FIRST_COMPLETED).done}
                ready = [place for step, place in done.items() if step.result()]
                yield

    def arrays(self) -> tuple[Nodes, Floats, Floats]:
        """Nodes, operands and stats. Some nodes cannot be reached from the first."""
        parts = [grower.arrays() for grower in self._growers]
        nodes, operands, stats = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        n_nodes, n_operands = (np.array([len(part[at]) for part in parts]) for at in (0, 1))
        first_nodes = np.cumsum(n_nodes) - n_nodes
        nodes["first_child"] += np.repeat(first_nodes, n_nodes)
        nodes["first_operand"] += np.repeat(np.cumsum(n_operands) - n_operands, n_nodes)
        for root, (parent, node) in reversed(list(zip(first_nodes[1:], self._grafts, strict=True))):
            nodes[first_nodes[parent] + node] = nodes[root]
        return nodes, operands, stats
