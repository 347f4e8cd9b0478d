"""Recording predictions before they are answered, and answering them again.

A decision's `question` holds the `input` and the request's `options`. How a cell of a file is read can depend
on the file's other rows, as a decimal mark does, so a file's row also keeps its `reading`: the model's cells.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from whytree.engine.model.rules import Document
from whytree.operations.core.context import Service
from whytree.operations.core.idempotency import Idempotency, erased, first_receipt
from whytree.operations.registry.catalog import Catalog, LoadedVersion
from whytree.operations.registry.lookup import records_decisions
from whytree.operations.serving.answering import BoundRows, Options, answer
from whytree.operations.serving.blocks import Blocks
from whytree.problems import Invalid, Unavailable
from whytree.store.base import new_id, utc_now
from whytree.store.decisions import Decision, id_of_row, request_of
from whytree.store.history import acting_key
from whytree.tables.binding.rows import Bound
from whytree.tables.table import Cells
from whytree.tables.writing import frame_to_rows

_NOT_OPTIONS = frozenset(["model", "row", "rows", "reference", "references"])


class Recording(NamedTuple):
    """A request to a model that records its decisions."""

    idempotency: Idempotency | None


def is_recording(service: Service, name: str) -> bool:
    is_on, _is_stale = service.recent.get(
        f"recording {name}", lambda session: records_decisions(session, name)
    )
    return is_on


def deciding_version(
    service: Service, asked: Mapping[str, Any], recording: Recording | None
) -> tuple[LoadedVersion, bool]:
    """The version, and whether it is only the last known. A retry gets the one that decided at first."""
    ref = asked["version"]
    if recording and recording.idempotency:
        with service.database.read() as session:
            if receipt := first_receipt(session, recording.idempotency):
                ref = str(receipt.outcome["version"])
    version, is_stale = service.part(Catalog).last_known(asked["model"], ref)
    version.check_fingerprint(asked.get("fingerprint"))
    return version, is_stale


class Recorded(NamedTuple):
    """A request's committed decisions: the id that theirs begin with, and each row's answer as JSON.

    A row that has an error for an answer is not recorded.
    """

    request_id: str
    answers: Sequence[str]

    def ids(self, rows: range) -> list[str]:
        return [id_of_row(self.request_id, row) for row in rows]

    def documents(self, rows: range, *, explain: bool) -> list[Document]:
        documents = [orjson.loads(self.answers[row]) for row in rows]
        for document, decision_id in zip(documents, self.ids(rows), strict=True):
            if "error" not in document:
                document["decision_id"] = decision_id
            if not explain:
                document.pop("explanation", None)
        return documents


def record(
    service: Service,
    blocks: Blocks,
    asked: Mapping[str, Any],
    recording: Recording,
    cells: Cells | None = None,
) -> Recorded:
    """Commits the answers. `cells` is the file that the rows came in, if they did."""
    version, request_id = blocks.version, new_id()
    references = asked.get("references") or [asked.get("reference")] * len(blocks.rows.sent)
    options = {name: value for name, value in asked.items() if name not in _NOT_OPTIONS}
    shared = stamp(version)
    records = [
        {
            "id": id_of_row(request_id, row),
            "reference": references[row],
            "question": json_text(question),
            "answer": json_text(document),
            **shared,
        }
        for rows, answers in blocks
        for row, question, document in zip(
            rows.span, _questions(rows, cells, options), answers.documents(always_explain=True), strict=True
        )
    ]
    answers = [each["answer"] for each in records]
    records = [each for row, each in enumerate(records) if row not in blocks.rows.bound.faults]
    idempotency, receipt = recording.idempotency, None
    if idempotency is not None and records:
        receipt = idempotency.receipt({"version": version.number}) | {"decision_id": records[0]["id"]}
    try:
        if records:
            service.decisions.add(records, receipt)
    except IntegrityError:
        return _first_answers(service, blocks, idempotency, answers)
    return Recorded(request_id, answers)


def stamp(version: LoadedVersion) -> dict[str, Any]:
    """The columns of a decision or a run that say which version decided, for whom and when."""
    return {
        "model_name": version.model_name,
        "version_number": version.number,
        "fingerprint": version.fingerprint,
        "version_id": version.id,
        "caller": acting_key.get(),
        "created_at": utc_now(),
    }


def _first_answers(
    service: Service, blocks: Blocks, idempotency: Idempotency | None, answers: list[str]
) -> Recorded:
    """For a request that the database turned away: the decisions of its first sending, among its errors."""
    version, n_rows, faults = blocks.version, len(answers), blocks.rows.bound.faults
    with service.database.read() as session:
        receipt = first_receipt(session, idempotency) if idempotency else None
        if receipt is None or receipt.outcome["version"] != version.number:
            detail = f"Version {version.number} has just gone out of use, so it decided nothing. Try again."
            raise Unavailable("decision_not_recorded", detail, retry_after=1)
        request_id = request_of(receipt.decision_id or "")
        own = Decision.id >= id_of_row(request_id, 0), Decision.id < id_of_row(request_id, n_rows)
        recorded = session.scalars(select(Decision.answer).where(*own).order_by(Decision.id)).all()
    if len(recorded) < n_rows - len(faults):  # their expiry has begun
        raise erased()
    first = iter(recorded)
    return Recorded(request_id, [each if row in faults else next(first) for row, each in enumerate(answers)])


def answer_again(version: LoadedVersion, question: Document) -> Document:
    options = Options.of(question["options"])._replace(allow_absent=True)
    if reading := question.get("reading"):
        values = np.array(reading["cells"], dtype=np.float64).reshape(-1, 1)
        bound = Bound(values, {(0, feature): value for feature, value in reading["unseen"]}, {})
    else:
        bound = version.inputs_as(options.rename).binder.bind([question["input"]])
    answers = answer(version, BoundRows(bound, [question["input"]]), options)
    replayed: Document = orjson.loads(json_text(answers.documents(always_explain=True)[0]))
    return replayed


def json_text(document: object) -> str:
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS).decode()


def check_references(asked: Mapping[str, Any], n_rows: int) -> None:
    if (references := asked.get("references")) is None:
        return
    if asked.get("reference") is not None:
        raise Invalid("invalid_request", "Give 'reference' or 'references', not both.", field="references")
    if len(references) != n_rows:
        detail = f"'references' has {len(references):,} and the rows are {n_rows:,}. Give one for each row."
        raise Invalid("invalid_request", detail, field="references")


def _questions(rows: BoundRows[Any], cells: Cells | None, options: Document) -> list[Document]:
    if cells is None:
        return [{"input": row, "options": options} for row in rows.sent]
    bound, options = rows.bound, {**options, "read_as": cells.read_as}
    readings = [{"cells": cells, "unseen": []} for cells in bound.values.T.tolist()]
    for (row, feature), value in bound.unseen.items():
        readings[row]["unseen"].append((feature, value))
    return [
        {"input": row, "options": options, "reading": reading}
        for row, reading in zip(
            frame_to_rows(cells.frame.slice(rows.first_row, len(rows.sent))), readings, strict=True
        )
    ]
