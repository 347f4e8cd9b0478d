"""Finding decisions, newest first: those that are rows of the database, and those of runs.

What was answered is in no index. So a search by it goes through the decisions, and says how far it has come.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from heapq import merge
from typing import NamedTuple

import numpy as np
import orjson
import polars as pl
from sqlalchemy import select
from sqlalchemy.orm import Session

from whytree.engine.kinds.table import rule_book, views_of
from whytree.engine.model.arrays import Flags
from whytree.engine.model.columns import spell
from whytree.engine.model.rules import Document
from whytree.operations.core.context import Service
from whytree.operations.serving.reference_index import bucket_of, rows_with
from whytree.operations.serving.run_decisions import Chunk, RunRow
from whytree.operations.serving.runs import records_of
from whytree.store.decisions import Decision, id_of_row
from whytree.store.paging import in_batches
from whytree.store.runs import Run, RunChunk
from whytree.workload import MS, NS, US

_OF_DECISION, _OF_BYTE = 10 * US, 10 * NS
_N_RUNS_AT_ONCE = 100


class Passed(NamedTuple):
    """The search has come down to `id`, by `seconds` more of work. A `match` is an id, or a run's row."""

    id: str
    match: str | RunRow | None
    seconds: float = 0


@dataclass(frozen=True, kw_only=True)
class Search:
    model: str | None = None
    version: int | None = None
    since: datetime | None = None
    until: datetime | None = None
    reference: str | None = None
    run: str | None = None
    prediction: str | None = None
    action: str | None = None
    rule: str | None = None

    @property
    def is_by_answer(self) -> bool:
        return any(each is not None for each in (self.prediction, self.action, self.rule))

    def admits(self, answer: Document) -> bool:
        explanation, action = answer.get("explanation") or {}, answer.get("action", {})
        rules = [each["id"] for each in (explanation.get("rule"), *explanation.get("items", ())) if each]
        return (
            self.prediction in (None, spell(answer["prediction"]))
            and self.action in (None, action.get("name"))
            and self.rule in (None, action.get("rule"), *rules)
        )


def passing(
    service: Service, session: Session, search: Search, before: str | None, most: int
) -> Iterator[Passed]:
    """By descending id, below `before`. No more than `most` matches will be taken."""
    own = _own(session, search, before, most) if search.run is None else iter(())
    return merge(own, _of_runs(service, session, search, before), key=lambda each: each.id, reverse=True)


def _own(session: Session, search: Search, before: str | None, most: int) -> Iterator[Passed]:
    query = records_of(Decision, search.model, search.since, search.until, search.version).order_by(
        Decision.id.desc()
    )
    if search.reference is not None:
        query = query.where(Decision.reference == search.reference)

    def following(n_decisions: int) -> Sequence[tuple[str, ...]]:
        nonlocal before
        columns = [Decision.id, Decision.answer] if search.is_by_answer else [Decision.id]
        rest = query if before is None else query.where(Decision.id < before)
        if batch := session.execute(rest.with_only_columns(*columns).limit(n_decisions)).all():
            before = batch[-1][0]
        return batch

    if not search.is_by_answer:
        yield from (Passed(key, key) for (key,) in following(most))
        return
    for (key, answer), n_bytes in in_batches(following, lambda each: len(each[1]), most=2**62):
        yield Passed(
            key, key if search.admits(orjson.loads(answer)) else None, _OF_DECISION + n_bytes * _OF_BYTE
        )


def _of_runs(service: Service, session: Session, search: Search, before: str | None) -> Iterator[Passed]:
    runs = records_of(Run, search.model, search.since, search.until, search.version).order_by(Run.id.desc())
    if search.run is not None:
        runs = runs.where(Run.id == search.run)
    if search.reference is not None:
        runs = runs.where(Run.reference_column.is_not(None), Run.erased_at.is_(None))
    last = before
    while batch := session.scalars(
        (runs if last is None else runs.where(Run.id < last)).limit(_N_RUNS_AT_ONCE)
    ).all():
        for run in batch:
            rows = (
                range(run.n_rows) if search.reference is None else _rows_with(session, run, search.reference)
            )
            if before is not None:
                rows = rows[: bisect_left(rows, before, key=partial(id_of_row, run.id))]
            yield from _of_run(service, session, search, run, rows)
        last = batch[-1].id


def _of_run(
    service: Service, session: Session, search: Search, run: Run, rows: Sequence[int]
) -> Iterator[Passed]:
    if not search.is_by_answer:
        yield from (Passed(id_of_row(run.id, row), RunRow(run, row)) for row in reversed(rows))
        return
    while rows:
        chunk = Chunk(service, session, RunRow(run, rows[-1]))
        start = bisect_left(rows, chunk.rows.start)
        held, rows = np.array(rows[start:]), rows[:start]
        matches = held[_admitted(search, chunk)[held - chunk.rows.start]].tolist()
        yield from (Passed(id_of_row(run.id, row), RunRow(run, row)) for row in reversed(matches))
        yield Passed(id_of_row(run.id, held.item(0)), None, chunk.of_reading + 5 * MS)


def _admitted(search: Search, chunk: Chunk) -> Flags:
    """As `Search.admits`, for each row of a chunk."""

    def equal(frame: pl.DataFrame, name: str, text: str | None) -> Flags:
        if name not in frame.columns:
            return np.zeros(frame.height, dtype=bool)
        cells = frame[name]
        wanted = [
            each
            for each in cells.unique().drop_nulls()
            if text in (spell(each), spell(each).removesuffix(".0"))
        ]
        return cells.is_in(pl.Series(wanted, dtype=cells.dtype).implode()).fill_null(False).to_numpy()

    flags = chunk.answers["prediction"].is_not_null().to_numpy()
    for name, text in (("prediction", search.prediction), ("action", search.action)):
        flags = flags if text is None else flags & equal(chunk.answers, name, text)
    if search.rule is None:
        return flags
    by_rule = equal(chunk.answers, "action_rule", search.rule)
    if kept := chunk.kept:
        by_rule = by_rule | equal(kept.details, "rule", search.rule)
        if card := views_of(kept.version.model).card:
            book, values = rule_book(card), kept.rows.bound.values[: len(card.features)]
            named = [each for each in book.deciders() if book.rule_id(each) == search.rule]
            by_rule |= card.matches(values)[:, named].any(axis=1)
    admitted: Flags = flags & by_rule
    return admitted


def _rows_with(session: Session, run: Run, reference: str) -> Sequence[int]:
    place = RunChunk.run_id == run.id, RunChunk.position == bucket_of(reference, run.n_chunks)
    return rows_with(reference, session.scalar(select(RunChunk.bucket).where(*place)) or b"")
