"""POST /predict. It parses and answers by hand: the usual decorators would cost more than the prediction."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import starmap
from typing import Any

import orjson
from flask import Response, request
from polars import DataFrame
from werkzeug.datastructures import MultiDict

from whytree.api.common.bodies import LONG_LIST, json_body, json_bytes, json_pieces
from whytree.api.common.forms import load_text_fields
from whytree.api.common.idempotency import HEADER, KEY_PARAMETER, idempotency_of, sent_idempotency
from whytree.api.common.routing import Blueprint, current_service
from whytree.api.common.schemas import load
from whytree.api.common.uploads import (
    ARROW,
    FILE_SCHEMA,
    TABLE_CONTENT,
    is_multipart,
    read_options,
    uploaded_rows,
)
from whytree.api.core.telemetry import note_predictions
from whytree.api.serving.prediction_schemas import PredictionSchema, PredictSchema, PredictTableQuery
from whytree.engine.explain.answers import Answers
from whytree.operations.core.context import Service
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.serving.answer_table import answer_table, beside_inputs
from whytree.operations.serving.answering import BoundRows, Options
from whytree.operations.serving.blocks import Blocks
from whytree.operations.serving.effort import Shape
from whytree.operations.serving.recording import (
    Recorded,
    Recording,
    check_references,
    deciding_version,
    is_recording,
    record,
)
from whytree.problems import Invalid, Notice, TooLarge
from whytree.tables.binding.frames import bind_frame, with_question_marks
from whytree.tables.conventions import ParseContext
from whytree.tables.layout.grid import empty_rows
from whytree.tables.parsing import column_of
from whytree.tables.reading import cells_from_rows
from whytree.tables.table import ReadOptions
from whytree.tables.writing import frames_to_arrow, frames_to_csv

blueprint = Blueprint("Prediction", "Each answer comes with the path and the rule that led to it.")

_JSON, _CSV = "application/json", "text/csv"
_JSON_REQUEST, _TABLE_QUERY = PredictSchema(), PredictTableQuery()
_MOST_BYTES_REMEMBERED = 500
# A client that is generated from the OpenAPI file sends these unasked, whatever its body says.
_QUERY_DEFAULTS = {("explain", "true"), ("allow_absent", "false")}


@blueprint.post("/predict", role="predict")
@blueprint.doc(
    parameters=[{"in": "query", "schema": PredictTableQuery(partial=True)}, KEY_PARAMETER],
    requestBody={
        "required": True,
        "content": {
            "application/json": {"schema": PredictSchema},
            **TABLE_CONTENT,
            ARROW: {"schema": FILE_SCHEMA},
        },
    },
    responses={
        200: {
            "description": "The answers, in the order of the rows.",
            "content": {
                "application/json": {"schema": PredictionSchema},
                _CSV: {"schema": {"type": "string"}},
                ARROW: {"schema": FILE_SCHEMA},
            },
        }
    },
)
def predict() -> Response:
    """Predict, and explain

    Send JSON, or a table as the body or the multipart field `file` with its options in the query or form.
    With `Accept: text/csv` the answer is a table. With `Accept: application/vnd.apache.arrow.stream` it is
    that table without the input's columns.
    """
    if is_multipart():
        return _predict_table(_load_query([*_query(), *request.form.items(multi=True)]))
    if "model" in request.args:
        is_short = len(request.query_string) <= _MOST_BYTES_REMEMBERED
        return _predict_table((_remembered_query if is_short else _load_query)(_query()))
    if _query():
        detail = "A query goes with a table, and needs 'model'. With JSON, put the options in the body."
        raise Invalid("invalid_request", detail, field="model")
    if "arrow" in request.mimetype:
        detail = "A table needs its model in the query, as in /predict?model=NAME."
        raise Invalid("invalid_request", detail, field="model")
    if (form := _table_wanted()) is not None:
        return _rows_as_table(current_service(), json_body(), request.headers.get(HEADER), form)
    return _json(answer_json(current_service(), json_body(), request.headers.get(HEADER)))


def answer_json(service: Service, body: dict[str, Any], key: str | None = None) -> Iterable[bytes]:
    """It needs no request context, since shortcut.py calls it too. `key` is the Idempotency-Key."""
    blocks, commit = answer_rows(service, body, key)
    recorded = commit() if commit else None
    if "rows" in body:
        return _predictions(blocks, recorded)
    if recorded:
        (document,) = recorded.documents(range(1), explain=blocks.options.explain is not False)
    else:
        (document,) = (each for _, answers in blocks for each in answers.documents())
    return [json_bytes(_of_version(blocks.version, document))]


def _rows_as_table(service: Service, body: dict[str, Any], key: str | None, form: str) -> Response:
    blocks, commit = answer_rows(service, body, key, form=form)
    # Rows that make no table are refused before they are recorded.
    sent = cells_from_rows(blocks.rows.sent, _limited(ReadOptions(), service)).sent if form == _CSV else None
    return _table(blocks, sent, commit() if commit else None)


def answer_rows(
    service: Service, body: dict[str, Any], key: str | None, *, form: str | None = None
) -> tuple[Blocks, Callable[[], Recorded] | None]:
    """The answers, and the call that records them if the model keeps records."""
    (asked, options), recording = _load_request(body), None
    if is_recording(service, asked["model"]):
        recording = Recording(None if key is None else idempotency_of(key, "/predict", body))
    version, is_stale = deciding_version(service, asked, recording)
    sent = body.get("rows") or [body["row"]]
    _admit(service, version, asked, len(sent))
    blocks = Blocks(
        version,
        sent,
        lambda rows: BoundRows(version.inputs_as(options.rename).binder.bind(rows, options.faults()), rows),
        options,
        Shape(_n_repeated(form, sent), is_recorded=recording is not None),
        most_seconds=service.settings.max_work_seconds,
        is_stale=is_stale,
    )
    return blocks, recording and partial(record, service, blocks, asked, recording)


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


def _query() -> tuple[tuple[str, str], ...]:
    return tuple(each for each in request.args.items(multi=True) if each not in _QUERY_DEFAULTS)


def _load_query(fields: Sequence[tuple[str, str]]) -> Any:
    return load_text_fields(_TABLE_QUERY, MultiDict(fields))


_remembered_query = lru_cache(maxsize=256)(_load_query)


def _predict_table(asked: Any) -> Response:
    service, form = current_service(), _table_wanted()
    options, records = _limited(read_options(asked), service), is_recording(service, asked["model"])
    with uploaded_rows(options) as read:
        recording = Recording(sent_idempotency()) if records else None
        version, is_stale = deciding_version(service, asked, recording)
        cells = read()
    _admit(service, version, asked, cells.frame.height)
    answering = Options.of(asked)

    def bind(sent: DataFrame) -> BoundRows[DataFrame]:
        inputs = version.inputs_as(answering.rename)
        context = ParseContext.of(cells, options, inputs.notation)
        frame = with_question_marks(cells.frame.head(sent.height), inputs.columns, partial(column_of, sent))
        bound = bind_frame(frame, inputs.columns, context, faults=answering.faults())
        return BoundRows(bound, sent, empty_rows=set(empty_rows(sent)))

    blocks = Blocks(
        version,
        cells.sent,
        bind,
        answering,
        Shape(_n_repeated(form, cells.sent), is_recorded=records),
        most_seconds=service.settings.max_work_seconds,
        is_stale=is_stale,
    )
    of_table = [*cells.warnings, *blocks.rows.bound.read_warnings]
    recorded = recording and record(service, blocks, asked, recording, cells)
    if form:
        said = [each for each in of_table if each["code"] != "empty_rows"]  # each has its own warning
        return _table(blocks, cells.sent if form == _CSV else None, recorded, said)
    return _json(_predictions(blocks, recorded, warnings=of_table))


def _limited(options: ReadOptions, service: Service) -> ReadOptions:
    return replace(options, limits=replace(options.limits, work_seconds=service.settings.max_work_seconds))


def check_row_count(service: Service, n_rows: int) -> None:
    if n_rows > (most := service.settings.max_predict_rows):
        detail = (
            f"There are {n_rows:,} rows, over the limit of {most:,}. Send them in parts, store them and "
            "use POST /score, or raise WHYTREE_MAX_PREDICT_ROWS."
        )
        raise TooLarge("too_many_rows", detail)


def _admit(service: Service, version: LoadedVersion, asked: dict[str, Any], n_rows: int) -> None:
    check_row_count(service, n_rows)
    check_references(asked, n_rows)
    note_predictions(version.model_name, version.number, n_rows)


def may_want_table(accept: str) -> bool:
    """By name: `text/*` alone does not ask for one."""
    return "csv" in accept or "arrow" in accept


def _table_wanted() -> str | None:
    """Its media type, or None for JSON."""
    if not may_want_table(accept := request.environ.get("HTTP_ACCEPT", "")):
        return None
    best = accept if accept in (_CSV, ARROW) else request.accept_mimetypes.best_match([_JSON, _CSV, ARROW])
    return None if best == _JSON else best


def _n_repeated(form: str | None, sent: list[dict[str, Any]] | DataFrame) -> int | None:
    """How many of the input's columns the answer repeats. None if the answer is no table."""
    if form != _CSV:
        return None if form is None else 0
    return len(set().union(*sent)) if isinstance(sent, list) else sent.width


def _of_version(version: LoadedVersion, document: dict[str, Any]) -> dict[str, Any]:
    return {
        "model": version.model_name,
        "version": version.number,
        **document,
        "fingerprint": version.fingerprint,
    }


def _predictions(blocks: Blocks, recorded: Recorded | None, **more: object) -> Iterable[bytes]:
    """A list, if there is only one block."""
    explain = blocks.options.explain is not False
    found = (
        (recorded.documents(span, explain=explain) for span in blocks.spans)
        if recorded
        else (answers.for_json() for _, answers in blocks)
    )
    if len(blocks.spans) == 1:
        return [json_bytes(_of_version(blocks.version, {"predictions": next(found), **more}))]
    return json_pieces(_of_version(blocks.version, {"predictions": LONG_LIST, **more}), found)


def _json(pieces: Iterable[bytes]) -> Response:
    return Response(pieces, content_type=_JSON)


def _table(
    blocks: Blocks, sent: DataFrame | None, recorded: Recorded | None, of_table: Sequence[Notice] = ()
) -> Response:
    """CSV beside the rows that were `sent`, or without them an Arrow stream."""

    def table_of(rows: BoundRows[Any], answers: Answers) -> DataFrame:
        table = answer_table(
            blocks.version,
            answers,
            recorded.ids(rows.span) if recorded else None,
            () if rows.first_row else of_table,
            has_errors=blocks.options.on_error == "row",
        )
        return table if sent is None else beside_inputs(sent.slice(rows.first_row, table.height), table)

    write, form = (frames_to_arrow, ARROW) if sent is None else (frames_to_csv, _CSV)
    pieces = write(starmap(table_of, blocks))
    return Response([b"".join(pieces)] if len(blocks.spans) == 1 else pieces, mimetype=form)
