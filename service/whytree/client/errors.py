"""What the client raises."""

from collections.abc import Mapping
from typing import Any


class WhytreeError(Exception):
    """The base of the client's errors. Raised itself for what cannot be put into a request."""


class Unreachable(WhytreeError):
    """No answer came from the service. Unless `was_sent`, the request cannot have had an effect."""

    def __init__(self, message: str, was_sent: bool) -> None:
        super().__init__(message, was_sent)
        self.was_sent = was_sent

    def __str__(self) -> str:
        return str(self.args[0])


class ServiceError(WhytreeError):
    """The service refused a request, or a job failed. `problem` is the service's whole answer."""

    def __init__(self, problem: Mapping[str, Any]) -> None:
        super().__init__(problem)
        self.problem = problem
        self.status: int = problem["status"]
        self.code: str = problem["code"]
        self.detail: str = problem["detail"]
        self.errors: list[dict[str, Any]] = problem.get("errors", [])

    def __str__(self) -> str:
        return self.detail
