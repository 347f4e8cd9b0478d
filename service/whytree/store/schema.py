"""Every table at once, for whatever works on the whole database."""

from whytree.store import (
    aliases,
    datasets,
    decisions,
    evaluations,
    history,
    jobs,
    keys,
    models,
    receipts,
    rules,
    runs,
    scores,
    versions,
)
from whytree.store.base import Base

__all__ = [
    "aliases",
    "datasets",
    "decisions",
    "evaluations",
    "history",
    "jobs",
    "keys",
    "metadata",
    "models",
    "receipts",
    "rules",
    "runs",
    "scores",
    "versions",
]

metadata = Base.metadata
