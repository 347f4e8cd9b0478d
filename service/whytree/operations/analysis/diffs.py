"""What changed between two versions: their rules, their regions, and their answers for a dataset."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from whytree.engine.explain.answers import Answers
from whytree.engine.explain.card.diff import card_changes
from whytree.engine.explain.diff import TreeDiff, answer_key, seconds_to_compare
from whytree.engine.explain.joint import NoRegions, Reader
from whytree.engine.kinds.table import views_of
from whytree.engine.model.arrays import Flags, Floats
from whytree.engine.model.columns import Label
from whytree.engine.model.models import Model
from whytree.operations.analysis.action_changes import ActionChanges
from whytree.operations.analysis.actions import bind_targets, check_columns
from whytree.operations.analysis.diff_effort import Budget
from whytree.operations.core.context import Service
from whytree.operations.datasets.model_columns import check_typing, profiles_as
from whytree.operations.datasets.storing import stream_rows
from whytree.operations.registry.catalog import Catalog, LoadedVersion
from whytree.operations.serving.answering import Options, answer
from whytree.operations.serving.scored_rows import bind_stored, rows_at_once
from whytree.operations.training.version_rows import find_scorable, overlap
from whytree.problems import Notice, listing, notice
from whytree.store.datasets import Dataset
from whytree.tables.binding.rows import CategoryCodes
from whytree.tables.binding.stored_rows import StoredRows
from whytree.workload import admit

_NOT_CHECKED = notice(
    "overlap_not_checked",
    "It would be too much work here to find out whether the versions were trained on some of these rows. "
    "POST /evaluate tells.",
)


class _Tally:
    """Two versions' answers for the rows seen so far. `changes` and `leaves` count only changed rows."""

    def __init__(
        self, versions: Sequence[LoadedVersion], budget: Budget, limit: int, *, has_labels: bool
    ) -> None:
        self._versions, self._budget, self._has_labels = versions, budget, has_labels
        self._is_regression = all(each.model.is_regression for each in versions)
        self.counts = Counter(total=0, changed=0)
        self.changes: Counter[tuple[Label, Label]] = Counter()
        self.leaves: Counter[tuple[int, int]] = Counter()
        self.actions = ActionChanges(versions, limit) if any(each.policy for each in versions) else None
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
        targets = [self._targets(rows, each) for each in self._versions]
        if self.actions:
            self.actions.add(answers, targets, rows.first_row)
        if self._has_labels:
            before, after = map(self._losses, targets, self._versions, (old, new))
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
        options = Options(explain=False)
        bound = bind_stored(version, rows, options)
        self.read_warnings += bound.bound.read_warnings
        self._budget.add_splits(version, bound.bound.values)
        return answer(version, bound, options)

    def _count(self, **flags: Flags) -> None:
        self.counts.update({name: int(rows.sum()) for name, rows in flags.items()})

    def _targets(self, rows: StoredRows, version: LoadedVersion) -> Floats:
        if not self._has_labels:
            return np.full(rows.frame.height, np.nan)
        bound = bind_targets(version, rows)
        self.read_warnings += bound.read_warnings
        targets: Floats = bound.values[0]
        return targets

    def _count_changes(self, old: Floats, new: Floats) -> Flags:
        models = [each.model for each in self._versions]
        before, after = (self._keys_of(*each) for each in zip(models, (old, new), strict=True))
        differs: Flags = before != after
        self.changes.update(zip(models[0].labels(old[differs]), models[1].labels(new[differs]), strict=True))
        return differs

    @staticmethod
    def _keys_of(model: Model, outputs: Floats) -> NDArray[np.object_]:
        labels = model.labels(outputs) if model.is_regression else model.target.categories
        keys = np.array(list(map(answer_key, labels)), dtype=object)
        return keys if model.is_regression else keys[model.decide(outputs)]

    @staticmethod
    def _losses(labels: Floats, version: LoadedVersion, outputs: Floats) -> Floats:
        """How far off each answer is, or 1 for a wrong class. NaN for a row with no label."""
        if (model := version.model).is_regression:
            return np.abs(outputs[:, 0] - labels)
        return np.where(np.isnan(labels), np.nan, model.decide(outputs) != labels)


def diff(
    service: Service, name: str, *, old: str, new: str, dataset: str | None, limit: int
) -> dict[str, Any]:
    versions = [service.part(Catalog).get(name, ref) for ref in (old, new)]
    most = service.settings.max_work_seconds
    seconds = seconds_to_compare([each.model for each in versions], limit)
    admit(seconds, most, "Comparing these versions", "Prune them, lower 'limit'")
    tally, warnings = (
        (None, []) if dataset is None else _compare_rows(service, versions, dataset, seconds, limit)
    )
    document = {"model": name, "from": versions[0].number, "to": versions[1].number}
    if len(targets := dict.fromkeys(each.model.target.name for each in versions)) > 1:
        message = f"The versions predict different columns: {listing(list(targets))}."
        warnings.append(notice("different_targets", message))
    rows = {} if tally is None else {"rows": tally.document(limit)}
    truncated = tally is not None and len(tally.changes) > limit
    if has_policy := any(each.policy for each in versions):
        document["policy"] = {"from": versions[0].document["policy"], "to": versions[1].document["policy"]}
    if tally and tally.actions:
        rows["actions"], truncated = tally.actions.document(), truncated or tally.actions.is_truncated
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
        if tally is None and not has_policy:
            raise
        warnings.append(notice(refusal.code, refusal.reason))
    else:
        warnings += _caveats(versions)
    return {**document, "truncated": truncated, **rows, "warnings": warnings}


def _compare_rows(
    service: Service, versions: Sequence[LoadedVersion], ref: str, seconds: float, limit: int
) -> tuple[_Tally, list[Notice]]:
    """`seconds` is the work that the request has besides."""
    with service.database.read() as session:
        for version in versions:
            dataset = find_scorable(session, version.document, ref, field="dataset", labelled=False)
            check_columns(version, dataset)
        warnings = [warning for each in versions for warning in check_typing(dataset, each.inputs.needed)]
        questions = {(each.model.target.name, each.model.is_regression) for each in versions}
        has_labels = len(questions) == 1 and bool(profiles_as(dataset, [versions[0].model.target.name]))
        if has_labels:
            warnings += check_typing(dataset, [each.model.target for each in versions])
        budget = Budget(session, versions, dataset, service.settings.max_work_seconds, seconds)
        warnings += _overlap(session, versions, dataset) if budget.covers_overlap else [_NOT_CHECKED]
    tally = _Tally(versions, budget, limit, has_labels=has_labels)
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
