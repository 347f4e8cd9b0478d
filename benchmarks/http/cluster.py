"""Ten million rows scored on a Dask cluster, by one worker and by two."""

import io
import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import dask.dataframe as dd
import psutil

from benchmarks.harness import Target, alternate, peak_memory, print_table, ratios, spread
from benchmarks.http.load import KEY, Server, whytree
from benchmarks.tables import noisy_frame
from tests.clusters import scheduler, worker
from tests.servers import eventually
from whytree import Client

N_ROWS, N_COLUMNS = 10_000_000, 8
N_TREES = (100, 500)
LEAST_GAIN, MOST_MB = 1.6, 500
_ROWS_PER_FILE, _TRAINING_ROWS = 100_000, 50_000
_WARMING_ROWS = 1_000_000  # enough chunks that each new worker gets some, and imports Whytree off the clock
_ENDING_SECONDS = 1  # a job's process outlasts its answer, and its time is counted only once it has ended
# These have no target. The first shows what a cluster cannot speed up, and the second what any work can gain.
_ONE_TREE, _CEILING = "`POST /score`, a tree of 200 leaves", "Tasks that only add numbers"

# It is told whether to do all of the work, or just enough to warm a new worker.
Work = Callable[[bool], object]


class Run(NamedTuple):
    seconds: float
    cpu_seconds: list[float]  # of the workers, the service and the scheduler
    peak_mb: float


def _prepare(server: Server, folder: Path) -> None:
    table = noisy_frame(N_ROWS, N_COLUMNS)
    server.store("training", table.head(_TRAINING_ROWS))
    for n_trees in N_TREES:
        params = {"n_trees": n_trees, "max_leaves": 31, "early_stopping": False}
        server.train(f"m{n_trees}", "training", algorithm="gradient_boosting", params=params)
    server.train("tree", "training", algorithm="cart", params={"max_leaves": 200, "pruning": "none"})
    cases = table.drop("y")
    for name, rows in {"cases": cases, "few": cases.head(_WARMING_ROWS)}.items():
        rows.write_parquet(file := io.BytesIO())
        server.post(f"/datasets?name={name}", content=file.getvalue(), timeout=600).raise_for_status()
    for number, part in enumerate(cases.iter_slices(_ROWS_PER_FILE)):
        part.write_parquet(folder / f"{number:03}.parquet")


def _score(server: Server, model: str, is_whole: bool) -> None:
    server.run("/score", {"model": model, "dataset": "cases" if is_whole else "few"})


def _score_frame(dask: Any, version: Any, folder: Path, is_whole: bool) -> None:
    # Forty files to warm with, so that the peak shows it if workers read ahead while they start.
    frame = dd.read_parquet(folder / ("*.parquet" if is_whole else "0[0-3]*.parquet"))
    with dask.as_current(), TemporaryDirectory() as scored:
        version.score_frame(frame).to_parquet(scored)


def _add_numbers(dask: Any, is_whole: bool) -> None:
    dask.gather(dask.map(lambda _: sum(range(10_000_000)), range(40 if is_whole else 4), pure=False))


def _cpu_seconds(processes: list[psutil.Process]) -> float:
    """With that of their children that have ended."""
    return float(sum(sum(each.cpu_times()[:4]) for each in processes))


def _measure(dask: Any, server: Server, work: Work, n_workers: int) -> Run:
    with ExitStack() as stack:
        cores, workers = sorted(os.sched_getaffinity(0))[:n_workers], []
        eventually(lambda: not dask.nthreads())
        for core in cores:
            workers.append(psutil.Process(stack.enter_context(worker(dask, core)).pid))
        work(False)
        assert all(dask.run(lambda dask_worker: dask_worker.state.executed_count).values())
        time.sleep(_ENDING_SECONDS)
        groups = workers, server.processes(), [psutil.Process(dask.run_on_scheduler(os.getpid))]
        before, started = list(map(_cpu_seconds, groups)), time.perf_counter()
        work(True)
        seconds = time.perf_counter() - started
        time.sleep(_ENDING_SECONDS)
        used = [_cpu_seconds(group) - earlier for group, earlier in zip(groups, before, strict=True)]
        return Run(seconds, used, max(peak_memory(each.pid) for each in workers) / 1e6)


def _cpu_cell(runs: list[Run]) -> str:
    return ", ".join(
        f"{median(group):.1f}" for group in zip(*(each.cpu_seconds for each in runs), strict=True)
    )


def run(n_rounds: int) -> list[Target]:
    rows, targets = [], []
    with (
        scheduler() as dask,
        whytree(WHYTREE_DASK_SCHEDULER=dask.scheduler.address) as server,
        Client(str(server.base_url), key=KEY) as client,
        TemporaryDirectory() as folder,
    ):
        with worker(dask):
            _prepare(server, Path(folder))
        version = client.models.version(f"m{N_TREES[0]}")
        works: dict[str, Work] = {
            _ONE_TREE: partial(_score, server, "tree"),
            **{f"`POST /score`, {each} trees": partial(_score, server, f"m{each}") for each in N_TREES},
            f"`score_frame`, {N_TREES[0]} trees": partial(_score_frame, dask, version, Path(folder)),
            _CEILING: partial(_add_numbers, dask),
        }
        for name, work in works.items():
            turns = {str(n_workers): partial(_measure, dask, server, work, n_workers) for n_workers in (1, 2)}
            one, two = alternate(turns, n_rounds).values()
            gains = ratios([each.seconds for each in one], [each.seconds for each in two])
            peak_mb = max(each.peak_mb for each in one + two)
            seconds = f"{median(each.seconds for each in one):.1f}"
            rows.append([name, seconds, spread(gains), _cpu_cell(one), _cpu_cell(two), f"{peak_mb:.0f}"])
            if name not in (_ONE_TREE, _CEILING):
                targets += [
                    Target(f"{name}: two are {LEAST_GAIN} times as fast", median(gains) >= LEAST_GAIN),
                    Target(f"{name}: no worker holds over {MOST_MB} MB", peak_mb <= MOST_MB),
                ]
    cpu = ["CPU seconds with one: workers, service, scheduler", "With two"]
    print_table(["", "Seconds for one worker", "Times as fast for two", *cpu, "Largest worker, MB"], rows)
    return targets
