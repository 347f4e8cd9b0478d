"""Where SQLite and PostgreSQL, as they come or as an operator set them up, would fail the service."""

import sqlite3
import time

import psycopg
import pytest
from sqlalchemy import select, text, update
from sqlalchemy.exc import OperationalError

from tests.api.calls import refused, succeeded, train_tennis, upload
from whytree.operations.core.context import Service
from whytree.operations.core.readiness import check_ready
from whytree.operations.datasets import storing
from whytree.operations.serving import scoring
from whytree.problems import NotFound, Unavailable
from whytree.settings import Settings
from whytree.store.backend.database import database_time
from whytree.store.backend.migrate import migrate
from whytree.store.datasets import DatasetChunk
from whytree.store.models import Model


@pytest.fixture
def start():
    """Makes a migrated service of the test's own."""
    services = []

    def start(**settings):
        services.append(Service(Settings(**settings)))
        migrate(services[-1].database)
        return services[-1]

    yield start
    for service in services:
        service.database.disconnect()


def add_model(service, name, description=None):
    with service.database.write() as session:
        session.add(Model(name=name, description=description))


def administer(url, statement):
    with psycopg.connect(url, autocommit=True, options="-c default_transaction_read_only=off") as connection:
        connection.execute(statement)


def test_the_write_ahead_log_shrinks_after_a_large_write(start, tmp_path):
    service, log = start(home=tmp_path), tmp_path / "whytree.db-wal"
    add_model(service, "large", "x" * 40 * 2**20)
    assert log.stat().st_size > 40 * 2**20
    add_model(service, "small")
    assert log.stat().st_size <= 32 * 2**20


def test_the_queues_file_is_synced_enough_to_stay_whole_in_a_power_cut(start, tmp_path):
    storage = start(home=tmp_path).queue._storage
    assert storage.sql("SELECT * FROM pragma_journal_mode, pragma_synchronous", results=True) == [("wal", 1)]


def test_a_damaged_queue_is_reported(start, tmp_path):
    (tmp_path / "queue.db").write_bytes(b"x" * 5000)
    with pytest.raises(Unavailable, match="job queue"):
        check_ready(start(home=tmp_path))


def test_an_sqlite_that_is_too_old_is_named(start, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(Unavailable, match=r"3\.35"):
        start(home=tmp_path)


def test_a_download_holds_no_transaction_and_breaks_off_if_its_rows_are_deleted(client, service, monkeypatch):
    monkeypatch.setattr("whytree.tables.chunks._MOST_ROWS", 4)
    train_tennis(client)
    dataset = storing.get_dataset(service, upload(client).json()["id"])
    url = succeeded(client.post("/score", json={"model": "tennis", "dataset": dataset.id}))["url"]
    score = scoring.get_score(service, url.rpartition("/")[2])
    downloads = [storing.rows_as_csv(service, dataset), scoring.as_csv(service, score)]
    assert all(next(download) for download in downloads)
    assert service.database.engine.pool.checkedout() == 0
    for address in (url, f"/datasets/{dataset.id}"):
        assert client.delete(address).status_code == 204
    for download in downloads:
        with pytest.raises(NotFound):
            list(download)


def test_long_texts_are_stored_in_chunks_of_bounded_size(client, service, monkeypatch):
    monkeypatch.setattr("whytree.tables.chunks._MOST_BYTES", 2000)
    content = "n,note\n" + "".join(f"{n},x{7 ** (n * 20)}\n" for n in range(40))
    upload(client, content, name="notes")
    with service.database.read() as session:
        assert max(map(len, session.scalars(select(DatasetChunk.content)))) <= 2000
    assert client.get("/datasets/notes/rows?format=csv").text == content
    assert [row["n"] for row in client.get("/datasets/notes/rows").json()["items"]] == list(range(40))


def test_a_model_too_large_to_read_back_is_refused_and_nothing_is_stored(client, monkeypatch):
    train_tennis(client)
    exported = client.get("/models/tennis/versions/1/export?format=json").content
    monkeypatch.setattr("whytree.store.versions._MOST_MODEL_MB", 0)
    assert refused(client.post("/models/copy/import", content=exported))["code"] == "model_too_large"
    assert client.get("/models/copy").status_code == 404


def test_a_servers_own_defaults_change_nothing(postgres, start):
    url = postgres.new_database()
    administer(url, "CREATE DATABASE danish TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'da'")
    for default in ("datestyle = 'SQL, DMY'", "idle_in_transaction_session_timeout = 300"):
        administer(url, f"ALTER ROLE whytree SET {default}")
    service, names = start(database_url=f"{url.rpartition('/')[0]}/danish"), ["B", "aa", "b"]
    for name in names:
        add_model(service, name)
    with service.database.read() as session:
        assert database_time(session).tzinfo
        time.sleep(0.5)
        assert session.scalars(select(Model.name).order_by(Model.name)).all() == names


def test_a_database_that_cannot_hold_every_character_is_refused(postgres, start):
    url = postgres.new_database()
    administer(url, "CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'")
    with pytest.raises(Unavailable, match="UTF8"):
        start(database_url=f"{url.rpartition('/')[0]}/latin")


def test_a_read_only_server_counts_as_an_outage_that_ends_when_it_takes_writes(postgres, start):
    service = start(database_url=(url := postgres.new_database()))
    administer(url, "ALTER ROLE whytree SET default_transaction_read_only = on")
    service.database.disconnect()
    with pytest.raises(OperationalError):
        add_model(service, "early")
    administer(url, "ALTER ROLE whytree RESET ALL")
    add_model(service, "late")


def test_a_frozen_writer_loses_its_locks_even_out_of_turn(postgres, start, monkeypatch):
    monkeypatch.setattr("whytree.store.backend.database.BUSY_SECONDS", 1)
    service = start(database_url=postgres.new_database())
    add_model(service, "m")

    def freeze_while_another_writes():
        with service.database.write(in_turn=False) as frozen:
            frozen.execute(update(Model).values(description="lost"))
            time.sleep(0.6)
            with service.database.write() as session:
                session.execute(update(Model).values(description="kept"))
            frozen.execute(text("SELECT 1"))

    with pytest.raises(OperationalError, match="idle-in-transaction"):
        freeze_while_another_writes()
    with service.database.read() as session:
        assert session.scalar(select(Model.description)) == "kept"


def test_the_queue_answers_at_the_first_call_after_a_restart(postgres, start):
    service = start(database_url=postgres.new_database())
    service.queue.send("before")
    postgres.restart()
    service.queue.send("after")
    postgres.restart()
    assert service.queue.waiting() == {"before", "after"}
