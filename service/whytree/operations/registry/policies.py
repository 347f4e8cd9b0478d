"""A version's stored policy, as the engine takes it. policy_checks.py makes the stored form."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import inf, nextafter
from typing import Any

from whytree.engine.model.codes import all_but, codes_of
from whytree.engine.model.columns import DAY, Column, Label, spell
from whytree.engine.model.conditions import Condition
from whytree.engine.model.models import Model
from whytree.engine.model.policy import Band, Policy, PolicyRule
from whytree.engine.model.rules import Document, premise
from whytree.tables.binding.rows import RowBinder
from whytree.tables.notation import NO_NOTATION, Notation

OPS = ("=", "in", "not in", "<", "<=", ">", ">=", "between", "not between", "missing", "present")
_OTHER = "(other)"


def policy_of(version: Mapping[str, Any], model: Model) -> Policy | None:
    if (stored := version["policy"]) is None:
        return None
    columns = [*model.features, *map(column_of_policy, version["policy_columns"])]
    places = {column.name: place for place, column in enumerate(columns)}
    named: dict[int, list[Label]] = {}
    for each in (each for rule in stored["rules"] for each in rule["when"] if "feature" in each):
        named.setdefault(places[each["feature"]], []).extend(values_of(each))
    for place, labels in named.items():
        if not columns[place].is_ordered:
            columns[place] = _with_other(columns[place], labels)
    rules = [_rule(rule, columns, places) for rule in stored["rules"]]
    bands = [Band(band["action"], band.get("below", inf), band.get("reason")) for band in stored["bands"]]
    return Policy(model, tuple(columns), tuple(rules), tuple(bands), stored["on"])


def column_of_policy(stored: Document) -> Column:
    """One that is no feature. It keeps no range: from 0 to 1 tells the binder of a flag, or of fractions."""
    name, kind = stored["name"], stored["type"]
    if kind in ("categorical", "boolean"):
        return Column(name, kind, (False, True) if kind == "boolean" else tuple(stored["categories"]))
    return Column(name, kind, high=1, step=DAY if kind == "date" else float(stored["is_closed"]))


def values_of(condition: Document) -> list[Label]:
    value = condition.get("value")
    return [] if value is None else value if isinstance(value, list) else [value]


def cells_of(column: Column, values: Iterable[Label], notation: Notation = NO_NOTATION) -> list[float]:
    """Of a number, date or time column, as a row's would be read."""
    return list(
        RowBinder([column], notation).bind([{column.name: each} for each in values]).values[0].tolist()
    )


def _with_other(column: Column, labels: list[Label]) -> Column:
    known, other = dict.fromkeys([*column.categories, *labels]), _OTHER
    while other in known:
        other += "_"
    return replace(column, categories=(*known, other))


def _rule(stored: Document, columns: Sequence[Column], places: Mapping[str, int]) -> PolicyRule:
    conditions = tuple(_condition(each, columns, places) for each in stored["when"])
    reason = stored.get("reason") or {
        "code": stored["name"],
        "text": premise(each["text"] for each in stored["when"]),
    }
    # A rule of the model has settled where gaps go, and so has a condition that speaks of them.
    needs = [
        each.feature
        for each, written in zip(conditions, stored["when"], strict=True)
        if not (each.or_missing or written["op"] == "present" or "from_rule" in stored)
    ]
    return PolicyRule(stored["name"], stored["action"], conditions, reason, tuple(dict.fromkeys(needs)))


def _condition(stored: Document, columns: Sequence[Column], places: Mapping[str, int]) -> Condition:
    op, values = stored["op"], values_of(stored)
    terms = tuple((places[name], float(weight)) for name, weight in stored.get("weights", {}).items())
    place = terms[0][0] if terms else places[stored["feature"]]
    column, anything = columns[place], Condition(place, stored["or_missing"], terms=terms)
    if not column.is_ordered:
        codes = {spell(label): code for code, label in enumerate(column.categories)}
        listed = {codes[spell(label)] for label in values}
        n_values = 2 if column.type == "boolean" else len(codes)  # any other yes or no is refused
        return anything._replace(
            categories=all_but(listed, n_values) if op in ("not in", "present") else codes_of(listed)
        )
    cells = cells_of(Column("", "numeric") if terms else column, values)
    if op in ("=", "in", "not in", "missing"):
        found = anything.with_spans((nextafter(cell, -inf), cell) for cell in sorted(set(cells)))
    elif op in ("between", "not between"):
        found = anything._replace(low=cells[0], high=cells[1])
    elif op == "present":
        found = anything
    else:
        edge = nextafter(cells[0], -inf) if op in ("<", ">=") else cells[0]
        found = anything._replace(high=edge) if op in ("<", "<=") else anything._replace(low=edge)
    return found.negated(0)._replace(or_missing=found.or_missing) if op.startswith("not") else found
