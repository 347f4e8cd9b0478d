import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from tests.runtime.held import HeldJob, have_ended
from tests.runtime.scripted import COMMAND
from tests.servers import Server, eventually
from whytree.operations.core import jobs
from whytree.operations.core.context import Service
from whytree.settings import Settings
from whytree.store.jobs import Job


@pytest.fixture(scope="module")
def storage(new_storage):
    return new_storage()


@pytest.fixture(scope="module")
def client(storage):
    server = Server(command=COMMAND, job_lease_seconds=2, **storage)
    yield server.client
    server.stop()


@pytest.fixture
def service(client, storage):
    service = Service(Settings(**storage))
    yield service
    service.database.disconnect()


@pytest.fixture
def run(client, tmp_path):
    """Runs a job that takes the next number from this test's own counter."""
    return lambda headers=None, **script: client.post(
        "/scripted", json={"counter": str(tmp_path), **script}, headers=headers
    )


@pytest.fixture
def held(client, tmp_path):
    job = HeldJob(client, tmp_path)
    yield job
    job.finish(client)


def test_a_job_that_succeeds_in_time_is_a_201_with_its_result(client, run):
    answer = run()
    job = answer.json()
    assert answer.status_code == 201
    assert (job["kind"], job["state"], job["progress"], job["error"]) == ("scripted", "succeeded", 1, None)
    assert job["result"]["number"] == 1
    assert job["finished_at"].endswith("Z")
    assert client.get(answer.headers["Location"]).json() == job


def test_a_route_that_starts_a_job_documents_its_wait_its_key_and_its_answers(client):
    operation = client.get("/openapi.json").json()["paths"]["/scripted"]["post"]
    assert {parameter["name"] for parameter in operation["parameters"]} == {"wait", "Idempotency-Key"}
    assert operation["responses"].keys() == {"201", "202", "422", "default"}


def test_a_longer_job_is_a_202_and_shows_its_progress(client, held):
    assert held.answer.status_code == 202
    eventually(lambda: client.get(held.url).json()["progress"] == 0.5)
    assert client.get(held.url, params={"wait": 0.05}).json()["state"] == "running"
    assert held.finish(client)["state"] == "succeeded"


@pytest.mark.parametrize("route", ["job", "list"])
def test_no_route_reports_a_new_version_before_caches_have_expired(client, held, route):
    def result():
        if route == "job":
            return client.get(held.url).json()["result"]
        return client.get("/jobs?limit=1").json()["items"][0]["result"]

    held.release()
    committing_at = eventually(result)["committing_at"]
    assert time.time() - committing_at >= Service.CACHE_SECONDS


@pytest.mark.parametrize(("when", "status"), [("in the job", 422), ("in the commit", 409)])
def test_a_jobs_problem_is_the_answer_and_nothing_is_stored(client, run, when, status):
    answer = run(refuse=when)
    assert (answer.status_code, answer.json()["detail"]) == (status, f"Refused {when}.")
    assert answer.headers["Content-Type"] == "application/problem+json"
    looked_up = client.get(answer.headers["Location"])
    assert (looked_up.status_code, looked_up.json()["state"]) == (200, "failed")
    assert looked_up.json()["error"] == answer.json()
    assert run().json()["result"]["number"] == 1


def test_a_request_refused_at_once_leaves_no_job_and_no_writes(client, run):
    before = client.get("/jobs").json()
    assert run(refuse="at once").status_code == 422
    assert client.get("/jobs").json() == before
    assert run().json()["result"]["number"] == 1


def test_a_bug_fails_the_job_without_showing_its_insides(run):
    answer = run(bug=True)
    assert (answer.status_code, answer.json()["code"]) == (500, "internal_error")
    assert "private value" not in answer.text


def test_sixteen_jobs_at_once_take_the_numbers_1_to_16(run):
    with ThreadPoolExecutor(16) as pool:
        numbers = pool.map(lambda _: run().json()["result"]["number"], range(16))
    assert sorted(numbers) == list(range(1, 17))


def test_retries_with_one_idempotency_key_share_one_job(run):
    with ThreadPoolExecutor(6) as pool:
        ids = set(pool.map(lambda _: run({"Idempotency-Key": "once"}).json()["id"], range(6)))
    assert len(ids) == 1
    assert run({"Idempotency-Key": "again"}).json()["result"]["number"] == 2
    assert run({"Idempotency-Key": "k" * 256}).json()["errors"][0]["field"] == "Idempotency-Key"


def test_cancelling_ends_the_process_and_stores_nothing(client, run, held):
    process, _ = held.processes()
    assert client.post(f"{held.url}/cancel").json()["state"] == "cancelled"
    eventually(lambda: have_ended(process))
    assert client.post(f"{held.url}/cancel").status_code == 200
    assert run().json()["result"]["number"] == 1


def test_a_job_cancelled_unnoticed_by_its_worker_still_stores_nothing(client, service, run, held):
    process, worker = held.processes()

    def freeze_holding_no_lock():
        with service.database.write() as session:
            session.connection()  # on SQLite, takes the one lock that there is
            os.kill(worker, signal.SIGSTOP)
            time.sleep(0.1)
            if not (is_free := session.scalars(select(Job.id).with_for_update(skip_locked=True)).all()):
                os.kill(worker, signal.SIGCONT)
            return is_free

    eventually(freeze_holding_no_lock)
    try:
        client.post(f"{held.url}/cancel")
        held.release()
        eventually(lambda: have_ended(process))
    finally:
        os.kill(worker, signal.SIGCONT)
    assert client.get(held.url).json()["state"] == "cancelled"
    assert run().json()["result"]["number"] == 1


def test_a_finished_job_cannot_be_cancelled(client, run):
    answer = client.post(f"{run().headers['Location']}/cancel")
    assert (answer.status_code, answer.json()["code"]) == (409, "job_finished")
    assert client.post("/jobs/none/cancel").status_code == 404


@pytest.mark.parametrize("victim", [0, 1], ids=["its process", "its worker"])
def test_a_killed_job_runs_again_and_commits_once(client, run, held, victim):
    first = held.processes()
    os.kill(first[victim], signal.SIGKILL)
    held.processes(attempt=2)
    assert have_ended(first[0])
    assert held.finish(client)["result"]["number"] == 1
    assert run().json()["result"]["number"] == 2


def test_a_job_that_keeps_dying_fails_with_the_reason(run, tmp_path):
    problem = run(die=True, pids=str(tmp_path / "pids")).json()
    assert problem["code"] == "job_crashed"
    assert "signal 9" in problem["detail"]
    assert len((tmp_path / "pids").read_text().splitlines()) == Settings.job_attempts


def test_a_job_that_outlasts_its_lease_is_not_started_twice_even_beside_a_long_write(
    client, service, held, tmp_path
):
    _, worker = held.processes()
    with service.database.write():  # on SQLite, no lease can be renewed meanwhile
        time.sleep(3.2)  # the lease, and a sweep by the idle worker
        os.kill(worker, signal.SIGSTOP)  # so that the sweep gets the lock first
    time.sleep(0.2)
    os.kill(worker, signal.SIGCONT)
    assert held.finish(client)["state"] == "succeeded"
    assert len((tmp_path / "pids").read_text().splitlines()) == 1


def test_a_job_whose_message_was_lost_still_runs(client, service, monkeypatch):
    monkeypatch.setattr(service.queue, "send", lambda job_id: None)
    job_id = jobs.submit(service, "scripted", lambda session: ({"counter": "lost"}, []))
    assert client.get(f"/jobs/{job_id}?wait=30").json()["state"] == "succeeded"


def test_jobs_are_listed_newest_first_in_pages_and_by_state(client, run):
    first, second = run().json()["id"], run().json()["id"]
    run(refuse="in the job")
    page = client.get("/jobs?state=succeeded&limit=1").json()
    following = client.get("/jobs", params={"state": "succeeded", "limit": 1, "cursor": page["next"]}).json()
    assert [page["items"][0]["id"], following["items"][0]["id"]] == [second, first]
    assert client.get("/jobs?kind=other").json() == {"items": [], "next": None}
