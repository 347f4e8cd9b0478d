"""Seeded kills under mixed load. The seed fixes the faults and their order; the timing is the machine's."""

import gzip
import itertools
import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from random import Random
from threading import Event

import httpx
import pytest
from sqlalchemy import func, select

from tests.api.calls import noisy_rows, pages_of, rules_of, store, succeeded
from tests.faults.deployment import Deployment
from tests.postgres import Postgres
from tests.servers import eventually
from whytree.settings import Settings
from whytree.store.backend.database import Database
from whytree.store.jobs import Job
from whytree.store.runs import Score
from whytree.store.versions import Evaluation

N_KILLS = int(os.environ.get("KILLS", "50"))
SEED = int(os.environ.get("SEED", "0"))
ROWS = noisy_rows(3000, seed=0)
REQUESTS = {
    "train": {
        "model": "m",
        "target": "y",
        "dataset": "rows",
        "algorithm": "cart",
        "params": {"pruning": "none"},
    },
    "prune": {"model": "m", "version": 1, "method": "reduced_error", "validation": "other"},
    "evaluate": {"model": "m", "version": 1, "dataset": "other"},
    "score": {"model": "m", "version": 1, "dataset": "rows"},
}
N_UPLOADED_ROWS = 900
ADDS_VERSION = ("train", "prune")


class Load:
    """Callers who retry, as the manual tells them to."""

    def __init__(self, deployment):
        self._deployment = deployment
        self.is_over = Event()
        self.acknowledged, self.uploaded = {}, []

    def run_jobs(self, caller):
        random = Random(f"{SEED} {caller}")
        with httpx.Client(timeout=30, trust_env=False) as client:
            for count in itertools.takewhile(lambda _: not self.is_over.is_set(), itertools.count()):
                kind, key = random.choice(list(REQUESTS)), f"{caller}-{count}"
                body = REQUESTS[kind] | ({"description": key} if kind in ADDS_VERSION else {})
                job = self._call(
                    client, "POST", f"/{kind}?wait=0", json=body, headers={"Idempotency-Key": key}
                )
                self.acknowledged[key] = job
                deadline, starts = time.monotonic() + 120, set()
                while (seen := self._call(client, "GET", f"/jobs/{job['id']}?wait=5"))["finished_at"] is None:
                    # Many starts mean that it keeps being interrupted; one or none, that it is stuck.
                    starts.add(seen["started_at"])
                    assert time.monotonic() < deadline, f"never ended, with the starts {starts}: {seen}"

    def upload(self):
        """Tables that unpack to enough for a bulk worker. A retry must find what the first attempt stored."""
        with httpx.Client(timeout=60, trust_env=False) as client:
            while not self.is_over.wait(0.5):
                key = str(len(self.uploaded))
                table = gzip.compress(b"key,text\n" + f"k{key},{'x' * 5000}\n".encode() * N_UPLOADED_ROWS, 1)
                self.uploaded.append(
                    self._call(
                        client,
                        "POST",
                        "/datasets",
                        content=table,
                        headers={"Idempotency-Key": f"upload {key}"},
                    )
                )

    def wait_for_another_job(self):
        n_before = len(self.acknowledged)
        eventually(lambda: len(self.acknowledged) > n_before, 60)

    def predict(self):
        """How many predictions were made by the newest version."""
        with httpx.Client(timeout=30, trust_env=False) as client:
            count = 0
            while not self.is_over.wait(0.1):
                self._call(client, "POST", "/predict", json={"model": "m", "row": {"a": 0.9, "b": 0.5}})
                count += 1
        return count

    def _call(self, client, method, path, **options):
        def answered():
            try:
                answer = client.request(method, self._deployment.web.url + path, **options)
            except httpx.TransportError:
                return None
            assert answer.is_success or answer.status_code == 503, answer.text
            return answer.is_success and answer.json()

        return eventually(answered, 60)


@pytest.fixture(params=["SQLite", "PostgreSQL"])
def deployed(request, tmp_path):
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres()) if request.param == "PostgreSQL" else None
        storage = {"home": tmp_path, "database_url": postgres.new_database() if postgres else ""}
        deployment, database = Deployment(Random(SEED), postgres, **storage), Database(Settings(**storage))
        stack.callback(deployment.stop)
        stack.callback(database.disconnect)
        yield deployment, database


def contents(client, kind, result):
    """All that a job stored, which must not depend on what happened to it on the way."""
    if kind in ADDS_VERSION:
        asked = {
            "model": "m",
            "version": result["version"],
            "rows": [{"a": row["a"], "b": row["b"]} for row in ROWS[:20]],
        }
        predicted = [each["prediction"] for each in client.post("/predict", json=asked).json()["predictions"]]
        return result["fingerprint"], rules_of(client, version=result["version"]), predicted
    return client.get(result["url"]).text if kind == "score" else (result["metrics"], result["rules"])


def test_no_acknowledged_job_is_lost_and_none_takes_effect_twice_or_in_part(deployed):
    deployment, database = deployed
    client = deployment.web.client
    store(client, ROWS, name="rows")
    store(client, noisy_rows(1000, seed=1), name="other")
    undisturbed = {
        kind: contents(client, kind, succeeded(client.post(f"/{kind}", json=body)))
        for kind, body in REQUESTS.items()
    }

    random, load = Random(SEED), Load(deployment)
    faults = list(itertools.islice(itertools.cycle(deployment.faults), N_KILLS))
    random.shuffle(faults)
    with ThreadPoolExecutor(5) as pool:
        callers = [
            pool.submit(load.predict),
            pool.submit(load.upload),
            *(pool.submit(load.run_jobs, caller) for caller in range(3)),
        ]
        try:
            for fault in faults:
                if any(caller.done() for caller in callers):  # it has failed, which a long run must not hide
                    break
                deployment.busy_worker()
                time.sleep(random.uniform(0, 0.6))
                fault()
                load.wait_for_another_job()
        finally:
            load.is_over.set()
            n_predictions, *_ = [caller.result() for caller in callers]

    client = deployment.web.client
    with database.read() as session:
        jobs = {job.id: job for job in session.scalars(select(Job))}
        n_stored = [session.scalar(select(func.count(table.id))) for table in (Evaluation, Score)]
    assert len(jobs) == len(load.acknowledged) + len(REQUESTS)
    for job in (jobs[told["id"]] for told in load.acknowledged.values()):
        assert job.state == "succeeded", job.error
        assert contents(client, job.kind, job.result) == undisturbed[job.kind]
    n_jobs = Counter(job.kind for job in jobs.values())
    assert n_stored == [n_jobs["evaluate"], n_jobs["score"]]
    versions = list(itertools.chain(*pages_of(client, "/models/m/versions")))
    assert [version["version"] for version in versions] == list(
        range(1, n_jobs["train"] + n_jobs["prune"] + 1)
    )
    assert Counter(version["description"] for version in versions[2:]) == Counter(
        key for key, job in load.acknowledged.items() if job["kind"] in ADDS_VERSION
    )
    datasets = itertools.chain(*pages_of(client, "/datasets"))
    assert [each["id"] for each in datasets if each["name"] is None][::-1] == [
        each["id"] for each in load.uploaded
    ]
    for key, dataset in enumerate(load.uploaded):
        cells = client.get(f"/datasets/{dataset['id']}/contingency?column=key").json()["cells"]
        assert cells == [{"values": [f"k{key}"], "count": N_UPLOADED_ROWS}]
    n_reruns = sum(job.attempt - 1 for job in jobs.values())
    assert n_reruns > 0, "no kill met a running job"
    print(
        f"\n{dict(Counter(fault.__name__ for fault in faults))}: {len(load.acknowledged)} jobs acknowledged, "
        f"{n_reruns} reruns, {len(versions)} versions, {len(load.uploaded)} uploads, "
        f"{n_predictions} predictions"
    )
