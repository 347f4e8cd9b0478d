"""Which recorded decisions a list of ids or references names. Erased ones are never found."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import InstrumentedAttribute, Session

from whytree.operations.monitoring.recorded import Period
from whytree.operations.serving.reference_index import hashes_of, pairs_in
from whytree.operations.serving.run_decisions import is_id
from whytree.store.decisions import Decision, id_of_row, request_of
from whytree.store.runs import Run, RunChunk
from whytree.workload import NS, US, expect

_N_AT_ONCE = 2000
_Item = TypeVar("_Item")


class Match(NamedTuple):
    decision_id: str
    version: int


Matches = dict[str, list[Match]]


def in_parts(items: Collection[_Item]) -> Iterator[list[_Item]]:
    """Few enough for one statement."""
    listed = list(items)
    return (listed[start : start + _N_AT_ONCE] for start in range(0, len(listed), _N_AT_ONCE))


def by_id(session: Session, period: Period, ids: Collection[str]) -> Matches:
    ids = list(filter(is_id, ids))
    found = _of_own(session, period, Decision.id, ids)
    rest = [each for each in ids if each not in found]
    runs = {
        run.id: run
        for part in in_parts({request_of(each) for each in rest})
        for run in session.scalars(period.runs().where(Run.id.in_(part)))
    }
    for each in rest:
        if (run := runs.get(request_of(each))) and each < id_of_row(run.id, run.n_rows):
            found[each] = [Match(each, run.version_number)]
    return found


def by_reference(session: Session, period: Period, references: Collection[str]) -> Matches:
    if not (listed := list(references)):
        return {}
    found, hashes = defaultdict(list, _of_own(session, period, Decision.reference, listed)), hashes_of(listed)
    order = np.argsort(hashes)
    runs = session.scalars(period.runs().where(Run.reference_column.is_not(None))).all()
    expect(sum(500 * US + run.n_rows * min(len(listed) / run.n_chunks, 1) * 200 * NS for run in runs))
    for run in runs:
        for position in np.unique(hashes % run.n_chunks).tolist():
            bucket = session.scalar(
                select(RunChunk.bucket).where(RunChunk.run_id == run.id, RunChunk.position == position)
            )
            for place, row in pairs_in(bucket or b"", hashes[order]):
                found[listed[order[place]]].append(Match(id_of_row(run.id, row), run.version_number))
    return dict(found)


def _of_own(
    session: Session, period: Period, key: InstrumentedAttribute[Any], names: Collection[str]
) -> Matches:
    """Only `key` is put to the database, which could otherwise choose to go through the model's decisions."""
    found = defaultdict(list)
    columns = select(key, Decision.id, Decision.version_number, Decision.model_name, Decision.created_at)
    for part in in_parts([name for name in names if "\0" not in name]):
        for name, decision_id, version, model, at in session.execute(
            columns.where(key.in_(part), Decision.erased_at.is_(None))
        ):
            if model == period.model and period.includes(at):
                found[name].append(Match(decision_id, version))
    return dict(found)
