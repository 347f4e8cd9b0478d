"""What a kind of job must supply."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

Payload = dict[str, Any]
# Takes the share done, from 0 to 1. It costs one write to memory, so call it freely, from any thread.
Progress = Callable[[float], None]
# Stores what the job made, in the transaction that records its success, and returns its result.
Commit = Callable[[Session], dict[str, Any]]


@dataclass(frozen=True)
class Work:
    run: Callable[[Payload, Progress], Commit]
    adds_version: bool
