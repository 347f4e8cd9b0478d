"""Answering for rows that are bound to a version's features."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from orjson import Fragment

from whytree.engine.explain.part import NO_GOAL, CounterfactualGoal
from whytree.operations.registry.catalog import LoadedVersion
from whytree.problems import FieldError, Invalid, Notice, nearest, notice
from whytree.tables.binding.rows import Bound

# The keys or column names that were sent for a row.
KeysOf = Callable[[int], Iterable[str]]

MOST_CHARACTERS_QUOTED = 100
_STALE = notice("database_unavailable", "The database is out of reach, so this is the last known version.")
_EMPTY = notice("empty_row", "This row is empty. It is answered with every value missing, to keep its place.")


def answers(
    version: LoadedVersion,
    bound: Bound,
    warnings: dict[int, list[Notice]],
    *,
    explain: bool | list[str],
    goal: CounterfactualGoal = NO_GOAL,
) -> list[dict[str, Any]]:
    rows = version.answerer.answers(bound.values, bound.unseen, explain=explain, goal=goal)
    for row, notices in warnings.items():
        rows[row]["warnings"][:0] = notices
    return rows


def answers_to_send(
    version: LoadedVersion,
    bound: Bound,
    warnings: dict[int, list[Notice]],
    *,
    explain: bool | list[str],
    goal: CounterfactualGoal = NO_GOAL,
) -> list[Fragment | dict[str, Any]]:
    """`answers`, most of them as JSON already, which for many rows is several times quicker."""
    found: list[Any] = version.answerer.written(bound.values, explain=explain)
    # An unseen category comes with a warning.
    if rest := [row for row, answer in enumerate(found) if answer is None or row in warnings]:
        places, part = {row: place for place, row in enumerate(rest)}, part_of(bound, rest)
        moved = {places[row]: notices for row, notices in warnings.items()}
        for row, answer in zip(rest, answers(version, part, moved, explain=explain, goal=goal), strict=True):
            found[row] = answer
    return found


def part_of(bound: Bound, rows: list[int]) -> Bound:
    """Enough of these rows to answer for them."""
    places = {row: place for place, row in enumerate(rows)}
    unseen = {(places[row], index): bound.unseen[row, index] for row, index in bound.unseen if row in places}
    return Bound(bound.values.take(rows, axis=1), unseen, {})


def goal_of(asked: Mapping[str, Any]) -> CounterfactualGoal:
    given = {name: asked[name] for name in CounterfactualGoal._fields if name in asked}
    if given and (isinstance(asked["explain"], bool) or "counterfactuals" not in asked["explain"]):
        name = next(iter(given))
        raise Invalid(
            "invalid_request", f"'{name}' steers counterfactuals. Add those to 'explain'.", field=name
        )
    return CounterfactualGoal(**given)


def row_warnings(
    version: LoadedVersion,
    bound: Bound,
    keys_of: KeysOf,
    *,
    allow_absent: bool,
    is_stale: bool = False,
    empty_rows: Collection[int] = (),
) -> dict[int, list[Notice]]:
    """The warnings by row. Refuses if an answer would rest on a feature that was not sent."""
    features = version.model.features
    warnings: dict[int, list[Notice]] = defaultdict(list)
    for row in range(bound.values.shape[1] if is_stale else 0):
        warnings[row].append(_STALE)
    for row in empty_rows:
        warnings[row].append(_EMPTY)
    for (row, feature), value in bound.unseen.items():
        name = features[feature].name
        message = (
            f"Training never saw '{str(value)[:MOST_CHARACTERS_QUOTED]}' in '{name}'; it counts as missing."
        )
        warnings[row].append(notice("unseen_category", message, name))
    for row, read_warning in bound.cell_warnings:
        warnings[row].append(read_warning)
    for row, warning in version.ranges.warnings(bound.values):
        warnings[row].append(warning)
    if allow_absent:
        return warnings
    absent: dict[int, Iterable[int]] = dict(bound.absent)
    if version.used_features.intersection(bound.absent_columns):
        absent = dict.fromkeys(range(bound.values.shape[1]), bound.absent_columns)
    for row, lacking in absent.items():
        if row in empty_rows or not (used := sorted(version.used_features.intersection(lacking))):
            continue
        if needed := version.model.consulted(bound.values, row).intersection(used):
            raise _refusal(version, sorted(needed), row, keys_of(row))
        for name in (features[feature].name for feature in used):
            message = f"'{name}' was not sent. This answer did not need it, but others will."
            warnings[row].append(notice("absent_feature", message, name))
    return warnings


def _refusal(version: LoadedVersion, needed: list[int], row: int, keys: Iterable[str]) -> Invalid:
    names = [feature.name for feature in version.model.features]
    strays = set(keys).difference(names)
    errors: list[FieldError] = []
    for name in (names[feature] for feature in needed):
        match = nearest(name, sorted(strays), likeness=0)
        hint = "" if match is None else f" The nearest key sent is '{match}'."
        errors.append(
            {"field": name, "row": row, "message": f"Row {row} lacks '{name}', which its answer needs.{hint}"}
        )
    cure = "Send null for a value that is missing, or set 'allow_absent' to true."
    return Invalid("absent_feature", f"{errors[0]['message']} {cure}", errors=errors)
