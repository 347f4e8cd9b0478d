"""Upkeep that a web worker repeats for as long as it lives."""

import threading
import time
from collections.abc import Callable

import structlog
from sqlalchemy.exc import OperationalError


def repeat(step: Callable[[], None], *, every_seconds: float, warning: str | None = None) -> None:
    """Runs `step` in a thread. If the database fails it, `warning` is logged, and the next round retries."""

    def run() -> None:
        while True:
            try:
                step()
            except OperationalError as error:
                if warning:
                    structlog.get_logger().warning(warning, reason=str(error.orig))
            time.sleep(every_seconds)

    threading.Thread(target=run, daemon=True).start()
