"""The job that compares a version's later rows with its training, and the results that are kept."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from whytree.engine.model.rules import Document
from whytree.engine.monitor.comparison import CODES, Comparison
from whytree.engine.monitor.tally import Observed, Tally
from whytree.jobs.work import Commit, Payload, Progress
from whytree.operations.analysis.actions import check_columns
from whytree.operations.core.context import Service
from whytree.operations.core.jobs import Prepare
from whytree.operations.datasets.model_columns import check_typing
from whytree.operations.datasets.storing import find_dataset
from whytree.operations.monitoring.baselines import baseline_of
from whytree.operations.monitoring.observing import Weighed, of_records
from whytree.operations.monitoring.recorded import (
    Extent,
    Period,
    extent_of,
    no_decisions,
    other_versions,
    records_in,
)
from whytree.operations.registry.catalog import Catalog, LoadedVersion
from whytree.operations.registry.documents import read_version
from whytree.operations.registry.lookup import (
    DEFAULT_ALIAS,
    find_baseline,
    find_model,
    find_version,
    find_version_id,
    pinned_version,
)
from whytree.operations.training.version_rows import find_scorable
from whytree.problems import Notice, listing, notice
from whytree.store.base import new_id, utc_now
from whytree.store.models import Model
from whytree.store.monitorings import Monitoring
from whytree.store.paging import Page, page_of
from whytree.store.versions import Alias, Version

_MOST_PERIODS = 40
_HOUR, _DAY, _WEEK = 3600, 86_400, 604_800
_A_MONDAY = 4 * _DAY


class _Source(NamedTuple):
    """`starts` are those of the periods that the batches name."""

    batches: Iterator[Observed]
    most_rows: int
    warnings: list[Notice]
    starts: range = range(0)
    certainty: float = 1.0


def prepare(
    *,
    model: str,
    version: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    dataset: str | None = None,
    baseline: str | None = None,
) -> Prepare:
    def add(session: Session) -> tuple[Payload, list[str]]:
        pinned = find_version(session, model, version)
        document, compared = read_version(pinned), find_baseline(session, pinned, baseline)
        find_scorable(session, document, compared.id, field="baseline", labelled=False)
        later = (
            find_scorable(session, document, dataset, field="dataset", labelled=False).id if dataset else None
        )
        # Decisions that are made while the job runs would never let it end.
        period = Period(model, since, until or (None if later else utc_now()), pinned.number)
        payload = period.payload() | {"version_id": pinned.id, "dataset": later, "baseline": compared.id}
        return payload, list(filter(None, [later, compared.id, pinned.validation_id]))

    return add


def run(service: Service, payload: Payload, progress: Progress) -> Commit:
    with service.database.read() as session:
        pinned_version(session, payload["version_id"])
        version = service.part(Catalog).within(session, payload["model"], str(payload["version"]))
        compared = find_dataset(session, payload["baseline"])
        if payload["dataset"]:
            source = _of_dataset(service, session, version, payload["dataset"])
        else:
            source = _of_decisions(service, session, Period.of(payload))
    baseline, warnings = baseline_of(service, version, compared)
    n_periods = max(len(source.starts), 1)
    now = Tally(
        version.model, version.policy, baseline.rows.binning, most_rows=source.most_rows, n_periods=n_periods
    )
    now.certainty = source.certainty
    for batch in source.batches:
        now.add(batch)
        progress(0.1 + 0.85 * min(now.n_rows / source.most_rows, 1))
    if not now.n_rows:
        raise no_decisions(Period.of(payload))
    comparison = Comparison(baseline, now)
    findings = {
        **{name: payload[name] for name in ("model", "version", "dataset", "since", "until", "baseline")},
        **comparison.document(),
        "periods": [
            {"start": _written(datetime.fromtimestamp(start, UTC)), **figures}
            for start, figures in zip(source.starts, comparison.periods(), strict=False)
        ],
        "warnings": [
            *_of_new_classes(now, "rows"),
            *_of_new_classes(baseline.rows, "rows of the baseline"),
            *_of_missing(now),
            *source.warnings,
            *warnings,
        ],
    }

    def commit(session: Session) -> dict[str, Any]:
        document = {"id": new_id(), **findings, "created_at": _written(utc_now())}
        n_alerts = Counter(each["code"] for each in findings["alerts"])
        version_id = pinned_version(session, payload["version_id"]).id
        session.add(
            Monitoring(id=document["id"], version_id=version_id, n_alerts=dict(n_alerts), document=document)
        )
        return document

    return commit


def _of_dataset(service: Service, session: Session, version: LoadedVersion, ref: str) -> _Source:
    check_columns(version, dataset := find_dataset(session, ref))
    # The upload's own warnings quote cells, and a result outlives the dataset.
    warnings = [
        notice(
            each["code"], f"'{each['column']}' drew a warning when the dataset was stored.", each["column"]
        )
        for each in check_typing(dataset, [*version.inputs.needed, version.model.target])
    ]
    rows = Weighed.of(session, version, dataset, "dataset")
    return _Source(
        rows.observed(service, version, is_checked=True), dataset.n_rows, warnings, certainty=rows.certainty
    )


def _of_decisions(service: Service, session: Session, period: Period) -> _Source:
    extent, warnings = extent_of(session, period), []
    starts = _starts(extent)
    if others := other_versions(session, period):
        message = (
            f"Other versions decided in this period too, such as {others[-1]}. Their decisions are left out."
        )
        warnings.append(notice("other_versions", message))

    def batches() -> Iterator[Observed]:
        for records in records_in(service, period):
            periods = ((records.times - starts.start) // starts.step).astype(np.intp)
            yield of_records(records)._replace(periods=periods.clip(0, len(starts) - 1))

    return _Source(batches(), extent.most_rows, warnings, starts)


def _starts(extent: Extent) -> range:
    """In seconds: whole hours, days or weeks, whichever first are few enough to chart."""
    first, last = int(extent.first.timestamp()), int(extent.last.timestamp())
    least = (last - first + 1) / (_MOST_PERIODS - 1)
    step = next((each for each in (_HOUR, _DAY) if each >= least), _WEEK * ceil(least / _WEEK))
    return range(first - (first - _A_MONDAY) % min(step, _WEEK), last + 1, step)


def _of_new_classes(tally: Tally, noun: str) -> list[Notice]:
    if not tally.n_of_new_class:
        return []
    target = tally.model.target
    message = (
        f"{tally.n_of_new_class:,} {noun} count as having no outcome, since their '{target.name}' is none of "
        f"{listing(target.categories)}."
    )
    return [notice("unseen_class", message, target.name)]


def _of_missing(now: Tally) -> list[Notice]:
    if now.n_outcomes == now.n_rows:
        return []
    message = (
        f"{now.n_rows - now.n_outcomes:,} of {now.n_rows:,} rows have no outcome. Rates and scores "
        "are those of the others, and a case that was declined may never get one."
    )
    return [notice("missing_outcomes", message)]


def _written(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")


def list_monitoring(
    service: Service, name: str, *, limit: int, cursor: str | None, version: str | None = None
) -> Page[Document]:
    """Newest first."""
    with service.database.read() as session:
        model = find_model(session, name)
        own = select(Monitoring).join(Version).where(Version.model_id == model.id)
        if version is not None:
            own = own.where(Version.id == find_version_id(session, name, version))
        page = page_of(session, own, Monitoring.id, limit=limit, cursor=cursor, descending=True)
        return Page([each.document for each in page.items], page.next)


def open_alerts(service: Service) -> dict[tuple[str, str], int]:
    """By model and code, those in the newest result of each live version."""
    latest = select(func.max(Version.id)).where(Version.model_id == Model.id).scalar_subquery()
    named = (
        select(Alias.version_id)
        .where(Alias.model_id == Model.id, Alias.name == DEFAULT_ALIAS)
        .scalar_subquery()
    )
    live = select(Model.name, func.coalesce(named, latest).label("version_id")).subquery()
    newest = (
        select(Monitoring.n_alerts)
        .where(Monitoring.version_id == live.c.version_id)
        .order_by(Monitoring.id.desc())
    )
    with service.database.read() as session:
        found = session.execute(select(live.c.name, newest.limit(1).scalar_subquery())).all()
    return {
        (name, code): counts.get(code, 0) for name, counts in found if counts is not None for code in CODES
    }
