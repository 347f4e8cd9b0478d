"""Once a deletion has answered, a running service has the text in none of its files."""

import secrets
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from tests.api.calls import SUNNY, refused, store, succeeded, train, train_tennis
from tests.servers import Server, bytes_in, eventually
from whytree.settings import Settings
from whytree.store.backend.database import Database
from whytree.store.base import utc_now
from whytree.store.datasets import DatasetChunk
from whytree.store.decisions import Decision
from whytree.store.runs import ScoreChunk


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds the home folder and the temporary one."""
    return tmp_path_factory.mktemp("service")


@pytest.fixture(scope="module")
def server(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(folder))
        server = Server(folder / "home", workers=2, job_workers=1, decision_retention_days=30)
    train_tennis(server.client)
    for name in ("recording", "scoring"):
        train(server.client, name, "Play", dataset="weather", algorithm="c45")
    assert server.client.patch("/models/recording", json={"record_decisions": True}).is_success
    yield server
    server.stop()


@pytest.fixture
def database(server, folder):
    database = Database(Settings(home=folder / "home"))
    yield database
    database.disconnect()


@pytest.fixture
def text():
    return f"Applicant-{secrets.token_hex(8)}"


def decide(client, text):
    request = {"model": "recording", "row": SUNNY | {"Outlook": text}, "reference": text}
    return client.post("/predict", json=request, headers={"Idempotency-Key": text}).json()["decision_id"]


def newest_piece(database, chunks, owner, before):
    """Bytes of the newest chunk that were in no file before, since compression can hide a text."""
    with database.read() as session:
        content = session.scalar(select(chunks.content).order_by(owner.desc()))
    pieces = (content[start : start + 40] for start in range(0, len(content), 40))
    return next(piece for piece in pieces if piece not in before)


def delete(client, path, folder, traces):
    """Returns the traces that are left."""
    before = bytes_in(folder)
    assert all(trace in before for trace in traces)
    assert client.delete(path).status_code == 204
    after = bytes_in(folder)
    return [trace for trace in traces if trace in after]


def test_an_erased_decision_is_gone(server, folder, text):
    decision = decide(server.client, text)
    decide(server.client, "Someone else")
    assert delete(server.client, f"/decisions/{decision}", folder, [text.encode()]) == []
    assert b"Someone else" in bytes_in(folder)


def test_an_expired_decision_is_gone(server, folder, database, text):
    decision = decide(server.client, text)
    with database.write() as session:
        long_ago = utc_now() - timedelta(days=31)
        session.execute(update(Decision).where(Decision.id == decision).values(created_at=long_ago))
    assert text.encode() in bytes_in(folder)
    server.restart()  # rather than wait a minute for the next round of expiry
    eventually(lambda: server.client.get(f"/decisions/{decision}").status_code == 404)
    eventually(lambda: text.encode() not in bytes_in(folder))


@pytest.mark.parametrize("deleted", ["score", "dataset"])
def test_deleted_scores_and_datasets_are_gone(server, folder, database, text, deleted):
    client, before = server.client, bytes_in(folder)
    dataset = store(client, [SUNNY | {"Outlook": text, "note": secrets.token_hex(20)} for _ in range(200)])
    rows = newest_piece(database, DatasetChunk, DatasetChunk.dataset_id, before)
    before = bytes_in(folder)
    score = succeeded(client.post("/score", json={"model": "scoring", "dataset": dataset}))["url"]
    answers = newest_piece(database, ScoreChunk, ScoreChunk.score_id, before)
    if deleted == "score":
        assert delete(client, score, folder, [answers]) == []
    else:
        assert delete(client, f"/datasets/{dataset}", folder, [text.encode(), rows, answers]) == []


def test_what_jobs_said_of_a_deleted_dataset_is_gone(server, folder, text):
    client = server.client
    labelled = [SUNNY | {"Outlook": text, "Play": label} for label in ("Yes", "No", text) * 10]
    dataset = store(client, labelled)
    client.post("/evaluate", json={"model": "tennis", "dataset": dataset})
    client.post("/compare", json={"dataset": dataset, "target": "Play", "candidates": [{"algorithm": "c45"}]})
    refused(
        client.post("/train", json={"model": "m", "dataset": dataset, "target": "Play", "weight": "Outlook"})
    )
    assert delete(client, f"/datasets/{dataset}", folder, [text.encode()]) == []


def test_a_deleted_model_and_the_rows_it_was_sent_are_gone(server, folder, text):
    client = server.client
    rows = [{"name": name, "y": label} for name, label in [(text, text), ("other", "no")] * 20]
    version = train(client, "personal", rows=rows, algorithm="c45")
    assert client.delete("/models/personal").status_code == 204
    assert delete(client, f"/datasets/{version['dataset']}", folder, [text.encode()]) == []
