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
# The job and the scheduler cost the same for any model, and take their time from the workers' cores.
N_TREES = (100, 500)
LEAST_GAIN, MOST_MB = 1.6, 500


def _prepare(server: Server) -> None:
    table, file = noisy_frame(N_ROWS, N_COLUMNS), io.BytesIO()
    server.store("training", table.head(50_000))
    for n_trees in N_TREES:
        params = {"n_trees": n_trees, "max_leaves": 31, "early_stopping": False}
        server.train(f"m{n_trees}", "training", algorithm="gradient_boosting", params=params)
    table.drop("y").write_parquet(file)
    server.post("/datasets?name=cases", content=file.getvalue(), timeout=600).raise_for_status()


def _score(server: Server, n_trees: int, dataset: str) -> float:
    """The seconds."""
    started = time.perf_counter()
    scores = server.run("/score", {"model": f"m{n_trees}", "dataset": dataset})
    took = time.perf_counter() - started
    server.delete(scores["url"]).raise_for_status()
    return took


def run(_n_rounds: int) -> list[Target]:
    with ExitStack() as stack:
        dask = stack.enter_context(scheduler())
        server = stack.enter_context(whytree(WHYTREE_DASK_SCHEDULER=dask.scheduler.address))
        workers, peaks, rows, seconds = [], [], [], {n_trees: list[float]() for n_trees in N_TREES}
        for core in sorted(os.sched_getaffinity(0))[:2]:
            workers.append(psutil.Process(stack.enter_context(worker(dask, core)).pid))
            if len(workers) == 1:
                _prepare(server)
            for n_trees in N_TREES:
                _score(server, n_trees, "training")
                before = sum(sum(each.cpu_times()[:2]) for each in workers)
                seconds[n_trees].append(took := _score(server, n_trees, "cases"))
                busy = sum(sum(each.cpu_times()[:2]) for each in workers) - before
                peaks.append(max(peak_memory(each.pid) for each in workers) / 1e6)
                rows.append(
                    [str(len(workers)), str(n_trees), f"{took:.1f}", f"{busy:.1f}", f"{peaks[-1]:.0f}"]
                )
    print_table(["Workers", "Trees", "Seconds", "Workers' CPU seconds", "Largest worker, MB"], rows)
    return [
        *(
            Target(
                f"with {n_trees} trees, two workers are at least {LEAST_GAIN} times as fast: {one / two:.2f}",
                one / two >= LEAST_GAIN,
            )
            for n_trees, (one, two) in seconds.items()
        ),
        Target(f"no worker holds over {MOST_MB} MB", max(peaks) <= MOST_MB),
    ]
