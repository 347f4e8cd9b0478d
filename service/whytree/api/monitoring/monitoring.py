"""The routes for outcomes, monitoring and the report."""

from typing import Any

from flask import Response, request

from whytree.api.common.bodies import json_body, json_response
from whytree.api.common.routing import REVIEWERS, Blueprint, current_service
from whytree.api.common.schemas import load, page_schema
from whytree.api.common.uploads import (
    TABLE_CONTENT,
    is_multipart,
    load_query_and_form,
    read_options,
    uploaded_file,
)
from whytree.api.core.jobs import starts_job
from whytree.api.monitoring import schemas
from whytree.display.report import POLICY, write_report
from whytree.operations.core.jobs import Prepare
from whytree.operations.monitoring import decision_datasets, monitoring, outcomes
from whytree.operations.monitoring.recorded import Period
from whytree.operations.registry.catalog import Catalog
from whytree.tables.reading import cells_from_rows, read_cells

blueprint = Blueprint("After go-live", "Whether a model still works, and a report on it.")


@blueprint.post("/outcomes", role="train")
@blueprint.doc(
    parameters=[{"in": "query", "schema": schemas.OutcomesTableQuery(partial=True)}],
    requestBody={
        "required": True,
        "content": {"application/json": {"schema": schemas.OutcomesSchema}, **TABLE_CONTENT},
    },
)
@blueprint.response(200, schemas.MatchedSchema)
def add_outcomes() -> Response:
    """Say how recorded decisions turned out

    Send JSON, or a table as the body or the multipart field `file` with `model` in the query or form. A later
    outcome replaces an earlier one, so sending them twice changes nothing.
    """
    if request.args or is_multipart():
        options = read_options(asked := load_query_and_form(schemas.OutcomesTableQuery()))
        with uploaded_file() as path:
            cells = read_cells(path, options)
    else:
        asked, options = load(schemas.OutcomesSchema(), json_body()), read_options({})
        cells = cells_from_rows(asked["outcomes"], options)
    period = Period(asked["model"], asked.get("since"), asked.get("until"))
    return json_response(outcomes.add_outcomes(current_service(), period, cells, options))


@blueprint.post("/monitor", role="train")
@blueprint.arguments(schemas.MonitorSchema)
@starts_job(blueprint, "monitor")
def monitor(asked: dict[str, Any]) -> Prepare:
    """Compare a version's recorded decisions, or a dataset, with its training

    The job's `result` is kept with the version. PATCH /models/{name} sets a schedule.
    """
    return monitoring.prepare(**asked)


@blueprint.get("/models/<name>/monitoring", role=REVIEWERS)
@blueprint.arguments(schemas.MonitoringQuery, location="query")
@blueprint.response(200, page_schema(schemas.MonitoringSchema))
def list_monitoring(query: dict[str, Any], name: str) -> Response:
    """List a model's monitoring results, newest first"""
    return json_response(monitoring.list_monitoring(current_service(), name, **query))


@blueprint.post("/decisions/dataset", role="admin")
@blueprint.arguments(schemas.DecisionsDatasetSchema)
@starts_job(blueprint, "decisions/dataset")
def store_decisions(asked: dict[str, Any]) -> Prepare:
    """Store recorded inputs, with their outcomes, as a dataset

    It is a copy, which the role `train` can read and which erasing a decision does not change.
    """
    return decision_datasets.prepare(**asked)


@blueprint.get("/models/<name>/versions/<ref>/report", role=REVIEWERS)
@blueprint.alt_response(200, schema={"type": "string"}, content_type="text/html", description="The report.")
def get_report(name: str, ref: str) -> Response:
    """Get one HTML file that describes a version to a validator"""
    service = current_service()
    version = service.part(Catalog).get(name, ref)
    response = Response(write_report(service, version), mimetype="text/html")
    response.headers.set("Content-Disposition", "inline", filename=f"{name}-{version.number}-report.html")
    response.headers["Content-Security-Policy"] = POLICY
    return response
