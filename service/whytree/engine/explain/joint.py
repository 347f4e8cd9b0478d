"""Two versions' conditions over *joint* columns, matched by name, which hold the categories of both."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from whytree.engine.model.arrays import Positions
from whytree.engine.model.codes import as_flags, flagged
from whytree.engine.model.columns import Column, spell
from whytree.engine.model.conditions import Condition
from whytree.engine.model.models import Model
from whytree.problems import Invalid

# How a version reads a category's text in one of its columns: as a code, or else as NaN or None.
Reader = Callable[[Column], Callable[[str], float | None]]


class NoRegions(Invalid):
    def __init__(self, reason: str) -> None:
        self.reason = f"Rules and regions cannot be compared, because {reason}."
        super().__init__("regions_not_offered", f"{self.reason} Give a 'dataset' to compare its rows.")


def joint_columns(models: Sequence[Model]) -> list[Column]:
    joint: dict[str, Column] = {}
    for column in (model.features[own] for model in models for own in sorted(model.used_features())):
        first = joint.get(column.name, column)
        if first.type != column.type:
            raise NoRegions(f"'{column.name}' is {first.type} in one version and {column.type} in the other")
        # Levels keep their order where one version's list has all the categories of both.
        categories = {*first.categories, *column.categories}
        levels = [each.categories for each in (first, column) if each.is_ordinal]
        levels = [each for each in levels if len(each) == len(categories)]
        joint[column.name] = replace(
            first,
            categories=levels[0] if levels else tuple(sorted(categories)),
            is_ordinal=bool(levels),
            has_gaps=first.has_gaps or column.has_gaps,
            step=min(first.step, column.step),
        )
    return list(joint.values())


def restater(model: Model, reader: Reader, joint: Sequence[Column]) -> Callable[[Condition], Condition]:
    """Turns one of the model's conditions into one on the joint columns."""
    by_name = {column.name: place for place, column in enumerate(joint)}
    places = {own: by_name[model.features[own].name] for own in model.used_features()}
    # For each joint category, the version's own code. One that only the other version knows has the code
    # after the last, and goes wherever this one sends a missing value.
    codes: dict[int, Positions] = {}
    for own, place in places.items():
        if not (column := model.features[own]).is_ordered:
            found = np.array(list(map(reader(column), map(spell, joint[place].categories))), dtype=float)
            codes[own] = np.nan_to_num(found, nan=len(column.categories)).astype(np.intp)

    @cache
    def restated(condition: Condition) -> Condition:
        moved = condition._replace(feature=places[condition.feature])
        if condition.categories is None:
            return moved
        admits = as_flags(condition.categories, len(model.features[condition.feature].categories) + 1)
        admits[-1] = condition.or_missing
        return moved._replace(categories=flagged(admits[codes[condition.feature]]))

    return restated
