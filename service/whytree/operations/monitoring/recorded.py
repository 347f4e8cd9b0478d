"""The recorded decisions of a period with their outcomes, in batches, as their versions read them.

No transaction is open between batches, so recording and erasing go on meanwhile.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
import orjson
from sqlalchemy import ColumnElement, Select, and_, false, func, select
from sqlalchemy.orm import Session

from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.rules import Document
from whytree.operations.core.context import Service
from whytree.operations.registry.catalog import Catalog, LoadedVersion
from whytree.operations.serving.answering import BoundRows
from whytree.operations.serving.run_decisions import Chunk, RunRow
from whytree.operations.serving.runs import records_of
from whytree.problems import Invalid
from whytree.store.base import id_at, time_of, within
from whytree.store.decisions import Decision, id_of_row
from whytree.store.outcomes import Outcome, of_rows
from whytree.store.runs import Run
from whytree.tables.binding.faults import Faults
from whytree.tables.binding.rows import Bound

_FIRST_BATCH, _LARGEST_BATCH, _BYTES_PER_BATCH = 100, 10_000, 4 * 2**20
# A decision's id holds a time too, which is no further than this from its own, whichever machine made it.
_SLACK = timedelta(hours=1)


class Period(NamedTuple):
    """Both times are included."""

    model: str
    since: datetime | None = None
    until: datetime | None = None
    version: int | None = None

    @classmethod
    def of(cls, payload: Mapping[str, Any]) -> "Period":
        since, until = (
            payload[name] and datetime.fromisoformat(payload[name]) for name in ("since", "until")
        )
        return cls(payload["model"], since, until, payload["version"])

    def payload(self) -> dict[str, Any]:
        times = {
            name: at and at.isoformat().replace("+00:00", "Z")
            for name, at in (("since", self.since), ("until", self.until))
        }
        return {"model": self.model, "version": self.version, **times}

    def includes(self, at: datetime) -> bool:
        return (self.since or at) <= at <= (self.until or at)

    def runs(self) -> Select[Run]:
        return records_of(Run, *self).where(Run.erased_at.is_(None))


class Extent(NamedTuple):
    """The times of a period's first and last decision, and how many it has at most."""

    first: datetime
    last: datetime
    most_rows: int


class Records(NamedTuple):
    """`decided` are the decisions among `rows`. `times` (in seconds) and `actuals` (in JSON) are theirs.

    `renames` has, for each row, the version's names for those that were sent in their place.
    """

    version: LoadedVersion
    rows: BoundRows[Any]
    decided: Positions
    times: Floats
    actuals: Sequence[str | None]
    renames: Sequence[Mapping[str, str]]


def extent_of(session: Session, period: Period) -> Extent:
    own, ids = _own(session, period)
    orders = Decision.id.asc(), Decision.id.desc()
    ends = [
        session.scalar(own.with_only_columns(Decision.created_at).order_by(each).limit(1)) for each in orders
    ]
    runs = session.execute(period.runs().with_only_columns(Run.created_at, Run.n_rows)).all()
    if not (times := [*filter(None, ends), *(at for at, _ in runs)]):
        raise no_decisions(period)
    n_own = session.execute(select(func.count()).where(ids)).scalar_one()
    return Extent(min(times), max(times), n_own + sum(n_rows for _, n_rows in runs))


def no_decisions(period: Period) -> Invalid:
    subject = f"Version {period.version} of '{period.model}'" if period.version else f"Model '{period.model}'"
    detail = (
        f"{subject} has no recorded decisions in this period, or only erased ones. Choose another period or "
        "version, or switch 'record_decisions' on."
    )
    return Invalid("no_decisions", detail)


def other_versions(session: Session, period: Period) -> list[int]:
    """Some of those that also decided in the period: they made its first or last decision, or a run."""
    whole = period._replace(version=None)
    own = _own(session, whole)[0].with_only_columns(Decision.version_number)
    ends = (session.scalar(own.order_by(each).limit(1)) for each in (Decision.id.asc(), Decision.id.desc()))
    of_runs = session.scalars(whole.runs().with_only_columns(Run.version_number).distinct())
    return sorted({*filter(None, ends), *of_runs} - {period.version or 0})


def records_in(service: Service, period: Period) -> Iterator[Records]:
    yield from _own_records(service, period)
    with service.database.read() as session:
        run_ids = session.scalars(period.runs().with_only_columns(Run.id).order_by(Run.id)).all()
    for run_id in run_ids:
        first_row = 0
        while found := _of_chunk(service, run_id, first_row):
            yield found
            first_row += len(found.rows.sent)


def _own(session: Session, period: Period) -> tuple[Select[Decision], ColumnElement[bool]]:
    """The decisions that are rows, and the range of ids that holds them, which an index finds at once."""
    ids, by_time = [Decision.model_name == period.model], select(Decision.id).limit(1)
    if period.since:
        first = session.scalar(
            by_time.where(Decision.created_at >= period.since).order_by(Decision.created_at)
        )
        ids.append(Decision.id >= id_at(time_of(first) - _SLACK) if first else false())
    if period.until:
        last = session.scalar(
            by_time.where(Decision.created_at <= period.until).order_by(Decision.created_at.desc())
        )
        ids.append(Decision.id <= id_at(time_of(last) + _SLACK) if last else false())
    return records_of(Decision, *period).where(Decision.erased_at.is_(None), *ids), and_(*ids)


def _own_records(service: Service, period: Period) -> Iterator[Records]:
    with service.database.read() as session:
        own = _own(session, period)[0]
    columns = Decision.id, Decision.version_number, Decision.created_at, Decision.question
    query, last, size = own.with_only_columns(*columns).order_by(Decision.id), "", _FIRST_BATCH
    while True:
        with service.database.read() as session:
            if not (batch := session.connection().execute(query.where(Decision.id > last).limit(size)).all()):
                return
            actuals = _actuals(session, within(Outcome.decision_id, batch[0][0], last := batch[-1][0]))
            by_version = defaultdict(list)
            for key, number, at, question in batch:
                by_version[number].append((at.timestamp(), actuals.get(key), question or ""))
            versions = {
                each: service.part(Catalog).within(session, period.model, str(each)) for each in by_version
            }
        size = min(
            _LARGEST_BATCH, _BYTES_PER_BATCH * len(batch) // sum(len(each.question) for each in batch) + 1
        )
        for number, rows in by_version.items():
            times, known, texts = zip(*rows, strict=True)
            questions = list(map(orjson.loads, texts))
            renames = [each["options"].get("rename") or {} for each in questions]
            bound = BoundRows(
                _bound(versions[number], questions, renames), [each["input"] for each in questions]
            )
            yield Records(versions[number], bound, np.arange(len(rows)), np.array(times), known, renames)


def _bound(version: LoadedVersion, questions: list[Document], renames: list[dict[str, str]]) -> Bound:
    """As `answer_again` reads one."""
    values, unseen = np.empty((len(version.inputs.columns), len(questions))), dict[tuple[int, int], object]()
    alike = defaultdict(list)
    for row, (question, rename) in enumerate(zip(questions, renames, strict=True)):
        if reading := question.get("reading"):
            values[:, row] = np.array(reading["cells"], dtype=np.float64)
            unseen |= {(row, place): value for place, value in reading["unseen"]}
        else:
            alike[tuple(rename.items())].append(row)
    for pairs, rows in alike.items():
        bound = version.inputs_as(dict(pairs)).binder.bind(
            [questions[row]["input"] for row in rows], Faults()
        )
        values[:, rows] = bound.values
        unseen |= {(rows[row], place): value for (row, place), value in bound.unseen.items()}
    return Bound(values, unseen, {})


def _of_chunk(service: Service, run_id: str, first_row: int) -> Records | None:
    """None past the run's end, or once it has been erased."""
    with service.database.read() as session:
        run = session.get(Run, run_id)
        if (
            run is None
            or first_row >= run.n_rows
            or not (chunk := Chunk(service, session, RunRow(run, first_row))).kept
        ):
            return None
        actuals = _actuals(session, of_rows(run_id, chunk.rows))
    kept, decided = chunk.kept, np.flatnonzero(chunk.answers["prediction"].is_not_null().to_numpy())
    assert kept is not None
    known = [actuals.get(id_of_row(run_id, first_row + row)) for row in decided.tolist()]
    times = np.full(len(decided), run.created_at.timestamp())
    return Records(
        kept.version, kept.rows, decided, times, known, [kept.options.rename or {}] * len(chunk.rows)
    )


def _actuals(session: Session, among: ColumnElement[bool]) -> dict[str, str]:
    return dict(session.connection().execute(select(Outcome.decision_id, Outcome.actual).where(among)).all())
