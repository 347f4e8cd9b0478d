"""Two versions' conditions over *joint* columns, matched by name, which hold the categories of both."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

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
    codes: dict[int, list[float | None]] = {}
    for own, place in places.items():
        if not (column := model.features[own]).is_ordered:
            codes[own] = list(map(reader(column), map(spell, joint[place].categories)))

    @cache
    def restated(condition: Condition) -> Condition:
        moved = condition._replace(feature=places[condition.feature])
        if (own := condition.categories) is None:
            return moved
        # A category that only the other version knows goes wherever this one sends a missing value.
        admitted = (
            place
            for place, code in enumerate(codes[condition.feature])
            if (condition.or_missing if code is None or code != code else code in own)
        )
        return moved._replace(categories=frozenset(admitted))

    return restated
