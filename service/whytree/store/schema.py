"""Every table at once, for whatever works on the whole database."""

from whytree.store import aliases, datasets, jobs, models, rules, versions
from whytree.store.base import Base

__all__ = ["aliases", "datasets", "jobs", "metadata", "models", "rules", "versions"]

metadata = Base.metadata
