"""Reporting how much of some work is done, from 0 to 1."""

from collections.abc import Callable

Progress = Callable[[float], None]


def no_progress(_done: float) -> None:
    """For callers that follow no progress."""


def portion(progress: Progress, start: float, stop: float) -> Progress:
    """For a step that takes the work from `start` to `stop`."""
    return lambda done: progress(start + done * (stop - start))
