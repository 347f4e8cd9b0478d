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
    rules,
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
    "rules",
    "scores",
    "versions",
]

metadata = Base.metadata
