"""However busy, the service keeps to its number of connections to PostgreSQL."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest
from sqlalchemy import text
from sqlalchemy.exc import OperationalError

from tests.api.calls import SUNNY, predict, train_tennis
from tests.servers import eventually
from whytree.settings import Settings
from whytree.store.backend.database import Database

COUNT = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'whytree'"


def test_writers_that_pile_up_stay_within_the_limit_and_leave_connections_to_readers(postgres, start_server):
    url = postgres.new_database()
    server = start_server(database_url=url, workers=1, job_workers=1, database_connections=9)
    train_tennis(server.client)
    holder, counts, done = (
        Database(Settings(database_url=f"{url}?application_name=test")),
        [],
        threading.Event(),
    )

    def count():
        with psycopg.connect(url, autocommit=True) as watcher:
            while not done.wait(0.005):
                counts.append(watcher.execute(COUNT).fetchone()[0])

    def n_waiting():
        with holder.read() as session:
            return session.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted"))

    with ThreadPoolExecutor(31) as pool, ExitStack() as stack:
        stack.callback(done.set)
        pool.submit(count)
        with holder.write():
            uploads = [
                pool.submit(server.client.post, "/datasets", content=f"a,b\n{n},2\n") for n in range(30)
            ]
            eventually(lambda: n_waiting() >= 4)
            for _ in range(20):
                assert server.client.get("/models").status_code == 200
                assert predict(server.client, "tennis", row=SUNNY)["prediction"] == "No"
        assert {upload.result().status_code for upload in uploads} == {201}
    holder.disconnect()
    assert 4 <= max(counts) <= 9 + 4  # the job worker has up to 4


def test_a_wait_for_a_connection_ends_as_an_outage_does(postgres, monkeypatch):
    monkeypatch.setattr("whytree.store.backend.database.BUSY_SECONDS", 0.1)
    database = Database(Settings(database_url=postgres.new_database(), workers=2, database_connections=6))
    holding, done = threading.Barrier(3), threading.Event()

    def hold():
        with database.read():
            holding.wait()
            done.wait()

    with ThreadPoolExecutor(2) as pool, ExitStack() as stack:
        stack.callback(done.set)
        for _ in range(2):
            pool.submit(hold)
        holding.wait()
        with pytest.raises(OperationalError, match="WHYTREE_DATABASE_CONNECTIONS"), database.read():
            pass


def test_threads_that_each_read_inside_a_read_all_finish(postgres):
    database = Database(Settings(database_url=postgres.new_database(), database_connections=1))

    def read_twice(number):
        with database.read() as outer:
            outer.execute(text("SELECT pg_sleep(0.01)"))
            with database.read() as inner:
                return inner.scalar(text(f"SELECT {number}"))

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(read_twice, range(24))) == list(range(24))
    database.disconnect()
