"""Ending a job before it takes the memory that the web workers need.

What counts is resident memory. A limit on address space would misfire, since Polars and every thread
reserve far more than they use.
"""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from whytree.jobs.cgroups import Memory, MemoryGauge, counters
from whytree.problems import Invalid, Problem

# Of all memory: the most for one job, and what all jobs together must leave available.
JOB_SHARE = 3 / 4
RESERVED_SHARE = 1 / 8
KERNEL_COUNTERS = Path("/proc/vmstat")

_LEAST_PAUSE, _MOST_PAUSE = 0.02, 0.25  # in seconds
_FASTEST_GROWTH = 50e9  # bytes a second, about what a large server's memory can take in
_MIB = 2**20


def volunteer_for_oom_kill() -> None:
    """Should memory run out all the same, Linux then kills this process before any other."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def excess(memory: Memory, *, held: int, grown: int, limit_mb: int | None) -> Problem | None:
    """Why a job must end, if it must. It holds `held` bytes, of which it took `grown` since it began."""
    if limit_mb is not None:
        return _too_much(f"took more than {limit_mb} MiB of memory") if 0 < limit_mb * _MIB < held else None
    total = f"{memory.total // _MIB} MiB that the machine or container has"
    if held > (most := int(memory.total * JOB_SHARE)):
        return _too_much(f"took more than {most // _MIB} MiB of memory, its share of the {total}")
    # Workers cannot see each other's jobs. As memory runs out, the largest job meets this test first.
    if memory.available < min(memory.total * RESERVED_SHARE, grown):
        return _too_much(
            f"held {held // _MIB} MiB of memory when little was left of the {total}",
            cure="Send it again when fewer jobs run, use fewer rows or columns, or add memory.",
        )
    return None


def pause(memory: Memory, *, held: int, limit_mb: int | None) -> float:
    """The seconds until the next look at a job: too few for it to reach any `excess`, unless that is near."""
    room = (
        limit_mb * _MIB - held
        if limit_mb
        else min(memory.total * JOB_SHARE - held, memory.available - memory.total * RESERVED_SHARE)
    )
    return min(max(room / _FASTEST_GROWTH, _LEAST_PAUSE), _MOST_PAUSE)


class MemoryGuard:
    """Kills a job's process for its `excess`, from a thread, since the worker may wait for the database."""

    def __init__(self, pid: int, limit_mb: int | None) -> None:
        self._process = psutil.Process(pid)
        self._limit_mb = limit_mb
        self._problem: Problem | None = None
        self._n_earlier_kills = _n_oom_kills()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="memory")

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def reason_for_kill(self) -> Problem | None:
        """For a process that was killed: the job's error, if that was for memory."""
        if self._problem is None and _n_oom_kills() > self._n_earlier_kills:
            cure = "Use fewer rows or columns, or add memory."
            return _too_much("was killed by the system, which had run out of memory", cure=cure)
        return self._problem

    def _watch(self) -> None:
        gauge, seconds = MemoryGauge(), _LEAST_PAUSE
        with suppress(psutil.NoSuchProcess):
            at_first = self._process.memory_info().rss
            while self._problem is None:
                if self._done.wait(seconds):
                    return
                memory, held = gauge.read(), self._process.memory_info().rss
                self._problem = excess(memory, held=held, grown=held - at_first, limit_mb=self._limit_mb)
                seconds = pause(memory, held=held, limit_mb=self._limit_mb)
            self._process.kill()


def _n_oom_kills() -> int:
    return counters(KERNEL_COUNTERS).get("oom_kill", 0)


def _too_much(what: str, cure: str = "Use fewer rows or columns, or raise WHYTREE_JOB_MEMORY_MB.") -> Problem:
    return Invalid("job_out_of_memory", f"The job {what}. {cure}")
