"""Pieces of work that need nothing of each other, and so may be done on other machines."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

from whytree.engine.progress import Progress, no_progress, portion
from whytree.engine.threads import in_threads

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

# A function of a module, given what all the pieces share, one item, and where to report its own progress.
Task = Callable[[Shared, Item, Progress], Result]


class Cluster(Protocol):
    def map(self, task: Task[Any, Any, Result], shared: object, items: Iterable[object]) -> Iterator[Result]:
        """Results in order. It pickles everything, and takes items only as it has room for them."""


# A job sets this. Work that a cluster is doing never sees one.
cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


def spread(
    task: Task[Shared, Item, Result],
    shared: Shared,
    items: Sequence[Item],
    progress: Progress,
    *,
    side_by_side: bool = False,
) -> Iterator[Result]:
    """Results in order, so where they were made changes nothing. Without a cluster, one after another.

    Ask for `side_by_side` where a task keeps only one core busy.
    """
    if (others := cluster.get()) is not None:
        for done, result in enumerate(others.map(task, shared, items), start=1):
            progress(done / len(items))
            yield result
    elif side_by_side:
        yield from in_threads(lambda item: task(shared, item, no_progress), items, progress)
    else:
        for done, item in enumerate(items):
            yield task(shared, item, portion(progress, done / len(items), (done + 1) / len(items)))
