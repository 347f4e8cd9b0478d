"""Names, such as `production`, that point at a version of a model."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from whytree.store.base import Base
from whytree.store.models import Model
from whytree.store.versions import Version


class Alias(Base):
    __tablename__ = "aliases"

    model_id: Mapped[int] = mapped_column(ForeignKey(Model.id, ondelete="RESTRICT"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    version_id: Mapped[int] = mapped_column(ForeignKey(Version.id, ondelete="RESTRICT"), index=True)
