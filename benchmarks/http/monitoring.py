"""POST /monitor on a million recorded decisions, on both databases, while /predict goes on recording."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

import psutil

from benchmarks.harness import Target, print_table
from benchmarks.http.load import Server, one_by_one, whytree
from benchmarks.tables import numeric_frame
from tests.postgres import Postgres

N_DECISIONS, _N_A_REQUEST = 1_000_000, 20_000
MOST_SECONDS, MOST_MB = 60, 500


def _record(server: Server) -> None:
    """Each reference names 50 decisions, and seven in ten get an outcome."""
    table = numeric_frame(2 * _N_A_REQUEST)
    server.store("table", table.head(_N_A_REQUEST))
    server.train("m", "table")
    server.patch("/models/m", json={"record_decisions": True}).raise_for_status()
    later, references = table.tail(_N_A_REQUEST), [f"case-{row}" for row in range(_N_A_REQUEST)]
    asked = {"model": "m", "rows": later.drop("y").to_dicts(), "references": references, "explain": False}
    outcomes = [{"reference": name, "actual": y} for name, y in zip(references, later["y"], strict=True)]
    for _ in range(N_DECISIONS // _N_A_REQUEST):
        server.post("/predict", json=asked).raise_for_status()
    for start in range(0, _N_A_REQUEST * 7 // 10, 2000):
        server.post(
            "/outcomes", json={"model": "m", "outcomes": outcomes[start : start + 2000]}
        ).raise_for_status()


def _predict_until(server: Server, is_over: Event) -> list[float]:
    """Each call's seconds. There are about 20 a second."""
    (request, *_), seconds = one_by_one("m", numeric_frame(1000)), []
    while not is_over.wait(0.05):
        started = time.perf_counter()
        if "decision_id" not in server.post("/predict", json=request).raise_for_status().json():
            raise RuntimeError("a decision was not recorded")
        seconds.append(time.perf_counter() - started)
    return seconds


def _measure(server: Server) -> tuple[float, float, list[float]]:
    """Seconds, the most memory of the job's process in MB, and the predictions' seconds meanwhile."""
    _record(server)
    is_over, peak, earlier = Event(), 0, set(server.processes())
    with ThreadPoolExecutor(1) as pool:
        started, job = time.perf_counter(), server.post("/monitor?wait=0", json={"model": "m"}).json()
        predictions = pool.submit(_predict_until, server, is_over)
        while job["state"] in ("queued", "running"):
            for process in server.processes():
                with suppress(psutil.NoSuchProcess):
                    # A job is forked from its worker, perhaps ahead of time.
                    is_job = process not in earlier or process.status() == psutil.STATUS_RUNNING
                    peak = max(peak, process.memory_info().rss if is_job else 0)
            job = server.get(f"/jobs/{job['id']}?wait=0.1").json()
        took = time.perf_counter() - started
        is_over.set()
    if job["error"] or (job["result"]["rows"], job["result"]["outcomes"]) != (
        N_DECISIONS,
        N_DECISIONS * 7 // 10,
    ):
        raise RuntimeError(f"the job did not count every decision: {job['error']}")
    return took, peak / 1e6, predictions.result()


def run(_n_rounds: int) -> list[Target]:
    with whytree() as server:
        found = {"SQLite": _measure(server)}
    with Postgres() as postgres, whytree(database_url=postgres.new_database()) as server:
        found["PostgreSQL"] = _measure(server)
    print_table(
        ["", "Seconds", "MB", "Decisions recorded meanwhile", "The slowest, ms"],
        [
            [name, f"{took:.0f}", f"{peak:.0f}", str(len(calls)), f"{1000 * max(calls):.0f}"]
            for name, (took, peak, calls) in found.items()
        ],
    )
    return [
        Target(
            f"{name}: under {MOST_SECONDS} seconds and {MOST_MB} MB", took < MOST_SECONDS and peak < MOST_MB
        )
        for name, (took, peak, _) in found.items()
    ]
