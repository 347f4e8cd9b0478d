"""Recorded scoring runs, receipts for calls that are sent again, and the fingerprints of decisions."""

import hashlib
import hmac
from collections.abc import Iterator
from contextlib import contextmanager

import orjson
import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    _add_fingerprints()
    _add_runs()
    _tie_scores()
    _add_receipts()


def _add_fingerprints() -> None:
    op.add_column("decisions", sa.Column("fingerprint", TEXT, nullable=True))
    connection = op.get_bind()
    decided = sa.text(
        "SELECT versions.id, name, number FROM versions JOIN models ON models.id = model_id "
        "WHERE name IN (SELECT model_name FROM decisions)"
    )
    document = sa.text("SELECT document FROM versions WHERE id = :id").columns(document=sa.JSON)
    fill = sa.text(
        "UPDATE decisions SET fingerprint = :fingerprint WHERE version_id = :id "
        "OR (version_id IS NULL AND model_name = :name AND version_number = :number)"
    )
    for version in connection.execute(decided).mappings().all():
        fingerprint = connection.execute(document, {"id": version["id"]}).scalar_one()["fingerprint"]
        connection.execute(fill, {**version, "fingerprint": fingerprint})


def _add_runs() -> None:
    op.create_table(
        "runs",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("model_name", TEXT, nullable=False),
        sa.Column("version_number", sa.Integer(), nullable=False),
        sa.Column("fingerprint", TEXT, nullable=False),
        sa.Column("dataset", TEXT, nullable=False),
        sa.Column("version_id", ROW_ID, nullable=True),
        sa.Column("dataset_id", TEXT, nullable=True),
        sa.Column("reference_column", TEXT, nullable=True),
        sa.Column("n_rows", sa.BigInteger(), nullable=False),
        sa.Column("n_chunks", sa.Integer(), nullable=False),
        sa.Column("caller", TEXT, nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("erased_at", sa.DateTime(), nullable=True),
        sa.Column("erased_by", TEXT, nullable=True),
        sa.ForeignKeyConstraint(
            ["version_id"], ["versions.id"], name=op.f("fk_runs_version_id"), ondelete="RESTRICT"
        ),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name=op.f("fk_runs_dataset_id"), ondelete="RESTRICT"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_runs")),
    )
    op.create_index(op.f("ix_runs_model_name_id"), "runs", ["model_name", "id"])
    for column in ("version_id", "dataset_id", "created_at"):
        op.create_index(op.f(f"ix_runs_{column}"), "runs", [column])
    op.create_table(
        "run_chunks",
        sa.Column("run_id", TEXT, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("first_row", sa.BigInteger(), nullable=False),
        sa.Column("n_rows", sa.BigInteger(), nullable=False),
        sa.Column("bucket", sa.LargeBinary(), nullable=True),
        sa.Column("answers", sa.LargeBinary(), nullable=False),
        sa.Column("details", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_run_chunks_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "position", name=op.f("pk_run_chunks")),
    )


def _tie_scores() -> None:
    """Scores whose dataset is gone already stay, without one."""
    connection = op.get_bind()
    with _keeping("score_chunks"), op.batch_alter_table("scores") as scores:
        for column, table in (("dataset_id", "datasets"), ("run_id", "runs")):
            scores.add_column(sa.Column(column, TEXT, nullable=True))
            scores.create_foreign_key(
                op.f(f"fk_scores_{column}"), table, [column], ["id"], ondelete="CASCADE"
            )
            scores.create_index(op.f(f"ix_scores_{column}"), [column])
    made = sa.text(
        "SELECT result, dataset_id FROM jobs JOIN job_datasets ON job_id = jobs.id "
        "WHERE kind = 'score' AND state = 'succeeded'"
    ).columns(result=sa.JSON)
    tie = sa.text("UPDATE scores SET dataset_id = :dataset WHERE id = :id")
    for result, dataset in connection.execute(made).all():
        connection.execute(tie, {"dataset": dataset, "id": result["url"].removeprefix("/scores/")})


def _add_receipts() -> None:
    """The keys that jobs were started with become receipts, so a retry across the upgrade is still known."""
    receipts = op.create_table(
        "receipts",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("request_digest", TEXT, nullable=True),
        sa.Column("outcome", sa.JSON(), nullable=False),
        sa.Column("decision_id", TEXT, nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["decision_id"], ["decisions.id"], name=op.f("fk_receipts_decision_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_receipts")),
    )
    op.create_index(op.f("ix_receipts_decision_id"), "receipts", ["decision_id"])
    connection = op.get_bind()
    keyed = sa.text(
        "SELECT id, caller, idempotency_key, request_digest, created_at FROM jobs "
        "WHERE idempotency_key IS NOT NULL"
    ).columns(created_at=sa.DateTime)
    rows = [
        {
            "id": hashlib.sha256(orjson.dumps([caller, key])).hexdigest(),
            "request_digest": hmac.new(key.encode(), digest.encode(), "sha256").hexdigest(),
            "outcome": {"stored": job_id},
            "created_at": created_at,
        }
        for job_id, caller, key, digest, created_at in connection.execute(keyed)
    ]
    op.bulk_insert(receipts, rows)
    with _keeping("job_datasets"), op.batch_alter_table("jobs") as jobs:
        jobs.drop_constraint(op.f("uq_jobs_idempotency_key"), type_="unique")
        jobs.drop_column("idempotency_key")
        jobs.drop_column("request_digest")


@contextmanager
def _keeping(child: str) -> Iterator[None]:
    """On SQLite a table is altered by copying and dropping it, and the drop cascades to its child's rows."""
    if op.get_bind().dialect.name != "sqlite":
        yield
        return
    op.execute(f"CREATE TABLE kept AS SELECT * FROM {child}")
    yield
    op.execute(f"INSERT INTO {child} SELECT * FROM kept")
    op.execute("DROP TABLE kept")
