"""Console sessions, and the note that a service has had a key."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

# A revoked key left no row, but its name stays on what it did.
KEY_NAMES = [
    ("keys", "name"),
    ("history", "caller"),
    ("jobs", "caller"),
    ("decisions", "caller"),
    ("decisions", "erased_by"),
]


def upgrade() -> None:
    op.create_table(
        "console_sessions",
        sa.Column("sha256", TEXT, nullable=False),
        sa.Column("key_name", TEXT, nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["key_name"], ["keys.name"], name=op.f("fk_console_sessions_key_name"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("sha256", name=op.f("pk_console_sessions")),
    )
    requirement = op.create_table(
        "key_requirement",
        sa.Column("since", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("since", name=op.f("pk_key_requirement")),
    )
    if any(_has_a_value(table, column) for table, column in KEY_NAMES):
        op.bulk_insert(requirement, [{"since": datetime.now(UTC).replace(tzinfo=None)}])


def _has_a_value(table: str, column: str) -> bool:
    found = sa.exists().select_from(sa.table(table)).where(sa.column(column).is_not(None))
    return bool(op.get_bind().scalar(sa.select(found)))
