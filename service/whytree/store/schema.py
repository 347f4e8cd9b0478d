"""Every table at once, for whatever works on the whole database."""

from whytree.store import aliases, datasets, evaluations, jobs, models, rules, scores, versions
from whytree.store.base import Base

__all__ = ["aliases", "datasets", "evaluations", "jobs", "metadata", "models", "rules", "scores", "versions"]

metadata = Base.metadata
