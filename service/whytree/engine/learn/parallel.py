"""Grows one tree in several threads. Whenever a thread is idle, a subtree is detached for it to grow.

Which thread grew which subtree differs from run to run. The tree does not.
"""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait

import numpy as np

from whytree.engine.learn._grower import Grower
from whytree.engine.model.arrays import Floats
from whytree.engine.model.tree import Nodes
from whytree.engine.threads import ThreadPool

_CELLS_PER_STEP = 2_000_000


def grow_in_threads(first: Grower, report: Callable[[int, float], None]) -> tuple[Nodes, Floats, Floats]:
    """Nodes, operands and stats. Between steps, `report` is told the number of nodes and the progress."""
    growers = [first]
    grafts: list[tuple[int, int]] = []  # for each later grower: its parent, and its root's node there
    running: dict[Future[bool], int] = {}
    with ThreadPool() as pool:
        # A small tree is done in one step, and starts no thread.
        while (is_growing := first.advance(_CELLS_PER_STEP)) and pool.size == 1:
            report(first.n_nodes, first.progress)
        ready = [0] if is_growing else []
        while True:
            n_nodes = sum(grower.n_nodes for grower in growers) - len(grafts)
            report(n_nodes, sum(grower.progress for grower in growers))
            if not (ready or running):
                return _grafted(growers, grafts)
            for place in ready:
                if len(running) + len(ready) < pool.size and (detached := growers[place].detach_subtree()):
                    ready.append(len(growers))
                    grafts.append((place, detached[0]))
                    growers.append(detached[1])
            running |= {pool.submit(growers[place].advance, _CELLS_PER_STEP): place for place in ready}
            done = {step: running.pop(step) for step in wait(running, return_when=FIRST_COMPLETED).done}
            ready = [place for step, place in done.items() if step.result()]


def _grafted(growers: list[Grower], grafts: list[tuple[int, int]]) -> tuple[Nodes, Floats, Floats]:
    """Each subtree's root is copied over the leaf that it grew from. The original stays, unreachable."""
    parts = [grower.arrays() for grower in growers]
    if not grafts:
        return parts[0]
    nodes, operands, stats = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    n_nodes, n_operands = (np.array([len(part[at]) for part in parts]) for at in (0, 1))
    first_nodes = np.cumsum(n_nodes) - n_nodes
    nodes["first_child"] += np.repeat(first_nodes, n_nodes)
    nodes["first_operand"] += np.repeat(np.cumsum(n_operands) - n_operands, n_nodes)
    for root, (parent, node) in reversed(list(zip(first_nodes[1:], grafts, strict=True))):
        nodes[first_nodes[parent] + node] = nodes[root]
    return nodes, operands, stats
