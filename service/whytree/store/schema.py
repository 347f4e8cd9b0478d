"""Every table at once, for whatever works on the whole database."""

from whytree.store import aliases, datasets, jobs, models, rules, scores, versions
from whytree.store.base import Base

__all__ = ["aliases", "datasets", "jobs", "metadata", "models", "rules", "scores", "versions"]

metadata = Base.metadata
