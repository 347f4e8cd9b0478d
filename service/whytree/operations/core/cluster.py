"""A job's tasks on a Dask cluster. Its workers get all that they need from the job, and no database.

Inputs go into the task graph and are not scattered. The scheduler then has them, and can give the tasks of
a worker that dies to another.
"""

import pickle
import time
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whytree.engine import tasks
from whytree.engine.memos import Lazy
from whytree.engine.progress import no_progress
from whytree.engine.tasks import Result, Task
from whytree.engine.threads import keep_to_one_core
from whytree.problems import Problem, Unavailable

CONNECT_SECONDS, WORKER_SECONDS = 10, 60
_TASKS_PER_THREAD = 4  # results are taken in order, and one slow task must not leave the other threads idle

_RECOUNT_SECONDS = 1

Packed = NDArray[np.uint8]


def preload() -> None:
    """For the process that forks jobs, so that none of them begins with a second of imports."""
    import distributed  # noqa: F401

    _source_digest()


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Within it, work is spread over this scheduler, if there is one. It connects at the first task."""
    if not address:
        yield
        return
    token = tasks.cluster.set(cluster := _Dask(address))
    try:
        yield
    finally:
        tasks.cluster.reset(token)
        cluster.close()


class _Dask:
    def __init__(self, address: str) -> None:
        self._address = address
        self._n_threads, self._recount_at = 0, 0.0

    def map(self, task: Task[Any, Any, Result], shared: object, items: Iterable[object]) -> Iterator[Result]:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        client, waiting = self._client, deque[Any]()
        try:
            loaded = client.submit(_Loaded, _source_digest(), _packed(shared), pure=False)
            for item in items:
                waiting.append(client.submit(_perform, loaded, _packed((task, item)), pure=False))
                while len(waiting) >= self._room():
                    yield self._result(waiting.popleft())
            while waiting:
                yield self._result(waiting.popleft())
        except KilledWorker:
            raise self._failure("lost worker after worker to one task. Give them more memory") from None
        except (FutureCancelledError, OSError, RuntimeError) as error:
            if client.status == "running" and not isinstance(error, FutureCancelledError | OSError):
                raise
            raise self._failure("broke off. Send the job again once it is back") from None
        finally:
            for future in waiting:
                future.release()

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()

    @cached_property
    def _client(self) -> Any:
        import distributed  # slow, and only an extra

        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            return distributed.Client(self._address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            raise self._failure("cannot be reached. Start it, or change WHYTREE_DASK_SCHEDULER") from None

    def _room(self) -> int:
        if time.monotonic() >= self._recount_at:  # workers come and go
            self._n_threads = sum(self._client.nthreads().values())
            self._recount_at = time.monotonic() + _RECOUNT_SECONDS
        return _TASKS_PER_THREAD * max(self._n_threads, 1)

    def _result(self, future: Any) -> Any:
        idle_seconds = 0
        while idle_seconds < WORKER_SECONDS:
            try:
                return pickle.loads(future.result(timeout=1))
            except TimeoutError:
                idle_seconds = 0 if self._client.nthreads() else idle_seconds + 1
        raise self._failure(f"has had no worker for {WORKER_SECONDS} s. Start one")

    def _failure(self, what: str) -> Problem:
        return Unavailable("cluster_unavailable", f"The Dask cluster at {self._address} {what}.")


@cache
def _source_digest() -> str:
    sources = sorted(Path(__file__).parents[2].rglob("*.py"))
    return sha256(
        b"".join(path.read_bytes() for path in sources if "migrations" not in path.parts)
    ).hexdigest()


class _Loaded:
    """What the tasks share. It travels pickled, and each worker opens it once."""

    def __init__(self, digest: str, content: Packed) -> None:
        self._digest, self._content = digest, content

    def __reduce__(self) -> tuple[Any, ...]:
        return _Loaded, (self._digest, self._content)

    @Lazy
    def value(self) -> Any:
        if self._digest != _source_digest():
            detail = "A Dask worker runs another release of Whytree than this job. Give both the same one."
            raise Unavailable("cluster_unavailable", detail)
        return pickle.loads(self._content.data)


def _perform(loaded: _Loaded, work: Packed) -> Packed:
    keep_to_one_core()
    shared = loaded.value
    task, item = pickle.loads(work.data)
    return _packed(task(shared, item, no_progress))


def _packed(value: object) -> Packed:
    """Dask searches a plain value for tasks, and copies bytes at every hop. It does neither to an array."""
    return np.frombuffer(pickle.dumps(value, pickle.HIGHEST_PROTOCOL), np.uint8)
