"""Answers as a table: the prediction, its rule and the action, perhaps after the input columns."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whytree.engine.explain.answers import PARTS, Answers
from whytree.engine.kinds.table import views_of
from whytree.engine.model.models import Model
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.serving.recording import json_text
from whytree.problems import Notice

PROBABILITY = "probability_"
_OF_EVERY_ROW = ("version", "warnings", "fingerprint")

Columns = dict[str, pl.Series]


def _index(places: NDArray[np.integer]) -> pl.Series:
    """Polars picks cells by these at once. For any other kind of index it plans a query."""
    return pl.Series(places.astype(np.uint32))


def prediction_columns(model: Model, answers: Answers) -> Columns:
    outputs, labels = answers.outputs, model.target.categories
    figures = {name: pl.Series(cells) for name, cells in answers.figures().items()}
    if model.is_regression:
        return {"prediction": pl.Series(outputs[:, 0]), **figures}
    mixed = any(isinstance(label, float) for label in labels)
    return {
        "prediction": pl.Series(labels, dtype=pl.Float64 if mixed else None)[_index(model.decide(outputs))],
        **{PROBABILITY + key: pl.Series(outputs[:, label]) for label, key in enumerate(model.class_keys)},
        **figures,
    }


def action_columns(answers: Answers) -> Columns:
    if answers.policy is None:
        return {}
    index = _index(answers.places)
    return {
        column: pl.Series([each.get(key) for each in answers.policy.outcomes], dtype=pl.String)[index]
        for column, key in (("action", "name"), ("action_rule", "rule"))
    }


def blanked(columns: Columns, answers: Answers) -> Columns:
    """Empty in the rows that have an error for an answer."""
    if not answers.errors:
        return columns
    is_bad = pl.Series([row in answers.errors for row in range(len(answers.outputs))])
    return {name: pl.select(pl.when(~is_bad).then(cells)).to_series() for name, cells in columns.items()}


def _error_column(answers: Answers) -> Columns:
    cells: list[str | None] = [None] * len(answers.outputs)
    for row, error in answers.errors.items():
        cells[row] = f"{error['code']}: " + " ".join(
            f"'{each['field']}': {each['message']}" for each in error["errors"]
        )
    return {"error": pl.Series(cells, dtype=pl.String)}


def rule_columns(answers: Answers) -> Columns:
    rules, places, trees = answers.headlines()
    index = _index(places)
    return {
        **({} if trees is None else {"tree": pl.Series(trees)}),
        "rule": pl.Series([rule["id"] for rule in rules], dtype=pl.String)[index],
        "explanation": pl.Series([rule["text"] for rule in rules], dtype=pl.String)[index],
    }


def _empty_rule_columns(model: Model, n_rows: int) -> Columns:
    """They keep the later columns in their places."""
    tree = {} if views_of(model).ensemble is None else {"tree": pl.Int32}
    return pl.DataFrame(schema={**tree, "rule": pl.String, "explanation": pl.String}).clear(n_rows).to_dict()


def _part_columns(answers: Answers) -> Columns:
    """The JSON of each part that was named, but for the rule, which has its columns already."""
    named = () if isinstance(answers.explain, bool) else answers.explain
    names = [name for name in PARTS if name in named and name != "rule"]
    explanations = [document.get("explanation", {}) for document in answers.documents()] if names else []
    return {name: json_column(each.get(name) for each in explanations) for name in names}


def json_column(cells: Iterable[object]) -> pl.Series:
    return pl.Series([None if cell is None else json_text(cell) for cell in cells], dtype=pl.String)


def answer_table(
    version: LoadedVersion,
    answers: Answers,
    decision_ids: Sequence[str] | None,
    of_table: Sequence[Notice] = (),
    *,
    has_errors: bool = False,
) -> pl.DataFrame:
    """Warnings `of_table` go on the first row. Programs may read columns by place, so new ones go last."""
    model, n_rows = version.model, len(answers.outputs)
    added = {
        **prediction_columns(model, answers),
        **(_empty_rule_columns(model, n_rows) if answers.explain is False else rule_columns(answers)),
        "version": _repeated(version.number, n_rows),
        "warnings": _warning_column(answers, of_table),
        **({} if decision_ids is None else {"decision_id": pl.Series(decision_ids)}),
        "fingerprint": _repeated(version.fingerprint, n_rows),
        **_part_columns(answers),
    }
    for name in answers.figures():
        added[name] = added.pop(name)
    added |= action_columns(answers)
    added |= blanked({name: cells for name, cells in added.items() if name not in _OF_EVERY_ROW}, answers)
    added |= _error_column(answers) if has_errors else {}
    return pl.DataFrame([cells.alias(name) for name, cells in added.items()])


def _repeated(cell: int | str | None, n_rows: int) -> pl.Series:
    """`pl.repeat` would plan a query."""
    return pl.Series([cell], dtype=pl.Int64 if isinstance(cell, int) else pl.String).new_from_index(0, n_rows)


def _warning_column(answers: Answers, of_table: Sequence[Notice]) -> pl.Series:
    if not ((warnings := answers.warnings()) or of_table):
        return _repeated(None, len(answers.outputs))
    if of_table:
        warnings = warnings | {0: [*of_table, *warnings.get(0, ())]}
    texts = [" ".join(f"{each['code']}: {each['message']}" for each in own) for own in warnings.values()]
    places = np.zeros(len(answers.outputs), dtype=np.uint32)
    places[list(warnings)] = np.arange(1, len(texts) + 1)
    return pl.Series([None, *texts], dtype=pl.String)[_index(places)]


def input_names(names: Sequence[str], of_answers: Sequence[str]) -> list[str]:
    """What the input columns are called beside the answers'."""
    added, taken, found = set(of_answers), {*names, *of_answers}, []
    for name in names:
        shown = name
        while name in added and shown in taken:
            shown = f"input_{shown}"
        taken.add(shown)
        found.append(shown)
    return found


def beside_inputs(inputs: pl.DataFrame, table: pl.DataFrame) -> pl.DataFrame:
    shown = input_names(inputs.columns, table.columns)
    return pl.DataFrame(dict(zip(shown, inputs.get_columns(), strict=True)) | table.to_dict())
