"""Scores no longer need a copy of their dataset's rows. Those that are stored already have one."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("scores", sa.Column("has_inputs", sa.Boolean(), nullable=False, server_default=sa.true()))
