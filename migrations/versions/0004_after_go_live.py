"""Outcomes, the results and schedules of monitoring, and the role `audit`."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "outcomes",
        sa.Column("decision_id", TEXT, nullable=False),
        sa.Column("actual", TEXT, nullable=False),
        sa.Column("caller", TEXT, nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("decision_id", name=op.f("pk_outcomes")),
    )
    op.create_table(
        "monitorings",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("version_id", ROW_ID, nullable=False),
        sa.Column("n_alerts", sa.JSON(), nullable=False),
        sa.Column("document", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["version_id"], ["versions.id"], name=op.f("fk_monitorings_version_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_monitorings")),
    )
    op.create_index(op.f("ix_monitorings_version_id"), "monitorings", ["version_id"])
    op.add_column("models", sa.Column("monitor", sa.JSON(), nullable=True))
    op.add_column("models", sa.Column("monitor_due_at", sa.DateTime(), nullable=True))
    _allow_auditors()


def _allow_auditors() -> None:
    """On SQLite the keys' table is copied and dropped, which signs everyone out of the console."""
    with op.batch_alter_table("keys") as keys:
        keys.drop_constraint(op.f("ck_keys_role"), type_="check")
        keys.create_check_constraint(op.f("ck_keys_role"), "role IN ('predict', 'train', 'audit', 'admin')")
