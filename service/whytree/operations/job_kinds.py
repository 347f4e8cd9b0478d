"""The kinds of job, and the function that does each.

A function runs in a process of its own. It does its work outside any write transaction and returns
a `Commit`, which stores the outcome together with the job's success. A `Problem` raised by either
becomes the job's error.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy.ma  # noqa: F401  # NumPy loads it at the first `unique`, which each job would pay for anew

from whytree.jobs.work import Commit, Payload, Progress, Work
from whytree.jobs.worker import Worker
from whytree.operations.analysis import comparing, evaluation
from whytree.operations.core.cluster import on_cluster, preload
from whytree.operations.core.context import Service
from whytree.operations.monitoring import decision_datasets, monitoring
from whytree.operations.serving import scoring
from whytree.operations.training import distilling, editing, policy_setting, pruning, training


@dataclass(frozen=True)
class Kind:
    run: Callable[[Service, Payload, Progress], Commit]
    adds_version: bool = False


KINDS: dict[str, Kind] = {
    "train": Kind(training.run, adds_version=True),
    "prune": Kind(pruning.run, adds_version=True),
    "distill": Kind(distilling.run, adds_version=True),
    "edit": Kind(editing.run, adds_version=True),
    "policy": Kind(policy_setting.run, adds_version=True),
    "compare": Kind(comparing.run),
    "evaluate": Kind(evaluation.run),
    "score": Kind(scoring.run),
    "monitor": Kind(monitoring.run),
    "decisions/dataset": Kind(decision_datasets.run),
}


def worker_for(service: Service, kinds: Mapping[str, Kind] = KINDS) -> Worker:
    if service.settings.dask_scheduler:
        preload()
    work = {name: Work(partial(_run, kind, service), kind.adds_version) for name, kind in kinds.items()}
    return Worker(service.settings, service.database, service.queue, work)


def _run(kind: Kind, service: Service, payload: Payload, progress: Progress) -> Commit:
    with on_cluster(service.settings.dask_scheduler):
        return kind.run(service, payload, progress)
