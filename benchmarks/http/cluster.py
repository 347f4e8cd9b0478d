"""POST /score for ten million rows, on a Dask cluster with one worker and then with two."""

import io
import os
import time
from contextlib import ExitStack

import psutil

from benchmarks.harness import Target, peak_memory, print_table
from benchmarks.http.load import Server, whytree
from benchmarks.tables import noisy_frame
from tests.clusters import scheduler, worker

N_ROWS, N_COLUMNS = 10_000_000, 8
LEAST_GAIN, MOST_MB = 1.6, 500


def _prepare(server: Server) -> None:
    table, file = noisy_frame(N_ROWS, N_COLUMNS), io.BytesIO()
    server.store("training", table.head(50_000))
    params = {"n_trees": 100, "max_leaves": 31, "early_stopping": False}
    server.train("m", "training", algorithm="gradient_boosting", params=params)
    table.drop("y").write_parquet(file)
    server.post("/datasets?name=cases", content=file.getvalue(), timeout=600).raise_for_status()


def _score(server: Server, dataset: str) -> tuple[float, int]:
    """The seconds, and the rows scored."""
    started = time.perf_counter()
    scores = server.run("/score", {"model": "m", "dataset": dataset})
    took = time.perf_counter() - started
    server.delete(scores["url"]).raise_for_status()
    return took, scores["rows"]


def run(_n_rounds: int) -> list[Target]:
    with ExitStack() as stack:
        dask = stack.enter_context(scheduler())
        server = stack.enter_context(whytree(WHYTREE_DASK_SCHEDULER=dask.scheduler.address))
        workers, seconds, peaks, rows = [], [], [], []
        for core in sorted(os.sched_getaffinity(0))[:2]:
            workers.append(psutil.Process(stack.enter_context(worker(dask, core)).pid))
            if len(workers) == 1:
                _prepare(server)
            _score(server, "training")
            before = sum(sum(each.cpu_times()[:2]) for each in workers)
            took, n_rows = _score(server, "cases")
            busy = sum(sum(each.cpu_times()[:2]) for each in workers) - before
            seconds.append(took)
            peaks.append(max(peak_memory(each.pid) for each in workers) / 1e6)
            rows.append([str(len(workers)), f"{n_rows:,}", f"{took:.1f}", f"{busy:.1f}", f"{peaks[-1]:.0f}"])
    print_table(["Workers", "Rows", "Seconds", "Workers' CPU seconds", "Largest worker, MB"], rows)
    gain = seconds[0] / seconds[1]
    return [
        Target(f"two workers are at least {LEAST_GAIN} times as fast as one: {gain:.2f}", gain >= LEAST_GAIN),
        Target(f"no worker holds over {MOST_MB} MB", max(peaks) <= MOST_MB),
    ]
