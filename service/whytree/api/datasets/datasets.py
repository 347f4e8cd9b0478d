"""The dataset routes."""

from typing import Any

from flask import Response

from whytree.api.common.bodies import LONG_LIST, json_pieces
from whytree.api.common.idempotency import KEY_PARAMETER, sent_idempotency, takes_key
from whytree.api.common.routing import Blueprint, also_answers, current_service
from whytree.api.common.schemas import PageQuery, page_schema
from whytree.api.common.uploads import TABLE_CONTENT, load_query_and_form, read_options, uploaded_file
from whytree.api.datasets import schemas
from whytree.operations.datasets import appending, retyping, splitting, statistics, storing
from whytree.store.datasets import Dataset
from whytree.store.paging import Page
from whytree.tables.reading import read_table
from whytree.tables.table import ReadOptions

blueprint = Blueprint("Datasets", "Stored tables. A dataset never changes, and `ref` is its id or its name.")

_ROWS = {
    "type": "object",
    "properties": {"rows": {"type": "array", "items": {"type": "object"}}},
    "required": ["rows"],
}


@blueprint.post("/datasets", role="train")
@blueprint.doc(
    parameters=[{"in": "query", "schema": schemas.UploadQuery}, KEY_PARAMETER],
    requestBody={"required": True, "content": {**TABLE_CONTENT, "application/json": {"schema": _ROWS}}},
)
@blueprint.response(201, schemas.DatasetSchema)
@blueprint.alt_response(200, schema=schemas.DatasetSchema, description="This content was already stored.")
def add_dataset() -> tuple[Dataset, int, dict[str, str]]:
    """Store a table

    Send CSV, xlsx, Parquet, Arrow, JSON, JSON Lines or ARFF as the body, under any content type, or as the
    multipart field `file`. A name that already holds other content gives 409.
    """
    options = load_query_and_form(schemas.UploadQuery())
    with uploaded_file() as path:
        table = read_table(path, read_options(options))
    return _stored(*storing.add_dataset(current_service(), table, options.get("name"), sent_idempotency()))


@blueprint.get("/datasets", role="train")
@blueprint.arguments(PageQuery, location="query")
@blueprint.response(200, page_schema(schemas.DatasetSchema))
def list_datasets(query: dict[str, Any]) -> Page[Dataset]:
    """List datasets, newest first"""
    return storing.list_datasets(current_service(), **query)


@blueprint.get("/datasets/<ref>", role="train")
@blueprint.response(200, schemas.DatasetSchema)
def get_dataset(ref: str) -> Dataset:
    """Look at a dataset's columns and how it was read"""
    return storing.get_dataset(current_service(), ref)


@blueprint.delete("/datasets/<ref>", role="admin")
@blueprint.response(204)
def delete_dataset(ref: str) -> None:
    """Delete a dataset

    Its `/score` answers go with it. The answer is 409, naming them, while versions, unfinished jobs or
    recorded runs rest on it.
    """
    storing.delete_dataset(current_service(), ref)


@blueprint.get("/datasets/<ref>/rows", role="train")
@blueprint.doc(**also_answers("text/csv"))
@blueprint.arguments(schemas.RowsQuery, location="query")
@blueprint.response(200, schemas.RowPageSchema)
def get_rows(query: dict[str, Any], ref: str) -> Response:
    """Read the rows as they were understood"""
    service = current_service()
    if query.pop("format") == "csv":
        return Response(storing.rows_as_csv(service, storing.get_dataset(service, ref)), mimetype="text/csv")
    blocks, following = storing.page_of_rows(service, ref, **query)
    return Response(json_pieces({"items": LONG_LIST, "next": following}, blocks), mimetype="application/json")


@blueprint.post("/datasets/<ref>/split", role="train")
@takes_key(blueprint)
@blueprint.arguments(schemas.SplitSchema)
@blueprint.response(201, schemas.PartsSchema)
def split_dataset(asked: dict[str, Any], ref: str) -> dict[str, Any]:
    """Divide the rows among new datasets, at random or by time"""
    parts = splitting.split_dataset(current_service(), ref, **asked, idempotency=sent_idempotency())
    return {"datasets": parts, "warnings": splitting.split_warnings(parts)}


@blueprint.post("/datasets/<ref>/retype", role="train")
@takes_key(blueprint)
@blueprint.arguments(schemas.RetypeSchema)
@blueprint.response(201, schemas.DatasetSchema)
@blueprint.alt_response(200, schema=schemas.DatasetSchema, description="This content was already stored.")
def retype_dataset(asked: dict[str, Any], ref: str) -> tuple[Dataset, int, dict[str, str]]:
    """Make a new dataset in which some columns have other types

    They are read again from their cells as those were sent, so the file is not needed.
    """
    name = asked.pop("name", None)
    return _stored(
        *retyping.retype_dataset(current_service(), ref, ReadOptions(**asked), name, sent_idempotency())
    )


@blueprint.post("/datasets/append", role="train")
@takes_key(blueprint)
@blueprint.arguments(schemas.AppendSchema)
@blueprint.response(201, schemas.DatasetSchema)
@blueprint.alt_response(200, schema=schemas.DatasetSchema, description="This content was already stored.")
def append_datasets(asked: dict[str, Any]) -> tuple[Dataset, int, dict[str, str]]:
    """Make one dataset of the rows of several

    Their columns must agree in name and type, in any order. `shared_only` leaves out those that some lack.
    """
    return _stored(*appending.append_datasets(current_service(), **asked, idempotency=sent_idempotency()))


def _stored(dataset: Dataset, is_new: bool) -> tuple[Dataset, int, dict[str, str]]:
    return dataset, 201 if is_new else 200, {"Location": f"/datasets/{dataset.id}"}


@blueprint.get("/datasets/<ref>/gains", role="train")
@blueprint.arguments(schemas.GainsQuery, location="query")
@blueprint.response(200, schemas.GainsSchema)
def get_gains(query: dict[str, Any], ref: str) -> dict[str, Any]:
    """Measure what each column says about a target, best first"""
    return statistics.gains(current_service(), ref, **query)


@blueprint.get("/datasets/<ref>/contingency", role="train")
@blueprint.arguments(schemas.ContingencyQuery, location="query")
@blueprint.response(200, schemas.ContingencySchema)
def get_contingency(query: dict[str, Any], ref: str) -> dict[str, Any]:
    """Count the rows for every combination of some columns' values"""
    return statistics.contingency(current_service(), ref, query["column"])
