"""How many of a dataset's rows get each action, and how those rows turned out."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from whytree.engine.explain.answers import Answers
from whytree.engine.measure.ranking import ratio
from whytree.engine.model.arrays import Floats, Ints
from whytree.engine.model.models import Model
from whytree.engine.model.policy import Policy
from whytree.engine.model.rules import Document, show_weight
from whytree.operations.core.context import Service
from whytree.operations.datasets.model_columns import profiles_as
from whytree.operations.datasets.storing import stream_rows
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.serving.answering import Options, answer
from whytree.operations.serving.scored_rows import bind_stored, rows_at_once
from whytree.problems import Invalid, listing, notice
from whytree.store.datasets import Dataset
from whytree.tables.binding.frames import bind_frame
from whytree.tables.binding.rows import Bound
from whytree.tables.binding.stored_rows import StoredRows
from whytree.tables.conventions import ParseContext

_UNEXPLAINED = Options(explain=False)


class Volumes(NamedTuple):
    """By group, the weight of its rows, of those with a known target, and of their events or targets."""

    rows: Floats
    labelled: Floats
    events: Floats

    @classmethod
    def of(cls, model: Model, groups: Ints, n_groups: int, targets: Floats, weights: Floats) -> "Volumes":
        """A target is NaN where it is not known. A new class counts as not known either."""
        is_known = ~np.isnan(targets) if model.is_regression else targets >= 0
        amounts = np.nan_to_num(targets) if model.is_regression else targets == model.positive_class
        return cls(
            *(
                np.bincount(groups, weights * each, n_groups).astype(np.float64)
                for each in (1, is_known, amounts)
            )
        )

    def plus(self, other: "Volumes") -> "Volumes":
        return Volumes(*map(np.add, self, other))

    def figures(self, model: Model, groups: list[int]) -> Document:
        """Of these groups together."""
        rows, labelled, events = (float(each[groups].sum()) for each in self)
        figures = {"rows": show_weight(rows), "share": ratio(rows, self.rows.sum()), "rate": None}
        if model.is_regression:
            return figures | {"mean": ratio(events, labelled)}
        return figures | {"rate": ratio(events, labelled)} if len(model.class_keys) == 2 else figures


def by_action(policy: Policy, volumes: Volumes) -> list[Document]:
    """`volumes` are by the policy's places."""
    places = {name: list[int]() for name in policy.actions}
    for place, outcome in enumerate(policy.outcomes):
        places[outcome["name"]].append(place)
    return [{"name": name, **volumes.figures(policy.model, own)} for name, own in places.items()]


def by_rule(policy: Policy, volumes: Volumes) -> list[Document]:
    return [
        {"name": rule.name, "action": rule.action, **volumes.figures(policy.model, [place])}
        for place, rule in enumerate(policy.rules)
    ]


def lacking_columns(version: LoadedVersion, dataset: Dataset) -> list[str]:
    """Those that the policy tests."""
    columns = version.inputs.columns
    present = profiles_as(dataset, [each.name for each in columns])
    return [
        name
        for place in (version.policy.tested if version.policy else ())
        if (name := columns[place].name) not in present
    ]


def check_columns(version: LoadedVersion, dataset: Dataset) -> None:
    if lacking := lacking_columns(version, dataset):
        detail = (
            f"Dataset '{dataset.name or dataset.id}' lacks {listing(lacking, most=20)}, which the policy of "
            f"version {version.number} tests. Add that, or use a version with no policy."
        )
        raise Invalid("missing_column", detail, field="dataset")


def decided(
    service: Service, version: LoadedVersion, dataset: Dataset
) -> Iterator[tuple[StoredRows, Answers]]:
    for chunk in stream_rows(service, dataset):
        for stored in chunk.slices(rows_at_once(version)):
            yield stored, answer(version, bind_stored(version, stored, _UNEXPLAINED), _UNEXPLAINED)


def bind_targets(version: LoadedVersion, stored: StoredRows) -> Bound:
    """A class that training never saw is -1."""
    columns, notation = [version.model.target], version.notation
    bound = bind_frame(
        stored.read_by(columns, notation), columns, ParseContext(notation), first_row=stored.first_row
    )
    bound.values[0, [row for row, _ in bound.unseen]] = -1
    if not bound.unseen:
        return bound
    target = version.model.target
    message = (
        f"In some rows '{target.name}' is none of {listing(target.categories)}. No answer is right for "
        "those, and they count in no action's rate."
    )
    return replace(bound, read_warnings=[*bound.read_warnings, notice("unseen_class", message, target.name)])
