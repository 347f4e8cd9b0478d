"""The job routes, and the answer of every route that starts a job."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from flask import Response, request
from marshmallow import fields, post_dump, validate

from whytree import workload
from whytree.api.common.bodies import json_response
from whytree.api.common.errors import problem_response
from whytree.api.common.idempotency import sent_idempotency, takes_key
from whytree.api.common.routing import Blueprint, current_service
from whytree.api.common.schemas import PageQuery, ProblemSchema, Schema, Text, Time, about, page_schema
from whytree.operations.core import jobs
from whytree.operations.core.context import Service
from whytree.problems import Conflict
from whytree.store.jobs import STATES, Job
from whytree.store.paging import Page

blueprint = Blueprint("Jobs", "Long work, such as training, runs as a job.")

# Where the WSGI environ holds the id of the job that the request started, and how long to wait for it.
STARTED_JOB = "whytree.started_job"

_SCORES = {
    "type": "object",
    "properties": {
        "rows": {"type": "integer"},
        "url": {"type": "string"},
        "model": {"type": "string"},
        "version": {"type": "integer"},
        "fingerprint": {"type": "string"},
        "errors": {"type": "integer", "description": "The bad rows, under `on_error: row`."},
        "run": {"type": "string", "description": "The run's id, where the model has `record_decisions`."},
    },
    "required": ["rows", "url"],
}
# By name, since the modules that define these shapes start their jobs with this one.
_RESULTS = [
    *(
        {"$ref": f"#/components/schemas/{name}"}
        for name in ("Version", "Evaluation", "Comparison", "Monitoring", "StoredDecisions")
    ),
    _SCORES,
    {"type": "null"},
]


def _wait_field(default: float) -> fields.Float:
    return fields.Float(
        load_default=default,
        validate=validate.Range(0, 60),
        metadata=about("How many seconds to wait for the job to end."),
    )


class StartQuery(Schema):
    wait = _wait_field(20)


class WaitQuery(Schema):
    wait = _wait_field(0)


class JobsQuery(PageQuery):
    state = Text(validate=validate.OneOf(STATES), metadata=about("Only jobs in this state."))
    kind = Text(metadata=about("Only jobs of this kind, such as `train`."))


class JobSchema(Schema):
    id = fields.String(required=True)
    kind = fields.String(required=True)
    state = fields.String(required=True, validate=validate.OneOf(STATES))
    progress = fields.Float(required=True, metadata=about("The share done, from 0 to 1."))
    result = fields.Dict(required=True, allow_none=True, metadata=about("What the job made.", anyOf=_RESULTS))
    error = fields.Nested(ProblemSchema, required=True, allow_none=True)
    created_at = Time(required=True)
    started_at = Time(required=True, allow_none=True)
    finished_at = Time(required=True, allow_none=True)

    @post_dump
    def _place_url(self, job: dict[str, Any], **_: Any) -> dict[str, Any]:
        if url := (job["result"] or {}).get("url"):
            job["result"] = job["result"] | {"url": request.script_root + url}
        return job


def starts_job(
    routes: Blueprint, kind: str, *, query: type[StartQuery] = StartQuery
) -> Callable[[Callable[..., jobs.Prepare]], Callable[..., Response]]:
    """Make a view that returns a `Prepare` into a route that starts the job and answers with it.

    Fields that `query` adds to `StartQuery` reach the view as keyword arguments.
    """

    def decorate(view: Callable[..., jobs.Prepare]) -> Callable[..., Response]:
        @takes_key(routes)
        @routes.arguments(query, location="query", as_kwargs=True)
        @routes.alt_response(201, schema=JobSchema, description="The job has succeeded.")
        @routes.alt_response(
            202, schema=JobSchema, description="The job goes on; `Location` has its address."
        )
        @wraps(view)
        def start(*args: Any, wait: float, **kwargs: Any) -> Response:
            service = current_service()
            job_id = jobs.submit(service, kind, view(*args, **kwargs), sent_idempotency())
            request.environ[STARTED_JOB] = job_id, wait
            workload.done()
            return awaited_job(service, job_id, wait)

        return start

    return decorate


def awaited_job(service: Service, job_id: str, wait: float) -> Response:
    """The answer to the request that started it."""
    job = jobs.get_job(service, job_id, wait=wait)
    if job.error is not None:
        response = problem_response(job.error)
    elif job.state == "cancelled":
        cancelled = Conflict("job_cancelled", f"Job '{job.id}' was cancelled. Start a new one to try again.")
        response = problem_response(cancelled.document())
    else:
        response = json_response(JobSchema().dump(job), 201 if job.state == "succeeded" else 202)
    response.location = f"/jobs/{job.id}"
    return response


@blueprint.get("/jobs", role="train")
@blueprint.arguments(JobsQuery, location="query")
@blueprint.response(200, page_schema(JobSchema))
def list_jobs(query: dict[str, Any]) -> Page[Job]:
    """List jobs, newest first"""
    return jobs.list_jobs(current_service(), **query)


@blueprint.get("/jobs/<job_id>", role="train")
@blueprint.arguments(WaitQuery, location="query")
@blueprint.response(200, JobSchema)
def get_job(query: dict[str, Any], job_id: str) -> Job:
    """Look at a job, or wait for it

    The answer is 200 whatever the job's state. A failed job holds its problem in `error`.
    """
    return jobs.get_job(current_service(), job_id, wait=query["wait"])


@blueprint.post("/jobs/<job_id>/cancel", role="train")
@blueprint.response(200, JobSchema)
def cancel_job(job_id: str) -> Job:
    """Cancel a job

    Its process is stopped and none of its work is stored. A job that has succeeded or failed gives 409.
    """
    return jobs.cancel_job(current_service(), job_id)
