"""Access keys, and the console's sessions. Only the digests of their secrets are stored."""

from datetime import datetime

from sqlalchemy import CheckConstraint, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from whytree.store.base import Base, utc_now

# Each role, with those whose rights it has.
INCLUDED = {
    "predict": {"predict"},
    "train": {"predict", "train"},
    "audit": {"audit"},
    "admin": {"predict", "train", "audit", "admin"},
}
ROLES = tuple(INCLUDED)


class Key(Base):
    __tablename__ = "keys"
    __table_args__ = (CheckConstraint(f"role IN {ROLES}", name="role"),)

    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]
    sha256: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class KeyRequirement(Base):
    """Its one row comes with the first key, and keeps the service closed when the last is revoked."""

    __tablename__ = "key_requirement"

    since: Mapped[datetime] = mapped_column(primary_key=True, default=utc_now)


class ConsoleSession(Base):
    __tablename__ = "console_sessions"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    key_name: Mapped[str] = mapped_column(ForeignKey(Key.name, ondelete="CASCADE"))
    expires_at: Mapped[datetime]
