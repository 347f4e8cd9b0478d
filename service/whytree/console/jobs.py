"""The pages that list jobs and follow one."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from flask import redirect, request
from werkzeug.wrappers import Response

from whytree.api.common.routing import current_service
from whytree.console.pages import Pages, attempt, render, title_of
from whytree.operations.core import jobs
from whytree.operations.serving.scoring import get_score
from whytree.store.jobs import STATES, Job

pages = Pages("jobs")

_N_LISTED = 50
_VERSION = "/console/models/{model}/versions/{version}"


class _Kind(NamedTuple):
    """`outcome` gives the address of the page that shows what a job made, if that is not its own."""

    title: str
    outcome: Callable[[Job], str] | None = None


def _of_result(address: str) -> Callable[[Job], str]:
    return lambda job: address.format_map(job.result or {})


_KINDS = {
    "train": _Kind("Train", _of_result(_VERSION)),
    "prune": _Kind("Prune", _of_result(_VERSION + "#pruning-report")),
    "distill": _Kind("Distil", _of_result(_VERSION + "#distillation")),
    "edit": _Kind("Edit", _of_result(_VERSION + "#editing")),
    "policy": _Kind("Set the policy of", _of_result(_VERSION + "#policy")),
    "evaluate": _Kind("Evaluate", _of_result(_VERSION + "/evaluations")),
    "compare": _Kind(
        "Compare learners", lambda job: f"/console/compare?dataset={_dataset(job)}&job={job.id}"
    ),
    "score": _Kind("Score"),
    "monitor": _Kind("Monitor", _of_result("/console/models/{model}/monitoring?result={id}")),
    "decisions/dataset": _Kind("Store the decisions of", _of_result("/console/datasets/{id}")),
}


@pages.page("/jobs", "list_jobs")
def list_jobs() -> str:
    state = request.args.get("state") or None
    page = jobs.list_jobs(current_service(), limit=_N_LISTED, cursor=request.args.get("cursor"), state=state)
    return render("jobs.html", jobs=_described(page.items), following=page.next, state=state, states=STATES)


@pages.page("/jobs/<job_id>", "get_job")
def show_job(job_id: str) -> str:
    (job,) = _described([jobs.get_job(current_service(), job_id)])
    score_id = (job["result"] or {}).get("url", "").removeprefix("/scores/")
    answers = attempt(partial(get_score, current_service(), score_id))[0] if score_id else None
    return render("job.html", job=job, answers=answers)


@pages.page("/jobs/<job_id>/outcome", "get_job")
def outcome(job_id: str) -> Response:
    """Where a form leads once its job has ended."""
    return redirect(_outcome(jobs.get_job(current_service(), job_id)) or f"/console/jobs/{job_id}")


def _outcome(job: Job) -> str | None:
    address = _KINDS[job.kind].outcome
    return address(job) if address and job.result else None


def _dataset(job: Job) -> str | None:
    dataset: str | None = job.payload.get("plan", job.payload).get("dataset")
    return dataset


def _described(listed: Sequence[Job]) -> list[dict[str, Any]]:
    subjects = jobs.subjects_of(current_service(), listed)

    def title(job: Job) -> str:
        subject = (
            "{} version {}".format(*subjects[job.id]) if job.id in subjects else job.payload.get("model")
        )
        rows = f"on {title_of(dataset)}" if (dataset := _dataset(job)) else None
        return " ".join(filter(None, [_KINDS[job.kind].title, subject, rows]))

    return [vars(job) | {"title": title(job), "outcome": _outcome(job)} for job in listed]
