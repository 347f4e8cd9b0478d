"""Runs contenders in alternating rounds, and reports their figures as ratios.

A machine's speed drifts, so a ratio is taken within each round and only then summarised.
"""

import gc
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Generic, TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class Timed(Generic[Result]):
    """`cpu_seconds` adds up all of this process's threads."""

    seconds: float
    cpu_seconds: float
    result: Result


@dataclass(frozen=True)
class Target:
    claim: str
    is_met: bool


def alternate(contenders: Mapping[str, Callable[[], Result]], n_rounds: int) -> dict[str, list[Result]]:
    """Each contender's result in each round. They take turns at going first."""
    names = list(contenders)
    results: dict[str, list[Result]] = {name: [] for name in names}
    for _ in range(n_rounds):
        for name in names:
            results[name].append(contenders[name]())
        names.append(names.pop(0))
    return results


def race(contenders: Mapping[str, Callable[[], Result]], n_rounds: int) -> dict[str, list[Timed[Result]]]:
    return alternate({name: partial(_timed, work) for name, work in contenders.items()}, n_rounds)


def _timed(work: Callable[[], Result]) -> Timed[Result]:
    gc.collect()
    start, cpu_start = time.perf_counter(), time.process_time()
    result = work()
    return Timed(time.perf_counter() - start, time.process_time() - cpu_start, result)


def peak_memory(pid: int | str = "self") -> int:
    """The most bytes that a process has held, on Linux. getrusage would count its parent's too."""
    (line,) = (
        line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if line.startswith("VmHWM")
    )
    return int(line.split()[1]) * 1024


def ratios(numerators: Sequence[float], denominators: Sequence[float]) -> list[float]:
    return [above / below for above, below in zip(numerators, denominators, strict=True)]


def spread(figures: Sequence[float], decimals: int = 2) -> str:
    """The median, then the lowest and highest."""
    return f"{median(figures):.{decimals}f} ({min(figures):.{decimals}f} to {max(figures):.{decimals}f})"


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Ready for docs/benchmarks.md."""
    print(markdown_table(header, rows))
