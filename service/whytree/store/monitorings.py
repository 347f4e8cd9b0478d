"""The results of monitoring."""

from typing import Any

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from whytree.store.base import Base
from whytree.store.versions import Version


class Monitoring(Base):
    """It is deleted with its version, and outlives the rows that it sums up."""

    __tablename__ = "monitorings"

    id: Mapped[str] = mapped_column(primary_key=True)
    version_id: Mapped[int] = mapped_column(ForeignKey(Version.id, ondelete="CASCADE"), index=True)
    # By code, so that a scrape of the metrics need not read the document.
    n_alerts: Mapped[dict[str, int]] = mapped_column(JSON)
    document: Mapped[dict[str, Any]] = mapped_column(JSON)
