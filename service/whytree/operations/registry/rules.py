"""A version's rules as rows of the database: writing them, and finding them again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from math import inf
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Select, case, select

from whytree.engine.export.listing import Listing, listing_of
from whytree.engine.kinds.table import rule_book, views_of
from whytree.engine.measure.metrics import rule_figures
from whytree.engine.measure.rates import rates_adder
from whytree.engine.model.columns import Label
from whytree.engine.model.conditions import as_text
from whytree.engine.model.models import Model
from whytree.engine.model.sample import Sample
from whytree.operations.core.context import Service
from whytree.operations.registry.selection import Selection
from whytree.problems import Invalid, NotFound, suggestion
from whytree.store.paging import filled, in_batches, read_cursor, write_cursor
from whytree.store.versions import Rule
from whytree.tables.writing import rows_to_csv
from whytree.workload import NS, US

FIGURES = ("support", "confidence", "lift")
SORTS = (*FIGURES, "rate")

_OF_RULE, _OF_BYTE = 20 * US, 30 * NS


@dataclass(frozen=True, kw_only=True)
class RuleFilter:
    """`sort` is one of SORTS, the highest first."""

    prediction: str | None = None
    feature: str | None = None
    min_support: float | None = None
    sort: str | None = None


def rule_rows(model: Model, validation: Sample | None = None) -> list[dict[str, Any]]:
    """Empty for an ensemble: it may have millions of rules, and they are read a tree at a time."""
    if (book := views_of(model).rules) is None:
        return []
    places = {feature.name: f"{place}," for place, feature in enumerate(model.features)}
    rules = book.rules()
    if validation is not None and len(model.class_keys) == 2:
        rules = (
            rule | {"held_out": {"support": figures["support"], "rate": figures["rate"]}}
            for rule, figures in zip(rules, rule_figures(book, validation), strict=True)
        )
    return [
        {
            "position": position,
            "prediction": book.conclusion(rule),
            "support": rule["support"],
            "confidence": rule["confidence"],
            "lift": rule["lift"],
            "features": "," + "".join(map(places.__getitem__, _tested(rule))),
            "document": orjson.dumps(rule).decode(),
        }
        for position, rule in enumerate(rules)
    ]


def _tested(rule: dict[str, Any]) -> list[str]:
    parts = [*rule["conditions"], *(rule["formula"]["terms"] if "formula" in rule else ())]
    return [name for each in parts for name in each.get("weights") or (each["feature"],)]


def page_of_rules(
    service: Service, selection: Selection, wanted: RuleFilter, *, limit: int, cursor: str | None
) -> dict[str, Any]:
    start = 0 if cursor is None else read_cursor(cursor, int)
    total, documents = _documents(service, selection, wanted, slice(start, start + limit))
    read = _reader(selection) if _has_rates(selection) else None
    weighed = (
        (orjson.dumps(read(each)) if read else each, _OF_RULE + len(each) * _OF_BYTE) for each in documents
    )
    items = list(map(orjson.Fragment, filled(weighed, limit)))
    return {
        **selection.heading(),
        **rule_book(selection.model).heading(),
        "total": total,
        "items": items,
        "next": write_cursor(start + len(items)) if start + len(items) < total else None,
    }


def rules_as_text(service: Service, selection: Selection, wanted: RuleFilter) -> Iterator[str]:
    return selection.as_text(_listing(selection).lines(all_rules(service, selection, wanted), wanted.sort))


def rules_as_csv(service: Service, selection: Selection, wanted: RuleFilter) -> Iterator[bytes]:
    header, rows = _listing(selection).rows(all_rules(service, selection, wanted))
    lead = {} if selection.tree is None else {"tree": selection.tree}
    return rows_to_csv([*lead, *header], ([*lead.values(), *row] for row in rows))


def sets_as_csv(service: Service, selection: Selection, wanted: RuleFilter) -> Iterator[bytes]:
    """Each long set that the rules name, once, with a row for each of its categories."""
    sets, rules = selection.long_sets(), all_rules(service, selection, wanted)

    def rows() -> Iterator[tuple[str, Label]]:
        waiting = dict(sets)
        for condition in (each for rule in rules for each in rule["conditions"]) if sets else ():
            if named := waiting.pop(condition.get("set", ""), None):
                yield from ((named.id, label) for label in named.labels)

    return rows_to_csv(["set", "category"], rows())


def get_set(selection: Selection, set_id: str) -> dict[str, Any]:
    if (found := selection.long_sets().get(set_id)) is None:
        place = "This version" if selection.tree is None else f"Tree {selection.tree}"
        cure = "" if selection.tree is None else " Say with 'tree' which tree's rule named it."
        raise NotFound("set_not_found", f"{place} has no set '{set_id}'.{cure}")
    return {**selection.heading(), "id": set_id, "categories": found.labels}


def risks_as_csv(selection: Selection) -> Iterator[bytes]:
    if not (risks := rule_book(selection.model).heading().get("risks")):
        detail = "Only a scorecard for two classes has a table from score to risk. Ask for 'csv'."
        raise Invalid("invalid_request", detail, field="format")
    return rows_to_csv(list(risks[0]), (list(each.values()) for each in risks))


def _listing(selection: Selection) -> Listing:
    model = selection.version.model
    return listing_of(
        selection.model, model.class_keys[model.positive_class] if _has_rates(selection) else None
    )


def all_rules(service: Service, selection: Selection, wanted: RuleFilter) -> Iterator[dict[str, Any]]:
    return map(_reader(selection), _documents(service, selection, wanted, slice(None))[1])


def _documents(
    service: Service, selection: Selection, wanted: RuleFilter, taken: slice
) -> tuple[int, Iterator[str]]:
    """How many rules pass the filter, and some of them."""
    _check(selection, wanted)
    if selection.tree is not None:
        selection.admit_listing(service)
        derived = _derived(selection, wanted)
        return len(derived), iter(derived[taken])
    with service.database.read() as session:
        positions = session.scalars(_query(selection, wanted)).all()
    return len(positions), _read(service, selection, positions[taken])


def _has_rates(selection: Selection) -> bool:
    return len(selection.model.class_keys) == 2


def _event(selection: Selection) -> str:
    """As a rule's row has it in `prediction`."""
    model = selection.version.model
    return as_text(model.class_keys[model.positive_class])


def _reader(selection: Selection) -> Callable[[str], dict[str, Any]]:
    """Rates follow from a rule's stored figures. They are added here, and so every version has them."""
    if not _has_rates(selection):
        return orjson.loads
    version = selection.version
    n_training_rows = (version.document["metrics"]["train"] or {}).get("rows")
    add_rates = rates_adder(rule_book(selection.model), version.model.positive_class, n_training_rows)
    return lambda document: add_rates(orjson.loads(document))


def _read(service: Service, selection: Selection, positions: Sequence[int]) -> Iterator[str]:
    """No transaction is open between batches, since the client may be slow."""
    own = select(Rule.position, Rule.document).where(Rule.version_id == selection.version.id)
    remaining = iter(positions)

    def following(n_rules: int) -> list[str]:
        batch = list(islice(remaining, n_rules))
        with service.database.read() as session:
            found = dict(session.execute(own.where(Rule.position.in_(batch))).all())
        if len(found) < len(batch):
            raise NotFound("version_not_found", "The version was deleted while its rules were being read.")
        return [found[position] for position in batch]

    return (document for document, _ in in_batches(following, len, most=len(positions)))


def _derived(selection: Selection, wanted: RuleFilter) -> list[str]:
    """What `_query` would find if the rules of an ensemble's tree were stored."""
    member = selection.model
    mark = "," if wanted.feature is None else _mark(member, wanted.feature)
    rows = [
        row
        for row in rule_rows(member)
        if (wanted.prediction is None or row["prediction"] == as_text(wanted.prediction))
        and mark in row["features"]
        and row["support"] >= (wanted.min_support or 0)
    ]
    if wanted.sort == "rate":
        read = _reader(selection)
        rows = [row | {"rate": read(row["document"])["rate"]} for row in rows]
    if figure := wanted.sort:
        rows.sort(key=lambda row: inf if row[figure] is None else -row[figure])
    return [row["document"] for row in rows]


def _query(selection: Selection, wanted: RuleFilter) -> Select[int]:
    order = [_sort_key(selection, wanted.sort).desc().nulls_last()] if wanted.sort else []
    return select(Rule.position).where(*_conditions(selection, wanted)).order_by(*order, Rule.position)


def _sort_key(selection: Selection, figure: str) -> ColumnElement[float | None]:
    if figure == "rate":
        return case((Rule.prediction == _event(selection), Rule.confidence), else_=1 - Rule.confidence)
    column: ColumnElement[float | None] = getattr(Rule, figure)
    return column


def _conditions(selection: Selection, wanted: RuleFilter) -> list[ColumnElement[bool]]:
    conditions = [Rule.version_id == selection.version.id]
    if wanted.prediction is not None:
        conditions.append(Rule.prediction == as_text(wanted.prediction))
    if wanted.feature is not None:
        conditions.append(Rule.features.contains(_mark(selection.model, wanted.feature)))
    if wanted.min_support is not None:
        conditions.append(Rule.support >= wanted.min_support)
    return conditions


def _mark(model: Model, name: str) -> str:
    """A feature as a rule's `features` mention it."""
    return f",{[feature.name for feature in model.features].index(name)},"


def _check(selection: Selection, wanted: RuleFilter) -> None:
    model = selection.model
    if wanted.prediction is not None and not model.is_regression:
        _check_known(wanted.prediction, model.class_keys, field="prediction", noun="class")
    elif wanted.prediction is not None and not selection.version.model.is_regression:
        detail = "The rules of a boosted tree add to a score, and predict no class. Leave out 'prediction'."
        raise Invalid("unknown_class", detail, field="prediction")
    if wanted.sort == "rate" and not _has_rates(selection):
        detail = "Only rules for two classes have a 'rate'. Sort by another figure."
        raise Invalid("invalid_request", detail, field="sort")
    if wanted.feature is not None:
        names = [feature.name for feature in model.features]
        _check_known(wanted.feature, names, field="feature", noun="feature")


def _check_known(name: str, known: list[str], *, field: str, noun: str) -> None:
    if name not in known:
        raise Invalid(
            f"unknown_{noun}", f"This version has no {noun} '{name}'. {suggestion(name, known)}", field=field
        )
