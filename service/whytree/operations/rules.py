"""A version's rules as rows of the database: writing them, and finding them again."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Select, func, select

from whytree.engine.export.outline import rule_line
from whytree.engine.model.conditions import as_text
from whytree.engine.model.models import Model
from whytree.engine.model.rules import rule_book
from whytree.operations.catalog import LoadedVersion
from whytree.operations.context import Service
from whytree.problems import Invalid, suggestion
from whytree.store.paging import read_cursor, write_cursor
from whytree.store.rules import Rule
from whytree.tables.writing import rows_to_csv

FIGURES = ("support", "confidence", "lift")

_RULES_PER_READ = 1000


@dataclass(frozen=True, kw_only=True)
class RuleFilter:
    """`sort` is one of FIGURES, the highest first."""

    prediction: str | None = None
    feature: str | None = None
    min_support: float | None = None
    sort: str | None = None


def rule_rows(model: Model) -> list[dict[str, Any]]:
    places = {feature.name: f"{place}," for place, feature in enumerate(model.features)}
    return [
        {
            "position": position,
            "prediction": as_text(rule["prediction"]),
            **{figure: rule[figure] for figure in FIGURES},
            "features": "," + "".join([places[condition["feature"]] for condition in rule["conditions"]]),
            "document": orjson.dumps(rule).decode(),
        }
        for position, rule in enumerate(rule_book(model).rules())
    ]


def page_of_rules(
    service: Service, version: LoadedVersion, wanted: RuleFilter, *, limit: int, cursor: str | None
) -> dict[str, Any]:
    start = 0 if cursor is None else read_cursor(cursor, int)
    with service.database.read() as session:
        total = session.execute(select(func.count()).where(*_conditions(version, wanted))).scalar_one()
        documents = session.scalars(_query(version, wanted).offset(start).limit(limit)).all()
    return {
        "model": version.model_name,
        "version": version.number,
        "ordered": version.explainer.book.ordered,
        "total": total,
        "items": [orjson.Fragment(document) for document in documents],
        "next": write_cursor(start + limit) if start + limit < total else None,
    }


def rules_as_text(service: Service, version: LoadedVersion, wanted: RuleFilter) -> Iterator[str]:
    return (rule_line(rule) + "\n" for rule in _read(service, _query(version, wanted)))


def rules_as_csv(service: Service, version: LoadedVersion, wanted: RuleFilter) -> Iterator[bytes]:
    header = ["id", "conditions", "prediction", *FIGURES]
    header += [*(f"probability_{key}" for key in version.model.class_keys), "text"]
    rows = (
        [
            rule["id"],
            " AND ".join(condition["text"] for condition in rule["conditions"]) or None,
            *(rule[key] for key in ("prediction", *FIGURES)),
            *rule.get("probabilities", {}).values(),
            rule["text"],
        ]
        for rule in _read(service, _query(version, wanted))
    )
    return rows_to_csv(header, rows)


def _read(service: Service, query: Select[str]) -> Iterator[dict[str, Any]]:
    with service.database.read() as session:
        yield from map(orjson.loads, session.scalars(query.execution_options(yield_per=_RULES_PER_READ)))


def _query(version: LoadedVersion, wanted: RuleFilter) -> Select[str]:
    order = [getattr(Rule, wanted.sort).desc().nulls_last()] if wanted.sort else []
    return select(Rule.document).where(*_conditions(version, wanted)).order_by(*order, Rule.position)


def _conditions(version: LoadedVersion, wanted: RuleFilter) -> list[ColumnElement[bool]]:
    model = version.model
    conditions = [Rule.version_id == version.id]
    if wanted.prediction is not None:
        if not model.is_regression:
            _check_known(wanted.prediction, model.class_keys, field="prediction", noun="class")
        conditions.append(Rule.prediction == as_text(wanted.prediction))
    if wanted.feature is not None:
        names = [feature.name for feature in model.features]
        _check_known(wanted.feature, names, field="feature", noun="feature")
        conditions.append(Rule.features.contains(f",{names.index(wanted.feature)},"))
    if wanted.min_support is not None:
        conditions.append(Rule.support >= wanted.min_support)
    return conditions


def _check_known(name: str, known: list[str], *, field: str, noun: str) -> None:
    if name not in known:
        raise Invalid(
            f"unknown_{noun}", f"This version has no {noun} '{name}'. {suggestion(name, known)}", field=field
        )
