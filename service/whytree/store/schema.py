"""Every table at once, for whatever works on the whole database. Importing a table adds it to `metadata`."""

# ruff: noqa: F401
from whytree.store import (
    datasets,
    decisions,
    history,
    jobs,
    keys,
    models,
    monitorings,
    outcomes,
    receipts,
    runs,
    versions,
)
from whytree.store.base import Base

metadata = Base.metadata
