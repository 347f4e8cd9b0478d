"""Long requests never take all of /predict's threads."""

import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlsplit

from tests.api.calls import SUNNY, predict, train_tennis, upload
from tests.servers import eventually

N_THREADS = 8


def test_slow_uploads_leave_threads_for_predictions(start_server):
    server = start_server(workers=1, threads=N_THREADS)
    train_tennis(server.client)
    address = urlsplit(server.url)
    with ExitStack() as uploads:
        for path in ["/datasets", "/predict?model=tennis"] * N_THREADS:
            upload = uploads.enter_context(socket.create_connection((address.hostname, address.port)))
            upload.sendall(
                f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000\r\n\r\na,b\n".encode()
            )
        eventually(lambda: server.client.get("/models").status_code == 429)
        assert server.client.get("/models").headers["Retry-After"] == "1"
        assert predict(server.client, "tennis", row=SUNNY)["prediction"] == "No"
    eventually(lambda: server.client.get("/models").status_code == 200)


def test_calls_that_wait_for_jobs_give_way_when_threads_run_short(start_server):
    server = start_server(workers=1, threads=N_THREADS, job_workers=0)
    request = {"model": "m", "target": "y", "rows": [{"x": 1, "y": 1}]}
    job = server.client.post("/train?wait=0", json=request).headers["Location"]
    with ThreadPoolExecutor(2 * N_THREADS) as pool:
        waits = [pool.submit(server.client.get, f"{job}?wait=60") for _ in range(2 * N_THREADS)]
        eventually(lambda: sum(wait.done() for wait in waits) >= 2 * N_THREADS - N_THREADS // 2)
        assert server.client.post(f"{job}/cancel").json()["state"] == "cancelled"
    assert {wait.result().json()["state"] for wait in waits} <= {"queued", "cancelled"}


def test_clients_that_stall_in_their_headers_or_a_small_prediction_give_their_threads_back(start_server):
    hasty = "import whytree.api.common.capacity as gate; gate.STALL_SECONDS = 1; import whytree.__main__"
    server = start_server(command=[sys.executable, "-c", hasty], workers=1, threads=2, job_workers=0)
    address = urlsplit(server.url)
    with ExitStack() as stalled:
        for ending in ("", "Content-Length: 90\r\nConnection: close\r\n\r\n{"):
            client = stalled.enter_context(socket.create_connection((address.hostname, address.port), 10))
            client.sendall(f"POST /predict HTTP/1.1\r\nHost: localhost\r\n{ending}".encode())
        assert server.client.get("/health", timeout=10).status_code == 200
        assert client.recv(12) == b"HTTP/1.1 400"


def test_a_query_may_state_the_types_of_a_few_hundred_columns(start_server):
    names = [f"c{place}" for place in range(350)]
    answer = upload(
        start_server(workers=1, job_workers=0).client,
        f"{','.join(names)}\n{','.join('1' * len(names))}\n",
        type=[f"{name}:numeric" for name in names],
    )
    assert len(answer.request.url.query) > 6000
    assert answer.status_code == 201
