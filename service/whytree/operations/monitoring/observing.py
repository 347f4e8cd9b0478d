"""A stored dataset or recorded decisions, as the rows that monitoring counts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import orjson
from sqlalchemy.orm import Session

from whytree.engine.measure.intervals import effective_rows
from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import spell
from whytree.engine.monitor.tally import Observed
from whytree.operations.analysis.actions import bind_targets
from whytree.operations.core.context import Service
from whytree.operations.datasets.column_checks import check_weight
from whytree.operations.datasets.model_columns import profiles_as
from whytree.operations.datasets.storing import load_frame, stream_rows
from whytree.operations.monitoring.recorded import Records
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.serving.answering import BoundRows, Options, answer_checked, check_rows
from whytree.operations.serving.scored_rows import bind_stored, rows_at_once
from whytree.operations.training.version_rows import training_rows
from whytree.store.datasets import Dataset
from whytree.tables.binding.encoding import as_floats
from whytree.tables.parsing import column_of

_UNEXPLAINED = Options(explain=False)


class Weighed(NamedTuple):
    """A dataset with its rows' weights, 0 for those that do not count. `certainty` is as in `Tally`."""

    dataset: Dataset
    weights: Floats
    certainty: float

    @classmethod
    def of(cls, session: Session, version: LoadedVersion, dataset: Dataset, field: str) -> "Weighed":
        """By the version's weight column, if the dataset has that."""
        fields: Mapping[str, Any] = version.document
        if (column := profiles_as(dataset, [fields["weight"] or ""]).get(fields["weight"])) is None:
            return cls(dataset, np.ones(dataset.n_rows), 1.0)
        check_weight(column, column | {"name": fields["target"]}, field)
        weights = as_floats(column_of(load_frame(session, dataset, [column["name"]]), column["name"]))
        return cls(
            dataset, weights, 1.0 if fields["weight_is_count"] else effective_rows(weights) / weights.sum()
        )

    @classmethod
    def of_training(cls, session: Session, version: LoadedVersion, dataset: Dataset) -> "Weighed":
        labelled = training_rows(session, version, ())
        assert labelled is not None
        sample, weights = labelled.sample, np.bincount(labelled.rows, labelled.sample.weights, dataset.n_rows)
        return cls(
            dataset, weights.astype(np.float64), effective_rows(sample.weights, sample.groups) / weights.sum()
        )

    def observed(
        self, service: Service, version: LoadedVersion, *, is_checked: bool = False
    ) -> Iterator[Observed]:
        """With `is_checked`, a cell is refused where /score would refuse it."""
        has_targets = bool(profiles_as(self.dataset, [version.model.target.name]))
        for chunk in stream_rows(service, self.dataset):
            for stored in chunk.slices(rows_at_once(version)):
                rows = bind_stored(version, stored, _UNEXPLAINED)
                if is_checked:
                    check_rows(version, rows, _UNEXPLAINED)
                weights = self.weights[rows.span.start : rows.span.stop]
                targets = (
                    bind_targets(version, stored).values[0] if has_targets else np.full(len(weights), np.nan)
                )
                yield (
                    _observed(version, rows)
                    ._replace(targets=targets, weights=weights)
                    .take(np.flatnonzero(weights))
                )


def of_records(records: Records) -> Observed:
    decided = _observed(records.version, records.rows).take(records.decided)
    return decided._replace(targets=_targets(records.version, records.actuals))


def _observed(version: LoadedVersion, rows: BoundRows[Any]) -> Observed:
    """With no outcomes, weights or periods yet."""
    rows = rows._replace(bound=replace(rows.bound, faults={}))
    answers, n_rows = answer_checked(version, rows, _UNEXPLAINED, is_stale=False), len(rows.sent)
    is_unseen, zeros = np.zeros(rows.bound.values.shape, dtype=bool), np.zeros(n_rows, dtype=np.intp)
    for row, place in rows.bound.unseen:
        is_unseen[place, row] = True
    n_features, places = (
        len(version.model.features),
        answers.places if version.policy else zeros.astype(np.int32),
    )
    cells = rows.bound.values[:n_features], is_unseen[:n_features]
    return Observed(
        *cells, answers.outputs, answers.deciders, places, np.full(n_rows, np.nan), np.ones(n_rows), zeros
    )


def _targets(version: LoadedVersion, actuals: Sequence[str | None]) -> Floats:
    model = version.model
    if model.is_regression:
        return np.array([each or "nan" for each in actuals], dtype=np.float64)
    codes = {each: model.class_keys.index(spell(orjson.loads(each))) for each in set(actuals) if each}
    return np.array([codes[each] if each else np.nan for each in actuals], dtype=np.float64)
