"""Recording predictions before they are answered, and answering them again.

A decision's `question` holds the `input` and the request's `options`. How a cell of a file is read can depend
on the file's other rows, as a decimal mark does, so a file's row also keeps its `reading`: the model's cells.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson
from sqlalchemy.exc import IntegrityError

from whytree.operations.catalog import LoadedVersion
from whytree.operations.context import Service
from whytree.operations.lookup import find_model
from whytree.operations.prediction import answers, wish_of
from whytree.problems import Invalid, Notice, Unavailable
from whytree.store.base import new_id, utc_now
from whytree.store.history import acting_key
from whytree.tables.binding import Bound
from whytree.tables.table import Cells
from whytree.tables.writing import frame_to_rows

Document = dict[str, Any]

_NOT_OPTIONS = frozenset(["model", "row", "rows", "reference", "references"])


def recorded_answers(
    service: Service,
    version: LoadedVersion,
    bound: Bound,
    warnings: dict[int, list[Notice]],
    asked: Mapping[str, Any],
    sent: list[Document] | Cells,
) -> list[Document] | None:
    """The committed answers, each with its `decision_id`; None if the model records no decisions."""
    references = _references(asked, bound.values.shape[1])
    if not _is_recording(service, version.model_name):
        return None
    options = {name: value for name, value in asked.items() if name not in _NOT_OPTIONS}
    found = _explained(version, bound, warnings, options)
    request_id = new_id()
    shared = {
        "model_name": version.model_name,
        "version_number": version.number,
        "version_id": version.id,
        "caller": acting_key.get(),
        "created_at": utc_now(),
    }
    records = [
        {
            "id": f"{request_id}{row:08x}",
            "reference": references[row],
            "question": json_text(question),
            "answer": json_text(found[row]),
            **shared,
        }
        for row, question in enumerate(_questions(sent, bound, options))
    ]
    try:
        service.decisions.add(records)
    except IntegrityError:
        detail = f"Version {version.number} has just been deleted, so nothing was decided. Try again."
        raise Unavailable("decision_not_recorded", detail, retry_after=1) from None
    for answer, record in zip(found, records, strict=True):
        answer["decision_id"] = record["id"]
        if asked["explain"] is False:
            del answer["explanation"]
    return found


def answer_again(version: LoadedVersion, question: Document) -> Document:
    if reading := question.get("reading"):
        values = np.array(reading["cells"], dtype=np.float64).reshape(-1, 1)
        bound = Bound(values, {(0, feature): value for feature, value in reading["unseen"]}, {})
    else:
        bound = version.binder.bind([question["input"]])
    answer: Document = orjson.loads(json_text(_explained(version, bound, {}, question["options"])[0]))
    return answer


def json_text(document: Document) -> str:
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS).decode()


def _is_recording(service: Service, name: str) -> bool:
    is_on, _is_stale = service.recent.get(
        f"recording {name}", lambda session: find_model(session, name).record_decisions
    )
    return is_on


def _explained(
    version: LoadedVersion, bound: Bound, warnings: dict[int, list[Notice]], options: Document
) -> list[Document]:
    """The record has an explanation even where the caller wants none."""
    return answers(version, bound, warnings, explain=options["explain"] or True, wish=wish_of(options))


def _references(asked: Mapping[str, Any], n_rows: int) -> list[str | None]:
    references: list[str | None] | None = asked.get("references")
    if references is None:
        return [asked.get("reference")] * n_rows
    if asked.get("reference") is not None:
        raise Invalid("invalid_request", "Give 'reference' or 'references', not both.", field="references")
    if len(references) != n_rows:
        detail = f"'references' has {len(references):,} and the rows are {n_rows:,}. Give one for each row."
        raise Invalid("invalid_request", detail, field="references")
    return references


def _questions(sent: list[Document] | Cells, bound: Bound, options: Document) -> list[Document]:
    if isinstance(sent, list):
        return [{"input": row, "options": options} for row in sent]
    options = {**options, "read_as": sent.read_as}
    readings = [{"cells": cells, "unseen": []} for cells in bound.values.T.tolist()]
    for (row, feature), value in bound.unseen.items():
        readings[row]["unseen"].append((feature, value))
    return [
        {"input": row, "options": options, "reading": reading}
        for row, reading in zip(frame_to_rows(sent.frame), readings, strict=True)
    ]
