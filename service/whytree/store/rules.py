"""A version's rules, one row each, with columns to filter and sort by."""

from sqlalchemy import Double, ForeignKey, Text
from sqlalchemy.orm import Mapped, mapped_column

from whytree.store.base import Base
from whytree.store.versions import Version


class Rule(Base):
    __tablename__ = "rules"

    version_id: Mapped[int] = mapped_column(ForeignKey(Version.id, ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    prediction: Mapped[str] = mapped_column(Text)
    support: Mapped[float | None] = mapped_column(Double)
    confidence: Mapped[float | None] = mapped_column(Double)
    lift: Mapped[float | None] = mapped_column(Double)
    # The positions of the features tested, as ",3,7,", which LIKE can search.
    features: Mapped[str] = mapped_column(Text)
    # The rule as the API shows it, in JSON.
    document: Mapped[str] = mapped_column(Text)
