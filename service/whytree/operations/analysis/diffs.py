"""What changed between two versions: their rules, their regions, and their answers for a dataset."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from whytree.engine.explain.answers import Answers
from whytree.engine.explain.card.diff import card_changes
from whytree.engine.explain.diff import TreeDiff, answer_key, seconds_to_compare
from whytree.engine.explain.joint import NoRegions, Reader
from whytree.engine.kinds.table import views_of
from whytree.engine.model.arrays import Flags, Floats
from whytree.engine.model.columns import Column, Label
from whytree.operations.core.context import Service
from whytree.operations.datasets.model_columns import check_typing, profiles_as
from whytree.operations.datasets.storing import find_dataset, n_cells, stream_rows
from whytree.operations.registry.catalog import Catalog, LoadedVersion
from whytree.operations.serving.answering import BoundRows, Options, answer
from whytree.operations.serving.effort import seconds_a_leaf
from whytree.operations.serving.scoring import rows_at_once
from whytree.operations.training.version_rows import find_scorable, overlap
from whytree.problems import Notice, listing, notice
from whytree.store.datasets import Dataset
from whytree.tables.binding.frames import bind_frame
from whytree.tables.binding.rows import Bound, CategoryCodes
from whytree.tables.binding.stored_rows import StoredRows
from whytree.tables.conventions import ParseContext
from whytree.workload import MS, NS, US, admit

_OF_CELL, _OF_BINDING = 25 * NS, 0.15 * MS


class _Budget:
    """The work of comparing a dataset's rows. What split rows add is known only as they are read."""

    def __init__(
        self, session: Session, versions: Sequence[LoadedVersion], dataset: Dataset, most: int, besides: float
    ) -> None:
        trained_on = [find_dataset(session, ref) for each in versions if (ref := each.document["dataset"])]
        n_batches = 1 + max(
            n_cells(dataset) / 2e6, *(dataset.n_rows / rows_at_once(each) for each in versions)
        )
        self._n_rows, self._most = dataset.n_rows, most
        self._besides = besides + sum(
            n_cells(each) * _OF_CELL + len(each.columns) * MS for each in trained_on
        )
        self._of_rows = (1 + len(trained_on)) * n_cells(dataset) * _OF_CELL + sum(
            dataset.n_rows * (each.answerer.effort.of_walk + US)
            + n_batches * len(each.model.features) * _OF_BINDING
            for each in versions
        )
        self._admit()

    def add_splits(self, version: LoadedVersion, values: Floats) -> None:
        of_leaf = seconds_a_leaf(version, is_explained=False)
        if (n_leaves := version.answerer.effort.leaves_reached(values, self._most / of_leaf)) is not None:
            self._of_rows += n_leaves.sum() * of_leaf
            self._admit()

    def _admit(self) -> None:
        n_fitting = max(int(self._n_rows * (self._most - self._besides) / self._of_rows), 0)
        cure = f"Split the dataset and compare on at most {n_fitting:,} rows, evaluate each version on it"
        admit(self._besides + self._of_rows, self._most, f"Comparing {self._n_rows:,} rows", cure)


class _Tally:
    """Two versions' answers for the rows seen so far. `changes` and `leaves` count only changed rows."""

    def __init__(self, versions: Sequence[LoadedVersion], budget: _Budget, *, has_labels: bool) -> None:
        self._versions, self._budget, self._has_labels = versions, budget, has_labels
        self._is_regression = all(each.model.is_regression for each in versions)
        self.counts = Counter(total=0, changed=0)
        self.changes: Counter[tuple[Label, Label]] = Counter()
        self.leaves: Counter[tuple[int, int]] = Counter()
        self.read_warnings: list[Notice] = []
        self._moves: list[Floats] = [np.zeros(0)]

    def add(self, rows: StoredRows) -> None:
        answers = [self._answer(rows, each) for each in self._versions]
        old, new = (each.outputs for each in answers)
        if self._is_regression:
            changed = old[:, 0] != new[:, 0]
            self._moves.append((new - old)[changed, 0])
        else:
            changed = self._count_changes(old, new)
        self.leaves.update(zip(*(each.deciders[changed].tolist() for each in answers), strict=True))
        if self._has_labels:
            before, after = map(self._losses, (rows, rows), self._versions, (old, new))
            self._count(labelled=~np.isnan(before + after), better=after < before, worse=after > before)
        self._count(changed=changed)
        self.counts["total"] += rows.frame.height

    def document(self, limit: int) -> dict[str, Any]:
        if not self._is_regression:
            commonest = self.changes.most_common(limit)
            return {**self.counts, "changes": [{"from": a, "to": b, "rows": n} for (a, b), n in commonest]}
        moves = np.concatenate(self._moves)
        return {
            **self.counts,
            "raised": np.count_nonzero(moves > 0),
            "lowered": np.count_nonzero(moves < 0),
            "mean_change": moves.sum() / self.counts["total"],
            "mean_absolute_change": np.abs(moves).sum() / self.counts["total"],
        }

    def _answer(self, rows: StoredRows, version: LoadedVersion) -> Answers:
        bound = self._bind(rows, version, version.model.features)
        self._budget.add_splits(version, bound.values)
        return answer(version, BoundRows(bound, rows.frame), Options(explain=False))

    def _count(self, **flags: Flags) -> None:
        self.counts.update({name: int(rows.sum()) for name, rows in flags.items()})

    def _bind(self, rows: StoredRows, version: LoadedVersion, columns: Sequence[Column]) -> Bound:
        frame = rows.read_by(columns, version.notation)
        bound = bind_frame(frame, columns, ParseContext(version.notation), first_row=self.counts["total"])
        self.read_warnings += bound.read_warnings
        return bound

    def _count_changes(self, old: Floats, new: Floats) -> Flags:
        before, after = self._versions[0].model.labels(old), self._versions[1].model.labels(new)
        differs = [answer_key(a) != answer_key(b) for a, b in zip(before, after, strict=True)]
        self.changes.update(compress(zip(before, after, strict=True), differs))
        return np.array(differs, dtype=bool)

    def _losses(self, rows: StoredRows, version: LoadedVersion, outputs: Floats) -> Floats:
        """How far off each answer is, or 1 for a wrong class. NaN for a row with no label."""
        model = version.model
        bound = self._bind(rows, version, [model.target])
        labels: Floats = bound.values[0]
        if model.is_regression:
            return np.abs(outputs[:, 0] - labels)
        labels[[row for row, _ in bound.unseen]] = -1
        return np.where(np.isnan(labels), np.nan, model.decide(outputs) != labels)


def diff(
    service: Service, name: str, *, old: str, new: str, dataset: str | None, limit: int
) -> dict[str, Any]:
    versions = [service.part(Catalog).get(name, ref) for ref in (old, new)]
    most = service.settings.max_work_seconds
    seconds = seconds_to_compare([each.model for each in versions], limit)
    admit(seconds, most, "Comparing these versions", "Prune them, lower 'limit'")
    tally, warnings = (None, []) if dataset is None else _compare_rows(service, versions, dataset, seconds)
    document = {"model": name, "from": versions[0].number, "to": versions[1].number}
    if len(targets := dict.fromkeys(each.model.target.name for each in versions)) > 1:
        message = f"The versions predict different columns: {listing(list(targets))}."
        warnings.append(notice("different_targets", message))
    rows = {} if tally is None else {"rows": tally.document(limit)}
    truncated = tally is not None and len(tally.changes) > limit
    document |= dict.fromkeys(("rules", "regions", "n_regions"))
    models, readers = [each.model for each in versions], list(map(_reader, versions))
    try:
        if len(cards := [card for each in models if (card := views_of(each).card)]) == len(models):
            document["rules"] = card_changes(cards, readers)
        else:
            trees = TreeDiff(models, readers)
            regions = trees.regions(limit, tally.leaves if tally else None)
            document |= {"rules": trees.rules(), "regions": regions.listed, "n_regions": regions.total}
            if regions.sets:
                document["sets"] = {name: each.labels for name, each in regions.sets.items()}
            truncated = truncated or regions.total > limit
            if tally is not None:
                rows["rows"]["blended"] = sum(n for leaves, n in tally.leaves.items() if -1 in leaves)
    except NoRegions as refusal:
        if tally is None:
            raise
        warnings.append(notice(refusal.code, refusal.reason))
    else:
        warnings += _caveats(versions)
    return {**document, "truncated": truncated, **rows, "warnings": warnings}


def _compare_rows(
    service: Service, versions: Sequence[LoadedVersion], ref: str, seconds: float
) -> tuple[_Tally, list[Notice]]:
    """`seconds` is the work that the request has besides."""
    with service.database.read() as session:
        for version in versions:
            dataset = find_scorable(session, version.document, ref, field="dataset", labelled=False)
        warnings = [warning for each in versions for warning in check_typing(dataset, each.tested)]
        questions = {(each.model.target.name, each.model.is_regression) for each in versions}
        has_labels = len(questions) == 1 and bool(profiles_as(dataset, [versions[0].model.target.name]))
        if has_labels:
            warnings += check_typing(dataset, [each.model.target for each in versions])
        budget = _Budget(session, versions, dataset, service.settings.max_work_seconds, seconds)
        warnings += _overlap(session, versions, dataset)
    tally = _Tally(versions, budget, has_labels=has_labels)
    for stored in stream_rows(service, dataset):
        for rows in stored.slices(min(map(rows_at_once, versions))):
            tally.add(rows)
    distinct = {(each["code"], each.get("column")): each for each in [*tally.read_warnings, *warnings]}
    return tally, list(distinct.values())


def _overlap(session: Session, versions: Sequence[LoadedVersion], dataset: Dataset) -> list[Notice]:
    """One warning for both versions, if either was trained on some of the rows."""
    findings = [
        f"For version {version.number}, {found['message']}"
        for version in dict.fromkeys(versions)
        for found in overlap(session, version, dataset, np.arange(dataset.n_rows))
    ]
    return [notice("overlap", " ".join(findings))] if findings else []


def _reader(version: LoadedVersion) -> Reader:
    return lambda column: CategoryCodes(column, version.notation).find


def _caveats(versions: Sequence[LoadedVersion]) -> list[Notice]:
    caveats = []
    trees = [view.tree for each in versions if (view := views_of(each.model).tree)]
    if any(tree.splits_rows for tree in trees):
        message = (
            "A row that a missing or unseen value sends down several branches lies in no region, "
            "though its answer may change. With a 'dataset', such rows are counted as 'blended'."
        )
        caveats.append(notice("fractional_missing", message))
    if markers := versions[0].notation.markers() ^ versions[1].notation.markers():
        message = (
            f"Only one of the versions reads {listing(sorted(markers))} as missing. "
            "The regions may not hold for rows with such a value."
        )
        caveats.append(notice("different_markers", message))
    return caveats
