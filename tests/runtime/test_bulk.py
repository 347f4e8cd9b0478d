"""Large requests are answered by bulk workers, as a web worker would answer them, and cannot take it down."""

import gzip
import json
import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from tests.api.calls import (
    PENGUINS,
    SUNNY,
    WEATHER,
    graded_rows,
    predict,
    refused,
    train,
    train_tennis,
    upload,
)
from tests.servers import eventually

KEY = "bulk-test-admin-key-0123456789"
# A few kilobytes that unpack to more than a web worker reads.
LARGE = gzip.compress(b"text,y\n" + (b"x" * 5000 + b",a\n" + b"z" * 5000 + b",b\n") * 500)


def patched(*lines):
    """A service's command, with some of its constants changed."""
    imports = (
        "import whytree.api.core.sorting as sorting, whytree.jobs.bulk as bulk, whytree.jobs.memory as memory"
    )
    return [sys.executable, "-c", "; ".join([imports, *lines, "import whytree.__main__"])]


ALL_IN_BULK = patched("sorting.LIGHT_SECONDS = sorting.HEAVY_SECONDS = 0", "sorting._MOST_BODY_BYTES = 100")


def bulk_child(server):
    """The process that works on a large request, in a service without job workers."""

    def working():
        for child in psutil.Process(server.process.pid).children():
            if not any(each.status == psutil.CONN_LISTEN for each in child.net_connections()):
                yield from child.children()

    return eventually(lambda: next(working(), None))


def held_up(server, pool):
    """A large upload whose process has been stopped in its work."""
    wide = ",".join(f"c{place}" for place in range(1500)) + ("\n" + ",".join("1" * 1500)) * 3
    answer = pool.submit(
        httpx.post, f"{server.url}/datasets?name=wide", content=wide, timeout=60, trust_env=False
    )
    child = bulk_child(server)
    eventually(lambda: child.num_threads() > 2)  # it has its task, and Polars has begun
    child.suspend()
    return answer, child


def test_a_bulk_worker_gives_the_answer_that_a_web_worker_gives(start_server):
    plain = start_server(workers=1, job_workers=1, admin_key=KEY).client
    bulk = start_server(command=ALL_IN_BULK, workers=1, job_workers=0, admin_key=KEY).client
    for client in (plain, bulk):
        client.headers["Authorization"] = f"Bearer {KEY}"
    fields = {"model": "m", "target": "species", "algorithm": "cart"}
    job = bulk.post("/train", data=fields, files={"file": PENGUINS})
    assert (job.status_code, job.json()["state"]) == (201, "succeeded")
    assert refused(bulk.post("/train", data=fields | {"target": "x"}, files={"file": PENGUINS}))
    dataset = f"/datasets/{job.json()['result']['dataset']}"
    rows = plain.get(f"{dataset}/rows").json()["items"]
    requests = [
        *(("GET", f"{dataset}/{each}", {}) for each in ("rows", "gains?target=sex", "gains?target=x")),
        *(
            ("GET", f"/models/m/versions/1/{each}", {})
            for each in ("rules", "tree?format=svg", "export?format=sql")
        ),
        ("HEAD", "/models/m/versions/1/export", {}),
        ("GET", f"/console{dataset}?target=sex", {}),
        ("POST", "/predict", {"json": {"model": "m", "rows": rows}}),
        ("POST", "/predict", {"json": {"model": "m", "rows": [*rows, {}]}}),
        ("POST", "/predict", {"content": b"{" * 200}),
        ("POST", "/predict?model=m", {"content": PENGUINS, "headers": {"Accept": "text/csv"}}),
    ]
    for method, path, options in requests:
        ours, theirs = (client.request(method, path, **options) for client in (plain, bulk))
        assert (ours.status_code, ours.content) == (theirs.status_code, theirs.content), path
        assert ours.headers["Content-Type"] == theirs.headers["Content-Type"]
    chunked = bulk.post("/predict?model=m", content=iter([PENGUINS[:500], PENGUINS[500:]]))
    assert chunked.content == plain.post("/predict?model=m", content=PENGUINS).content
    assert bulk.post("/datasets", content=PENGUINS, headers={"Authorization": "Bearer no"}).status_code == 401
    counted = bulk.get("/metrics").text
    assert f'whytree_predictions_total{{model="m",version="1"}} {100 + 2 * 344}.0' in counted
    assert 'whytree_requests_total{method="POST",route="/train",status="201"} 1.0' in counted


def test_a_small_request_for_much_work_leaves_the_web_workers_memory_alone(start_server):
    server = start_server(workers=1, job_workers=1)
    train(server.client, rows=graded_rows(3000, seed=0), algorithm="c45", params={"pruning": "none"})
    expected = predict(server.client, row={}, allow_absent=True)["explanation"]
    worker = next(
        each
        for each in psutil.Process(server.process.pid).children(recursive=True)
        if any(own.raddr and own.laddr.port == urlsplit(server.url).port for own in each.net_connections())
    )
    before = worker.memory_info().rss
    answer = server.client.post("/predict", json={"model": "m", "rows": [{}] * 2500, "allow_absent": True})
    assert worker.memory_info().rss - before < len(answer.content) / 4
    assert [each["explanation"] for each in answer.json()["predictions"]] == [expected] * 2500


def test_small_requests_go_on_while_large_ones_wait_and_a_killed_one_stores_nothing(start_server):
    train_tennis(start_server(workers=1, job_workers=1).client)
    server = start_server(
        command=patched("bulk.PATIENCE_SECONDS = 2"), workers=1, job_workers=0, bulk_workers=1
    )
    with ThreadPoolExecutor() as pool:
        answer, child = held_up(server, pool)
        try:
            assert predict(server.client, "tennis", row=SUNNY)["prediction"] == "No"
            assert upload(server.client, PENGUINS).status_code == 201
            assert refused(upload(server.client, LARGE, name="late"), 429)["code"] == "service_busy"
        finally:
            child.kill()
        assert refused(answer.result(), 503)["code"] == "request_interrupted"
    assert upload(server.client, LARGE, name="large").status_code == 201
    assert {each["name"] for each in server.client.get("/datasets").json()["items"]} == {
        "weather",
        None,
        "large",
    }


def test_a_killed_bulk_worker_is_replaced(start_server):
    server = start_server(workers=1, job_workers=0, bulk_workers=1)
    with ThreadPoolExecutor() as pool:
        answer, child = held_up(server, pool)
        child.parent().kill()
        refused(answer.result(), 503)
    assert upload(server.client, LARGE).status_code == 201


def test_a_request_that_takes_too_much_memory_is_refused(start_server):
    server = start_server(command=patched("memory.JOB_SHARE = 1e-6"), workers=1, job_workers=0)
    assert refused(upload(server.client, LARGE), 413)["code"] == "request_out_of_memory"
    assert upload(server.client).status_code == 201


def test_waiting_for_a_job_takes_neither_a_turn_nor_a_bulk_worker(start_server):
    command = patched("sorting.N_TURNS = 1", "sorting._TURN_PATIENCE_SECONDS = 600")
    server = start_server(command=command, workers=1, job_workers=0, bulk_workers=1)
    fields = {"model": "m", "algorithm": "cart"}
    with ThreadPoolExecutor() as pool:
        waits = [
            pool.submit(server.client.post, "/train", data=fields | {"target": target}, files={"file": file})
            for file, target in [(LARGE, "y"), (PENGUINS, "sex")] * 2
        ]
        jobs = eventually(lambda: (found := server.client.get("/jobs").json()["items"])[3:] and found)
        assert not any(wait.done() for wait in waits)
        for job in jobs:
            server.client.post(f"/jobs/{job['id']}/cancel")
    assert {refused(wait.result(), 409)["code"] for wait in waits} == {"job_cancelled"}


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_large_upload_that_is_under_way_when_the_service_stops_is_stored_whole_or_refused(
    start_server, is_whole
):
    server = start_server(command=ALL_IN_BULK, workers=1, job_workers=0)
    address = urlsplit(server.url)
    with socket.create_connection((address.hostname, address.port), 30) as client:
        head = f"POST /datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(WEATHER)}"
        client.sendall(f"{head}\r\nExpect: 100-continue\r\n\r\n".encode())
        assert client.recv(100).startswith(b"HTTP/1.1 100")
        os.kill(server.process.pid, signal.SIGTERM)
        client.sendall(WEATHER if is_whole else WEATHER[:200])
        client.shutdown(socket.SHUT_WR)
        answer = json.loads(client.makefile("rb").read().rpartition(b"\r\n\r\n")[2])
    assert (answer.get("rows"), answer.get("code")) == ((14, None) if is_whole else (None, "incomplete_body"))
