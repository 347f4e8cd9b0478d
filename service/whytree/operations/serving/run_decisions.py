"""The rows of recorded runs, as decisions.

Such a decision is put together when it is read: its answer comes from the run's record, and its input from
the dataset. The record has the rule's text; the whole explanation is worked out from the version and the row.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import orjson
import polars as pl
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from whytree.operations.core.context import Service
from whytree.operations.registry.catalog import Catalog, LoadedVersion
from whytree.operations.serving.answer_table import PROBABILITY, answer_columns
from whytree.operations.serving.prediction import answers, part_of
from whytree.operations.serving.recording import Document
from whytree.operations.serving.reference_index import bucket_of, rows_with
from whytree.operations.serving.scored_rows import read_again
from whytree.store.datasets import Dataset
from whytree.store.decisions import id_of_row, request_of
from whytree.store.runs import Run, RunChunk
from whytree.tables.binding.rows import Bound
from whytree.tables.writing import frame_to_rows

_ID = re.compile("[0-9a-f]{32}")
# Few enough for any version's default explanation.
_N_EXPLAINED_AT_ONCE = 100


class RunRow(NamedTuple):
    run: Run
    row: int

    @property
    def id(self) -> str:
        return id_of_row(self.run.id, self.row)


def find_row(session: Session, decision_id: str) -> RunRow | None:
    if not _ID.fullmatch(decision_id) or (run := session.get(Run, request_of(decision_id))) is None:
        return None
    row = int(decision_id.removeprefix(run.id), 16)
    return RunRow(run, row) if row < run.n_rows else None


def matching_rows(
    session: Session, runs: Select[Run], *, reference: str | None, before: str | None, most: int
) -> list[RunRow]:
    """By descending id, below the id `before`."""
    if reference is not None:
        runs = runs.where(Run.reference_column.is_not(None), Run.erased_at.is_(None))
    if before is not None:
        runs = runs.where(Run.id < before)
    if reference is None:
        runs = runs.limit(most + 1)  # only the first can have no row left
    found: list[RunRow] = []
    for run in session.scalars(runs.order_by(Run.id.desc())).all():
        rows = range(run.n_rows) if reference is None else _rows_with(session, run, reference)
        if before is not None:
            rows = rows[: bisect_left(rows, before, key=partial(id_of_row, run.id))]
        found += [RunRow(run, row) for row in rows[::-1][: most - len(found)]]
        if len(found) == most:
            break
    return found


def documents(service: Service, session: Session, wanted: Sequence[RunRow]) -> Iterator[Document]:
    """Rows that follow each other share one reading of their chunk."""
    start = 0
    while start < len(wanted):
        chunk, run = _Chunk(service, session, wanted[start]), wanted[start].run
        end = start
        while end < len(wanted) and wanted[end].run is run and wanted[end].row in chunk.rows:
            end += 1
        for first in range(start, end, _N_EXPLAINED_AT_ONCE):
            yield from chunk.documents(wanted[first : min(first + _N_EXPLAINED_AT_ONCE, end)])
        start = end


def decide_again(service: Service, session: Session, wanted: RunRow) -> tuple[Document, Document, Document]:
    """The row's answer as recorded, the same parts of today's, and today's with its whole explanation."""
    chunk = _Chunk(service, session, wanted)
    assert chunk.kept is not None
    version, place = chunk.kept.version, wanted.row - chunk.rows.start
    recorded = chunk.answers.row(place, named=True) | chunk.kept.details.row(place, named=True)
    bound = part_of(chunk.kept.bound, [place])
    (whole,) = answers(version, bound, {}, explain=True)
    return _answer(recorded), _answer(answer_columns(version, bound.values).row(0, named=True)), whole


class _Kept(NamedTuple):
    """What a chunk has until its run is erased."""

    version: LoadedVersion
    details: pl.DataFrame
    sent: pl.DataFrame
    bound: Bound


class _Chunk:
    """The chunk that holds a row. Its rows are read together again, since they settle how each is read."""

    def __init__(self, service: Service, session: Session, held: RunRow) -> None:
        run = held.run
        own = select(RunChunk).where(RunChunk.run_id == run.id, RunChunk.first_row <= held.row)
        stored = session.scalars(own.order_by(RunChunk.position.desc()).limit(1)).one()
        self.rows = range(stored.first_row, stored.first_row + stored.n_rows)
        self.answers = pl.read_parquet(stored.answers)
        self.kept = None
        if stored.details is not None:
            version = service.part(Catalog).within(session, run.model_name, str(run.version_number))
            read = read_again(session, version, session.get_one(Dataset, run.dataset), self.rows)
            self.kept = _Kept(version, pl.read_parquet(stored.details), *read)

    def documents(self, wanted: Sequence[RunRow]) -> list[Document]:
        places = [each.row - self.rows.start for each in wanted]
        answered = self.answers[places].iter_rows(named=True)
        found = [_marker(each) | _answer(cells) for each, cells in zip(wanted, answered, strict=True)]
        if self.kept is None:
            return found
        version, details, sent, bound = self.kept
        explained = answers(version, part_of(bound, places), {}, explain=True)
        rows = zip(found, details[places].to_dicts(), frame_to_rows(sent[places]), explained, strict=True)
        return [
            document
            | {
                "reference": cells["reference"],
                "input": row,
                "options": {},
                "warnings": orjson.loads(cells["warnings"] or "[]"),
                "explanation": answer["explanation"],
                "scored_rule": {"id": cells["rule"], "text": cells["explanation"]},
            }
            for document, cells, row, answer in rows
        ]


def _rows_with(session: Session, run: Run, reference: str) -> Sequence[int]:
    place = RunChunk.run_id == run.id, RunChunk.position == bucket_of(reference, run.n_chunks)
    return rows_with(reference, session.scalar(select(RunChunk.bucket).where(*place)) or b"")


def _answer(cells: Document) -> Document:
    """A row of `answer_columns`, or of some of them, in the parts of an answer."""
    parts = {
        "probabilities": {
            name.removeprefix(PROBABILITY): cell
            for name, cell in cells.items()
            if name.startswith(PROBABILITY)
        },
        "explanation": {name: cells[name] for name in ("tree", "rule", "explanation") if name in cells},
    }
    return {"prediction": cells["prediction"], **{name: part for name, part in parts.items() if part}}


def _marker(held: RunRow) -> Document:
    run = held.run
    return {
        "id": held.id,
        "model": run.model_name,
        "version": run.version_number,
        "fingerprint": run.fingerprint,
        "run": run.id,
        "row": held.row,
        "caller": run.caller,
        "created_at": run.created_at,
        **dict.fromkeys(("reference", "input", "options", "warnings", "explanation")),
        "erased_at": run.erased_at,
        "erased_by": run.erased_by,
    }
