"""Starting on a database that is late, wrong or too new, and working through its outages."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from tests.runtime.held import HeldJob
from tests.runtime.scripted import COMMAND
from tests.runtime.test_serve import refusal
from tests.servers import environment, eventually
from whytree.problems import Invalid, Unavailable
from whytree.settings import Settings
from whytree.store.backend.database import Database
from whytree.store.backend.migrate import migrate


@pytest.mark.parametrize(
    "url",
    [
        "mysql://u:secret@localhost/d",
        "u:secret",
        "postgres://u:x@secret@localhost/d",
        "postgres://u:secret/d",
    ],
)
def test_a_wrong_url_is_refused_without_being_repeated(url):
    settings = Settings(database_url=url)
    with pytest.raises(Invalid, match="WHYTREE_DATABASE_URL") as raised:
        Database(settings)
    assert "secret" not in f"{raised.value} {settings}"


def test_a_database_of_a_newer_release_is_refused(new_storage):
    database = Database(Settings(**new_storage()))
    migrate(database)
    with database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Unavailable, match="newer release"):
        migrate(database)
    database.disconnect()


def test_a_refused_password_or_a_silent_server_stops_the_start_and_no_password_is_shown(postgres):
    url = postgres.new_database()
    wrong = refusal("--port", "0", database_url=url.replace(postgres.password, "mistyped"))
    postgres.stop()
    silent = refusal("--port", "0", database_url=url, database_wait_seconds=1)
    assert "password authentication failed" in wrong
    assert "WHYTREE_DATABASE_WAIT_SECONDS" in silent
    assert "mistyped" not in wrong
    assert postgres.password not in silent


def test_commits_are_synchronous_whatever_the_servers_default_and_a_restart_fails_no_later_call(postgres):
    url = postgres.new_database().replace("postgresql://", "postgres://")
    database = Database(Settings(database_url=url))
    with database.write() as session:
        session.execute(text("ALTER ROLE whytree SET synchronous_commit = off"))
    postgres.restart()
    with database.write() as session:
        assert session.scalar(text("SHOW synchronous_commit")) == "on"
    database.disconnect()


def test_a_worker_waits_for_its_database_needs_no_folder_and_serves_every_replica(
    postgres, start_server, tmp_path
):
    url, log = postgres.new_database(), tmp_path / "log"
    postgres.stop()
    settings = environment(database_url=url, home=tmp_path / "unused")
    with (
        log.open("w") as errors,
        subprocess.Popen([*COMMAND, "worker"], env=settings, stderr=errors) as worker,
    ):
        try:
            eventually(lambda: "waiting" in log.read_text())
            postgres.start()
            replicas = [start_server(command=COMMAND, database_url=url, job_workers=0) for _ in range(2)]
            asked = {"json": {"counter": "c"}, "headers": {"Idempotency-Key": "once"}}
            with ThreadPoolExecutor(8) as pool:
                answers = list(pool.map(lambda each: each.client.post("/scripted", **asked), replicas * 4))
        finally:
            worker.terminate()
    assert [answer.json()["result"]["number"] for answer in answers] == [1] * 8
    assert not (tmp_path / "unused").exists()


def test_a_running_job_rides_out_an_outage_longer_than_its_lease(postgres, start_server, tmp_path):
    url = postgres.new_database()
    server = start_server(command=COMMAND, database_url=url, job_lease_seconds=2, job_attempts=1)
    job = HeldJob(server.client, tmp_path)
    eventually(lambda: server.client.get(job.url).json()["progress"])
    postgres.stop()
    job.release()
    time.sleep(3)
    postgres.start()
    assert job.finish(server.client)["result"]["number"] == 1
    assert len((tmp_path / "pids").read_text().splitlines()) == 1
    assert server.client.post("/scripted", json={"counter": "next"}).status_code == 201
