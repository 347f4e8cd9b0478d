"""Storing a large CSV, from the file to the commit, beside Polars' own typed read of it.

Each run has a fresh process, so that its peak memory is its own.
"""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.harness import Target, alternate, peak_memory, print_table, ratios, spread
from whytree.operations.core.context import Service
from whytree.operations.datasets.storing import add_dataset
from whytree.settings import Settings
from whytree.store.backend.migrate import migrate
from whytree.tables.reading import read_table
from whytree.tables.table import ReadOptions

N_ROWS = 1_000_000
MOST_TIME = MOST_MEMORY = 4


class Cost(NamedTuple):
    seconds: float
    memory: int


def write_table(path: Path, n_rows: int) -> None:
    """30 columns: 16 of decimals, 6 of whole numbers, 8 of categories. Every fifth lacks 5% of its values."""
    random = np.random.default_rng(0)
    words = pl.Series([f"category {number}" for number in range(40)])
    columns = [pl.Series(random.normal(100, 30, n_rows).round(place % 5 + 2)) for place in range(16)]
    columns += [pl.Series(random.integers(10**digits, size=n_rows)) for digits in range(1, 7)]
    columns += [words.gather(random.integers(5 * place, size=n_rows)) for place in range(1, 9)]
    for column in columns[::5]:
        column.scatter(np.flatnonzero(random.random(n_rows) < 0.05), None)
    pl.DataFrame({f"c{place}": column for place, column in enumerate(columns)}).write_csv(path)


def _cost(work: Callable[[], object]) -> Cost:
    before, start = peak_memory(), time.perf_counter()
    work()
    return Cost(time.perf_counter() - start, peak_memory() - before)


def _polars(path: Path) -> Cost:
    return _cost(partial(pl.read_csv, path))


def _whytree(path: Path) -> Cost:
    with TemporaryDirectory(dir=path.parent) as home:
        service = Service(Settings(home=Path(home)))
        migrate(service.database)
        return _cost(lambda: add_dataset(service, read_table(path, ReadOptions())))


def _afresh(contender: Callable[[Path], Cost], path: Path) -> Cost:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(contender, path).result()


def run(n_rounds: int) -> list[Target]:
    with TemporaryDirectory() as folder:
        large, small = Path(folder, "large.csv"), Path(folder, "small.csv")
        write_table(large, N_ROWS)
        write_table(small, N_ROWS // 10)
        size = large.stat().st_size
        contenders = {"Polars reads": (_polars, large), "Whytree stores": (_whytree, large)}
        contenders["Whytree stores a tenth of the rows"] = (_whytree, small)
        costs = alternate({name: partial(_afresh, *each) for name, each in contenders.items()}, n_rounds)
    peer, ours, tenth = ([cost.seconds for cost in rounds] for rounds in costs.values())
    memory = {name: [cost.memory / size for cost in rounds] for name, rounds in costs.items()}
    print_table(
        ["", "Seconds", "Times Polars' read", f"Added memory, in sizes of the {size / 1e6:.0f} MB file"],
        [
            [name, spread(seconds), spread(ratios(seconds, peer)), spread(memory[name])]
            for name, seconds in zip(costs, (peer, ours, tenth), strict=True)
        ],
    )
    return [
        Target(f"at most {MOST_TIME} times Polars' time", median(ratios(ours, peer)) <= MOST_TIME),
        Target(
            f"under {MOST_MEMORY} times the file in memory", median(memory["Whytree stores"]) < MOST_MEMORY
        ),
        Target("ten times the rows in at most 12 times the time", median(ratios(ours, tenth)) <= 12),
    ]
