"""A version's rules, one row each, with columns to filter and sort by."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from whytree.store.base import Base
from whytree.store.versions import Version


class Rule(Base):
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
