import os
import signal
import sys

import pytest

from tests.api.calls import WEATHER, refused, succeeded, upload
from tests.runtime.held import HeldJob, have_ended
from tests.runtime.scripted import COMMAND
from tests.servers import Server, eventually


@pytest.fixture(scope="module")
def limited(new_storage):
    limits = {"job_timeout_seconds": 3, "job_memory_mb": 300, "max_queued_jobs": 1, "job_niceness": 1}
    server = Server(command=COMMAND, workers=1, job_workers=1, **limits, **new_storage())
    yield server.client
    server.stop()


def test_compiled_code_that_outlasts_the_time_limit_is_ended_and_the_setting_named(limited, tmp_path):
    job = HeldJob(limited, tmp_path, stuck=True)
    assert "WHYTREE_JOB_TIMEOUT_SECONDS" in job.finish(limited)["error"]["detail"]
    assert have_ended(job.processes()[0])


def test_a_job_over_the_memory_limit_is_ended_and_the_setting_named(limited, tmp_path):
    answer = limited.post("/scripted", json={"mebibytes": 320, "until": str(tmp_path / "never")})
    assert "WHYTREE_JOB_MEMORY_MB" in refused(answer)["detail"]


def test_a_job_within_its_limits_runs_at_a_lower_priority(limited):
    result = succeeded(limited.post("/scripted", json={"counter": "c", "mebibytes": 20}))
    assert result["nice"] == min(os.nice(0) + 1, 19)


def test_cancelling_ends_compiled_code(limited, tmp_path):
    job = HeldJob(limited, tmp_path, stuck=True)
    process, _ = job.processes()
    assert limited.post(f"{job.url}/cancel").json()["state"] == "cancelled"
    eventually(lambda: have_ended(process))


@pytest.mark.skipif(sys.platform != "linux", reason="rests on Linux's signal for a parent's death")
def test_compiled_code_does_not_outlive_its_worker(limited, tmp_path):
    job = HeldJob(limited, tmp_path, stuck=True)
    process, worker = job.processes()
    eventually(lambda: limited.get(job.url).json()["progress"])
    os.kill(worker, signal.SIGKILL)
    eventually(lambda: have_ended(process))
    limited.post(f"{job.url}/cancel")


def test_a_full_queue_refuses_new_jobs_but_not_retries(limited, tmp_path):
    def send(key):
        return limited.post("/scripted?wait=0", json={"counter": "c"}, headers={"Idempotency-Key": key})

    running = HeldJob(limited, tmp_path)
    running.processes()
    queued, turned_away, retried = send("first"), send("second"), send("first")
    running.release()
    assert "WHYTREE_MAX_QUEUED_JOBS" in refused(turned_away, 429)["detail"]
    assert int(turned_away.headers["Retry-After"]) > 0
    assert retried.json()["id"] == queued.json()["id"]
    limited.get(queued.headers["Location"], params={"wait": 30})
    assert limited.get(send("second").headers["Location"], params={"wait": 30}).json()["state"] == "succeeded"


def test_an_idempotency_key_is_refused_for_any_other_request(client):
    def by_name(**body):
        return client.post("/train", json=body, headers={"Idempotency-Key": "json"})

    def by_file(content, target="Play"):
        form = {"model": "m", "target": target}
        return client.post("/train", data=form, files={"file": content}, headers={"Idempotency-Key": "form"})

    upload(client, name="weather")
    first = succeeded(by_name(model="m", target="Play", dataset="weather"))
    assert succeeded(by_name(dataset="weather", target="Play", model="m")) == first
    assert succeeded(by_file(WEATHER)) == succeeded(by_file(WEATHER))
    for other in (
        by_name(model="m", target="Wind", dataset="weather"),
        by_file(WEATHER, "Wind"),
        by_file(WEATHER.replace(b"Sunny", b"Windy")),
    ):
        assert refused(other, 409)["code"] == "idempotency_key_reused"
