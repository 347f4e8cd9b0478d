"""The log: one JSON object a line, on standard error.

An exception's message may quote a row or a key, and nothing tells which ones do. So an exception is logged
as its type and the places it passed through, never with its message. structlog's traceback processors always
include the message, and its loggers raise when a write fails, so the formatting and the write are done here.
"""

import logging
import os
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any, NoReturn

import orjson
import structlog
from structlog.typing import EventDict

from whytree.settings import Settings, unknown_variables

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_notes: ContextVar[dict[str, Any]] = ContextVar("notes")

_OPTIONS = orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE
_STANDARD_ERROR = 2
_MOST_CAUSES = 5


def start_logging(settings: Settings) -> None:
    """Send structlog's and the libraries' entries to the log, and warn of variables that set nothing."""
    structlog.configure(
        processors=[structlog.processors.add_log_level, _write_event],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
    )
    logging.basicConfig(handlers=[_LibraryHandler()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for variable, meant in unknown_variables().items():
        structlog.get_logger().warning("unknown setting", variable=variable, did_you_mean=meant)


def start_notes() -> dict[str, Any]:
    """What a new request adds to its log line."""
    _notes.set({})
    return notes()


def notes() -> dict[str, Any]:
    return _notes.get({})


def write_entry(level: str, event: str, details: dict[str, Any]) -> None:
    """Writes one line. The entry for each request comes here directly, to save structlog's overhead."""
    entry = {"time": datetime.now(UTC), "level": level, "event": event, **details}
    if (current := request_id.get()) is not None:
        entry["request_id"] = current
    try:  # noqa: SIM105  # `suppress` costs as much as the write
        # One call, so that the lines of different processes do not mix.
        os.write(_STANDARD_ERROR, orjson.dumps(entry, default=str, option=_OPTIONS))
    except OSError:
        pass  # a full disk or a closed pipe must not fail the request


def _write_event(_logger: object, _method: str, entry: EventDict) -> NoReturn:
    if raised := entry.pop("exc_info", None):
        entry["exceptions"] = _outline(raised if isinstance(raised, BaseException) else sys.exception())
    write_entry(entry.pop("level"), entry.pop("event"), dict(entry))
    raise structlog.DropEvent


def _outline(error: BaseException | None) -> list[dict[str, Any]]:
    """An exception, followed by those that led to it."""
    chain: list[dict[str, Any]] = []
    while error is not None and len(chain) < _MOST_CAUSES:
        frames = [
            f"{frame.f_globals.get('__name__')}:{line} in {frame.f_code.co_name}"
            for frame, line in traceback.walk_tb(error.__traceback__)
        ]
        chain.append({"type": type(error).__name__, "frames": frames})
        if isinstance(error, OSError) and error.errno:
            chain[-1]["reason"] = os.strerror(error.errno)
        error = error.__cause__ or error.__context__
    return chain


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        details: dict[str, Any] = {"logger": record.name}
        event = record.getMessage()
        # gunicorn quotes a request that failed or could not be parsed, with its query or a header.
        if record.exc_info:
            event = str(record.msg).partition(" %")[0] if isinstance(record.msg, str) else "error"
            details["exceptions"] = _outline(record.exc_info[1])
        elif event.startswith("Invalid request"):
            event = "invalid request"
        write_entry(record.levelname.lower(), event, details)
