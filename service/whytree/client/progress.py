"""A job's progress, as one line that is redrawn on stderr."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from whytree.client.options import Document

_WIDTH = 30


def is_watched() -> bool:
    """Whether stderr is a terminal or a notebook."""
    return sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)


@contextmanager
def progress_bar() -> Iterator[Callable[[Document], None]]:
    line = ""

    def draw(job: Document) -> None:
        nonlocal line
        done = "#" * int(job["progress"] * _WIDTH)
        line = f"{job['kind']} [{done:-<{_WIDTH}}] {job['progress']:4.0%} {job['state']:9}"
        print(f"\r{line}", end="", file=sys.stderr, flush=True)

    try:
        yield draw
    finally:
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)
