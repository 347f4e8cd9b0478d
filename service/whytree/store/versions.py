"""Versions of a model, and the rows that belong to one. A stored version never changes."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, validates

from whytree.problems import Invalid
from whytree.store.base import Base, RowId, utc_now
from whytree.store.datasets import Dataset
from whytree.store.models import Model

# PostgreSQL would store more, but can neither return nor back up a value of over 511 MiB.
_MOST_MODEL_MB = 500


class Version(Base):
    __tablename__ = "versions"
    # Caches are keyed by id, so SQLite must not hand out a deleted row's id again.
    __table_args__ = (UniqueConstraint("model_id", "number"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(RowId, primary_key=True)
    model_id: Mapped[int] = mapped_column(ForeignKey(Model.id, ondelete="CASCADE"))
    number: Mapped[int]
    dataset_id: Mapped[str | None] = mapped_column(ForeignKey(Dataset.id, ondelete="RESTRICT"), index=True)
    validation_id: Mapped[str | None] = mapped_column(ForeignKey(Dataset.id, ondelete="RESTRICT"), index=True)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    # JSON rather than JSONB, which would reorder the keys.
    document: Mapped[dict[str, Any]] = mapped_column(JSON)
    content: Mapped[bytes] = mapped_column(deferred=True)

    @validates("content")
    def _check_size(self, _name: str, content: bytes) -> bytes:
        if len(content) > _MOST_MODEL_MB * 2**20:
            detail = (
                f"The model takes {len(content) / 2**20:,.0f} MiB, over the limit of {_MOST_MODEL_MB}. "
                "Make it smaller with `min_leaf`, `max_leaves` or `n_trees`."
            )
            raise Invalid("model_too_large", detail)
        return content


class Alias(Base):
    """A name, such as `production`, that points at a version of a model."""

    __tablename__ = "aliases"

    model_id: Mapped[int] = mapped_column(ForeignKey(Model.id, ondelete="RESTRICT"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    version_id: Mapped[int] = mapped_column(ForeignKey(Version.id, ondelete="RESTRICT"), index=True)


class Rule(Base):
    """One of a version's rules, with columns to filter and sort by."""

    __tablename__ = "rules"

    version_id: Mapped[int] = mapped_column(ForeignKey(Version.id, ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    prediction: Mapped[str]
    support: Mapped[float | None]
    confidence: Mapped[float | None]
    lift: Mapped[float | None]
    # The positions of the features tested, as ",3,7,", which LIKE can search.
    features: Mapped[str]
    # The rule as the API shows it, in JSON.
    document: Mapped[str]


class Evaluation(Base):
    """How a version scored on a dataset. It is deleted with its version, and outlives the dataset."""

    __tablename__ = "evaluations"

    id: Mapped[str] = mapped_column(primary_key=True)
    version_id: Mapped[int] = mapped_column(ForeignKey(Version.id, ondelete="CASCADE"), index=True)
    document: Mapped[dict[str, Any]] = mapped_column(JSON)
