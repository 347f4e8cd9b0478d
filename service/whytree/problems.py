"""Errors and warnings that reach the caller, from any layer."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from http import HTTPStatus
from typing import Any, NotRequired, TypedDict

# RFC 9110's names, which Python has only from 3.13.
_RENAMED = {
    413: "Content Too Large",
    414: "URI Too Long",
    416: "Range Not Satisfiable",
    422: "Unprocessable Content",
}


class FieldError(TypedDict):
    field: str
    message: str
    row: NotRequired[int]


class Choice(TypedDict):
    """Another way to read a file: send it again with this `option` set to this `value`."""

    label: str
    option: str
    value: str


class Notice(TypedDict):
    """A warning, as the API shows it."""

    code: str
    message: str
    column: NotRequired[str]
    choices: NotRequired[list[Choice]]


def choice(label: str, option: str, value: object) -> Choice:
    return {"label": label, "option": option, "value": str(value)}


def notice(code: str, message: str, column: str | None = None, *, choices: Sequence[Choice] = ()) -> Notice:
    warning: Notice = {"code": code, "message": message}
    if column is not None:
        warning["column"] = column
    if choices:
        warning["choices"] = list(choices)
    return warning


def without_choices(warning: Notice) -> Notice:
    """For a warning that is repeated where there is no file to send again."""
    return notice(warning["code"], warning["message"], warning.get("column"))


class Problem(Exception):
    """A refusal whose `detail` names the cause and the cure. `field` is short for one entry in `errors`."""

    status = 500

    def __init__(
        self,
        code: str,
        detail: str,
        *,
        field: str | None = None,
        errors: Sequence[FieldError] = (),
        retry_after: int | None = None,
    ) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.retry_after = retry_after  # in seconds
        self.errors = list(errors)
        if field is not None:
            self.errors.append({"field": field, "message": detail})

    def __reduce__(self) -> tuple[Any, ...]:
        """A task on another machine sends its refusal back pickled."""
        return Exception.__new__, (type(self), self.detail), vars(self)

    def document(self) -> dict[str, Any]:
        """The problem in the form of RFC 9457."""
        document = {
            "type": "about:blank",
            "title": _RENAMED.get(self.status) or HTTPStatus(self.status).phrase,
            "status": self.status,
            "detail": self.detail,
            "code": self.code,
        }
        return {**document, "errors": self.errors} if self.errors else document


class Malformed(Problem):
    status = 400


class Unauthorized(Problem):
    status = 401


class Forbidden(Problem):
    status = 403


class NotFound(Problem):
    status = 404


class Conflict(Problem):
    status = 409


class TooLarge(Problem):
    status = 413


class Invalid(Problem):
    status = 422


class TooMany(Problem):
    status = 429


class Unavailable(Problem):
    status = 503


def nearest(name: str, known: Iterable[str], *, likeness: float = 0.5) -> str | None:
    """The known name that most resembles `name`, whatever its case."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(name.casefold()[:200], by_folded, n=1, cutoff=likeness)
    return by_folded[matches[0]] if matches else None


def suggestion(name: str, known: Iterable[str]) -> str:
    """The sentence that follows "there is no such name": the nearest one, or else the choices."""
    names = list(known)
    if (match := nearest(name, names)) is not None:
        return f"Did you mean '{match}'?"
    return f"Choose from {listing(names, most=20)}." if names else "There are none."


def listing(names: Sequence[object], *, most: int = 5) -> str:
    """Names quoted for a message, cut short after `most`."""
    shown = ", ".join(f"'{name}'" for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
