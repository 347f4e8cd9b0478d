"""POST /predict. It parses and answers by hand: the usual decorators would cost more than the prediction."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import orjson
from flask import Response, request
from polars import DataFrame
from werkzeug.datastructures import CombinedMultiDict

from whytree.api.common.bodies import json_body, json_response
from whytree.api.common.forms import load_text_fields
from whytree.api.common.idempotency import HEADER, KEY_PARAMETER, idempotency_of, sent_idempotency
from whytree.api.common.routing import Blueprint, current_service
from whytree.api.common.schemas import load
from whytree.api.common.uploads import TABLE_CONTENT, is_multipart, read_options, uploaded_file
from whytree.api.core.telemetry import note_predictions
from whytree.api.serving.prediction_schemas import PredictionSchema, PredictSchema, PredictTableQuery
from whytree.engine.explain.answers import Answers
from whytree.engine.model.rules import Document
from whytree.operations.core.context import Service
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.serving.answer_table import answer_table
from whytree.operations.serving.answering import BoundRows, Options, answer
from whytree.operations.serving.recording import (
    Recording,
    check_references,
    deciding_version,
    is_recording,
    record,
)
from whytree.problems import Invalid, TooLarge
from whytree.tables.binding.frames import bind_frame
from whytree.tables.conventions import ParseContext
from whytree.tables.formats.layout import empty_rows
from whytree.tables.reading import cells_from_rows, read_cells
from whytree.tables.table import ReadOptions
from whytree.tables.writing import frames_to_csv

blueprint = Blueprint("Prediction", "Each answer comes with the path and the rule that led to it.")

_JSON_REQUEST = PredictSchema()
_MOST_BYTES_REMEMBERED = 500


@blueprint.post("/predict", role="predict")
@blueprint.doc(
    parameters=[{"in": "query", "schema": PredictTableQuery(partial=True)}, KEY_PARAMETER],
    requestBody={
        "required": True,
        "content": {"application/json": {"schema": PredictSchema}, **TABLE_CONTENT},
    },
    responses={
        200: {
            "description": "The answers, in the order of the rows.",
            "content": {
                "application/json": {"schema": PredictionSchema},
                "text/csv": {"schema": {"type": "string"}},
            },
        }
    },
)
def predict() -> Response:
    """Predict, and explain

    Send JSON, or a table as the body or the multipart field `file` with its options in the query or form.
    With `Accept: text/csv` the answer is a table.
    """
    if "model" in request.args or is_multipart():
        return _predict_table()
    if request.args:
        detail = "A query goes with a table, and needs 'model'. With JSON, put the options in the body."
        raise Invalid("invalid_request", detail, field="model")
    if _wants_csv():
        return _rows_as_table(current_service(), json_body(), request.headers.get(HEADER))
    return json_response(answer_json(current_service(), json_body(), request.headers.get(HEADER)))


def answer_json(service: Service, body: dict[str, Any], key: str | None = None) -> dict[str, Any]:
    """It needs no request context, since shortcut.py calls it too. `key` is the Idempotency-Key."""
    version, answers, commit = _answer_rows(service, body, key)
    recorded = commit() if commit else None
    if "row" in body:
        return _of_version(version, (recorded or answers.documents())[0])
    return _of_version(version, {"predictions": recorded or answers.for_json()})


def _rows_as_table(service: Service, body: dict[str, Any], key: str | None) -> Response:
    version, answers, commit = _answer_rows(service, body, key)
    # Rows that make no table are refused before they are recorded.
    frame = cells_from_rows(body.get("rows") or [body["row"]], ReadOptions()).sent
    return _csv(answer_table(version, frame, answers, _ids(commit() if commit else None)))


def _answer_rows(
    service: Service, body: dict[str, Any], key: str | None
) -> tuple[LoadedVersion, Answers, Callable[[], list[Document]] | None]:
    """The version, its answers, and the call that records them if the model keeps records."""
    (asked, options), recording = _load_request(body), None
    if is_recording(service, asked["model"]):
        recording = Recording(None if key is None else idempotency_of(key, "/predict", body))
    version, is_stale = deciding_version(service, asked, recording)
    sent = body.get("rows") or [body["row"]]
    _admit(service, version, asked, len(sent))
    bound = version.binder.bind(sent)
    answers = answer(version, BoundRows(bound, sent), options, is_stale=is_stale)
    commit = recording and partial(record, service, version, answers, bound, sent, asked, recording)
    return version, answers, commit


def _load_request(body: dict[str, Any]) -> tuple[Any, Options]:
    """Callers repeat all but the rows, and the schema looks into no row, so its verdict can be remembered."""
    blanked: dict[str, Any] = {}
    if type(body.get("row")) is dict:
        blanked = {"row": {}}
    elif type(rows := body.get("rows")) is list and set(map(type, rows)) == {dict}:
        blanked = {"rows": [{}]}
    if not blanked or len(envelope := orjson.dumps(body | blanked)) > _MOST_BYTES_REMEMBERED:
        return _checked(body)
    return _load_envelope(envelope)


@lru_cache(maxsize=256)
def _load_envelope(envelope: bytes) -> tuple[Any, Options]:
    return _checked(orjson.loads(envelope))


def _checked(body: dict[str, Any]) -> tuple[Any, Options]:
    asked = load(_JSON_REQUEST, body)
    return asked, Options.of(asked)


def _predict_table() -> Response:
    sent = CombinedMultiDict([request.args, request.form]) if is_multipart() else request.args
    asked = load_text_fields(PredictTableQuery(), sent)
    service, options = current_service(), read_options(asked)
    records = is_recording(service, asked["model"])
    with uploaded_file() as path:
        recording = Recording(sent_idempotency()) if records else None
        version, is_stale = deciding_version(service, asked, recording)
        cells = read_cells(path, options, keep_empty_rows=True)
    _admit(service, version, asked, cells.frame.height)
    bound = bind_frame(cells.frame, version.model.features, ParseContext.of(cells, options, version.notation))
    of_table = [*cells.warnings, *bound.read_warnings]
    rows = BoundRows(bound, cells.sent, empty_rows=set(empty_rows(cells.sent)))
    answers = answer(version, rows, Options.of(asked), is_stale=is_stale)
    recorded = recording and record(service, version, answers, bound, cells, asked, recording)
    if _wants_csv():
        said = [each for each in of_table if each["code"] != "empty_rows"]  # each has its own warning
        return _csv(answer_table(version, cells.sent, answers, _ids(recorded), said))
    found = recorded or answers.for_json()
    return json_response(_of_version(version, {"predictions": found, "warnings": of_table}))


def _admit(service: Service, version: LoadedVersion, asked: dict[str, Any], n_rows: int) -> None:
    if n_rows > (most := service.settings.max_predict_rows):
        detail = (
            f"There are {n_rows:,} rows, over the limit of {most:,}. Send them in parts, store them and "
            "use POST /score, or raise WHYTREE_MAX_PREDICT_ROWS."
        )
        raise TooLarge("too_many_rows", detail)
    check_references(asked, n_rows)
    note_predictions(version.model_name, version.number, n_rows)


def _wants_csv() -> bool:
    # By name: `text/*` alone does not ask for a table.
    return (
        "csv" in request.environ.get("HTTP_ACCEPT", "")
        and request.accept_mimetypes.best_match(["application/json", "text/csv"]) == "text/csv"
    )


def _of_version(version: LoadedVersion, document: dict[str, Any]) -> dict[str, Any]:
    return {
        "model": version.model_name,
        "version": version.number,
        **document,
        "fingerprint": version.fingerprint,
    }


def _ids(recorded: list[dict[str, Any]] | None) -> list[str] | None:
    return None if recorded is None else [each["decision_id"] for each in recorded]


def _csv(table: DataFrame) -> Response:
    return Response(frames_to_csv([table]), mimetype="text/csv")
