"""What the migrations make of rows that the first release stored."""

import hashlib

import orjson
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, func, insert, select

from whytree.operations.core import jobs, keys
from whytree.operations.core.context import Service
from whytree.operations.core.idempotency import Idempotency
from whytree.operations.monitoring.monitoring import open_alerts
from whytree.operations.registry.models import get_model
from whytree.settings import Settings
from whytree.store.backend.migrate import migrate
from whytree.store.base import utc_now
from whytree.store.decisions import Decision
from whytree.store.history import acting_key
from whytree.store.jobs import JobDataset
from whytree.store.monitorings import Monitoring
from whytree.store.outcomes import Outcome
from whytree.store.runs import Score, ScoreChunk

ASKED = {"path": "/score"}
DIGEST = hashlib.sha256(orjson.dumps(ASKED)).hexdigest()
JOB = {"kind": "score", "state": "succeeded", "progress": 1, "attempt": 1, "n_crashes": 0, "payload": {}}
DECISION = {"model_name": "m", "answer": "{}"}
EARLIER_ROWS = [
    ("datasets", {"id": "d", "sha256": "", "n_rows": 1, "columns": [], "read_as": {}, "warnings": []}),
    ("models", {"id": 1, "name": "m", "record_decisions": True}),
    (
        "versions",
        {"id": 1, "model_id": 1, "number": 2, "document": {"fingerprint": "f", "x": "\0"}, "content": b""},
    ),
    ("decisions", DECISION | {"id": "kept", "version_number": 2, "version_id": 1}),
    ("decisions", DECISION | {"id": "erased", "version_number": 2}),
    ("decisions", DECISION | {"id": "of a deleted version", "version_number": 1}),
    *(("scores", {"id": each, "columns": [], "n_chunks": 1}) for each in ("tied", "orphan")),
    *(("score_chunks", {"score_id": each, "position": 0, "content": b""}) for each in ("tied", "orphan")),
    (
        "jobs",
        JOB
        | {"id": "j", "result": {"url": "/scores/tied"}, "idempotency_key": "k", "request_digest": DIGEST},
    ),
    ("jobs", JOB | {"id": "other", "result": {"url": "/scores/orphan"}}),
    ("keys", {"name": "ops", "role": "admin", "sha256": "s"}),
    ("job_datasets", {"job_id": "j", "dataset_id": "d"}),
]


def test_scores_get_their_dataset_decisions_their_fingerprint_and_jobs_their_receipt(new_storage):
    service, config, earlier = Service(Settings(**new_storage())), Config(), MetaData()
    config.set_main_option("script_location", "whytree:migrations")
    with service.database.write() as session:
        config.attributes["connection"] = session.connection()
        command.upgrade(config, "0001")
        earlier.reflect(session.connection())
        for name, row in EARLIER_ROWS:
            table, usual = earlier.tables[name], {"created_at": utc_now(), "added_version": False}
            session.execute(insert(table), {key: usual[key] for key in usual if key in table.c} | row)

    migrate(service.database)

    with service.database.read() as session:
        assert dict(session.execute(select(Score.id, Score.dataset_id)).all()) == {
            "tied": "d",
            "orphan": None,
        }
        fingerprints = dict(session.execute(select(Decision.id, Decision.fingerprint)).all())
        assert fingerprints == {"kept": "f", "erased": "f", "of a deleted version": None}
        counts = [session.scalar(select(func.count()).select_from(each)) for each in (ScoreChunk, JobDataset)]
        assert counts == [2, 1]
    acting_key.set(None)  # an earlier test may have called with a key
    assert jobs.submit(service, "score", lambda _: ({}, []), Idempotency.of("k", ASKED)) == "j"
    keys.create_key(service, "auditor", "audit")
    assert [(each.name, each.role) for each in keys.list_keys(service, limit=9, cursor=None).items] == [
        ("auditor", "audit"),
        ("ops", "admin"),
    ]
    with service.database.write() as session:
        session.add(Outcome(decision_id="kept", actual="1", created_at=utc_now()))
        session.add(Monitoring(id="r", version_id=1, n_alerts={"rule_decay": 2}, document={}))
    assert open_alerts(service)["m", "rule_decay"] == 2
    assert get_model(service, "m")["monitor"] is None
    service.database.disconnect()
