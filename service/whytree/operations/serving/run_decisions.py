"""The rows of recorded runs, as decisions.

Such a decision is put together when it is read: its answer comes from the run's record, and its input from
the dataset. The record has the rule's text; the whole explanation is worked out from the version and the row.
A row that had an error for an answer has no prediction in the record, and is no decision.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from math import ceil
from typing import NamedTuple

import orjson
import polars as pl
from sqlalchemy import select
from sqlalchemy.orm import Session

from whytree.engine.explain.answers import Answers
from whytree.engine.model.rules import Document
from whytree.operations.core.context import Service
from whytree.operations.datasets.storing import iter_rows
from whytree.operations.registry.catalog import Catalog, LoadedVersion
from whytree.operations.serving.answer_table import (
    PROBABILITY,
    action_columns,
    prediction_columns,
    rule_columns,
)
from whytree.operations.serving.answering import BoundRows, Options, answer_checked
from whytree.operations.serving.blocks import BLOCK_SECONDS
from whytree.operations.serving.effort import Shape, usual_seconds
from whytree.operations.serving.recording import json_text
from whytree.operations.serving.runs import marker_of
from whytree.operations.serving.scored_rows import bind_stored
from whytree.store.datasets import Dataset
from whytree.store.decisions import id_of_row, request_of
from whytree.store.paging import OF_BYTE
from whytree.store.runs import Run, RunChunk
from whytree.tables.binding.rows import Bound
from whytree.tables.writing import frame_to_rows
from whytree.workload import MS, NS, expect_here

_ID = re.compile("[0-9a-f]{32}")
_N_EXPLAINED_AT_ONCE = 100


class RunRow(NamedTuple):
    run: Run
    row: int

    @property
    def id(self) -> str:
        return id_of_row(self.run.id, self.row)


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def find_row(session: Session, decision_id: str) -> RunRow | None:
    if not is_id(decision_id) or (run := session.get(Run, request_of(decision_id))) is None:
        return None
    row = int(decision_id.removeprefix(run.id), 16)
    return RunRow(run, row) if row < run.n_rows else None


def documents(
    service: Service, session: Session, wanted: Sequence[RunRow]
) -> Iterator[tuple[Document | None, float]]:
    """Each with its seconds of work. Rows that follow each other share one reading of their chunk."""
    start = 0
    while start < len(wanted):
        chunk = Chunk(service, session, wanted[start])
        held = list(takewhile(chunk.holds, wanted[start:]))
        for first in range(0, len(held), chunk.n_at_once):
            for document in chunk.documents(held[first : first + chunk.n_at_once]):
                of_writing = len(json_text(document)) * OF_BYTE
                yield (
                    None if document["prediction"] is None else document,
                    chunk.of_reading / len(held) + max(chunk.of_row, of_writing),
                )
        start += len(held)


def decide_again(service: Service, session: Session, wanted: RunRow) -> tuple[Document, Document, Document]:
    """The row's answer as recorded, the same parts of today's, and today's with its whole explanation."""
    chunk = Chunk(service, session, wanted)
    assert chunk.kept is not None
    version, place = chunk.kept.version, wanted.row - chunk.rows.start
    recorded = chunk.answers.row(place, named=True) | chunk.kept.details.row(place, named=True)
    again = chunk.kept.answers([place])
    replayed = pl.DataFrame(
        prediction_columns(version.model, again) | action_columns(again) | rule_columns(again)
    ).row(0, named=True)
    return _answer(recorded), _answer(replayed), again.documents(always_explain=True)[0]


class _Kept(NamedTuple):
    """What a chunk has until its run is erased."""

    version: LoadedVersion
    details: pl.DataFrame
    options: Options
    rows: BoundRows[pl.DataFrame]

    def answers(self, places: list[int]) -> Answers:
        values, unseen = self.rows.bound.values, self.rows.bound.unseen
        moved = {place: row for row, place in enumerate(places)}
        unseen = {(moved[place], index): unseen[place, index] for place, index in unseen if place in moved}
        rows = BoundRows(Bound(values.take(places, axis=1), unseen, {}), self.rows.sent[places])
        return answer_checked(self.version, rows, self.options, is_stale=False)


class Chunk:
    """The chunk that holds a row. It is read whole, since one row can settle how another's cells are read."""

    def __init__(self, service: Service, session: Session, held: RunRow) -> None:
        self._run = run = held.run
        own = select(RunChunk).where(RunChunk.run_id == run.id, RunChunk.first_row <= held.row)
        stored = session.scalars(own.order_by(RunChunk.position.desc()).limit(1)).one()
        self.rows = range(stored.first_row, stored.first_row + stored.n_rows)
        self.answers = pl.read_parquet(stored.answers)
        self.kept, self.n_at_once = None, _N_EXPLAINED_AT_ONCE
        self.of_reading, self.of_row = 10 * MS, 0.0
        if stored.details is not None:
            version = service.part(Catalog).within(session, run.model_name, str(run.version_number))
            dataset = session.get_one(Dataset, run.dataset)
            self.of_reading += len(dataset.columns) * (stored.n_rows * 30 * NS + 0.2 * MS)
            expect_here(self.of_reading)
            (rows,) = iter_rows(session, dataset, rows=self.rows)
            details = pl.read_parquet(stored.details)
            options = Options.of(orjson.loads(details.row(0, named=True).get("options", "{}")))
            bound = bind_stored(version, rows, options)._replace(sent=rows.sent())
            self.kept = _Kept(version, details, options, bound)
            self.of_row = usual_seconds(version, options, Shape())
            self.n_at_once = min(self.n_at_once, ceil(BLOCK_SECONDS / self.of_row))

    def holds(self, wanted: RunRow) -> bool:
        return wanted.run is self._run and wanted.row in self.rows

    def documents(self, wanted: Sequence[RunRow]) -> list[Document]:
        places = [each.row - self.rows.start for each in wanted]
        answered = self.answers[places].iter_rows(named=True)
        found = [_marker(each) | _answer(cells) for each, cells in zip(wanted, answered, strict=True)]
        if self.kept is None:
            return found
        details, sent = self.kept.details, self.kept.rows.sent
        explained = self.kept.answers(places).documents(always_explain=True)
        rows = zip(found, details[places].to_dicts(), frame_to_rows(sent[places]), explained, strict=True)
        return [
            document
            | {
                "reference": cells["reference"],
                "input": row,
                "options": self.kept.options.given(),
                "warnings": orjson.loads(cells["warnings"] or "[]"),
                "explanation": whole["explanation"],
                "scored_rule": {"id": cells["rule"], "text": cells["explanation"]},
            }
            for document, cells, row, whole in rows
        ]


def _answer(cells: Document) -> Document:
    """A row of a table of answers, or some of its cells, in the parts of an answer."""
    parts = {
        "probabilities": {
            name.removeprefix(PROBABILITY): cell
            for name, cell in cells.items()
            if name.startswith(PROBABILITY)
        },
        "explanation": {name: cells[name] for name in ("tree", "rule", "explanation") if name in cells},
    }
    if "action" in cells:
        by_rule = (
            {"by": "band"} if cells["action_rule"] is None else {"by": "rule", "rule": cells["action_rule"]}
        )
        parts["action"] = {"name": cells["action"], **by_rule}
    plain = {name: cells[name] for name in ("prediction", "score") if name in cells}
    return plain | {name: part for name, part in parts.items() if part}


def _marker(held: RunRow) -> Document:
    erased = dict.fromkeys(("reference", "input", "options", "warnings", "explanation"))
    return marker_of(held.run) | {"id": held.id, "run": held.run.id, "row": held.row, **erased}
