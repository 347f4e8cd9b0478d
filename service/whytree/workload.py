"""How code says, before it starts, how much work a request is.

Work is counted in the seconds that it takes on a slow machine, at fixed rates. So the same request always
gets the same verdict, whatever else is going on. Memory goes with it: about 150 MB for a second at most,
unless the work is done in blocks.
"""

from collections.abc import Callable
from contextvars import ContextVar
from math import ceil

from whytree.problems import TooLarge

MS, US, NS = 1e-3, 1e-6, 1e-9
# A web worker does no more than this itself.
HEAVY_SECONDS = 1.0

# The web server sets this for each request. It hears seconds of work to come, or None once that is over.
listener: ContextVar[Callable[[float | None], None]] = ContextVar("listener", default=lambda _: None)


def expect(seconds: float) -> None:
    """The request may wait here for its turn, or be broken off and run again from its start in a bulk worker.

    So call it only while the request has stored nothing.
    """
    listener.get()(seconds)


def expect_here(seconds: float) -> None:
    """`expect`, for work that mostly fills the web worker's caches, which a bulk worker would not keep."""
    expect(min(seconds, HEAVY_SECONDS))


def done() -> None:
    """From here on the request only waits, so another may have its turn."""
    listener.get()(None)


def admit(seconds: float, most: float, task: str, cure: str) -> None:
    """`expect`, for work that has a limit. `cure` is a clause that says what would fit."""
    if seconds > most:
        raise TooLarge("too_much_work", why_too_much(seconds, most, task, cure))
    expect(seconds)


def why_too_much(seconds: float, most: float, task: str, cure: str) -> str:
    return (
        f"{task} would be about {ceil(seconds):,} seconds of work, over the limit of {most:,.0f}. "
        f"{cure}, or raise WHYTREE_MAX_WORK_SECONDS."
    )
