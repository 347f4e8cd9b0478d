"""Answers as a table: the input columns, then the prediction, its rule and the action."""

from collections.abc import Iterable, Sequence

import polars as pl

from whytree.engine.explain.answers import PARTS, Answers
from whytree.engine.kinds.table import views_of
from whytree.engine.model.models import Model
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.serving.recording import json_text
from whytree.problems import Notice
from whytree.tables.parsing import column_of

PROBABILITY = "probability_"
_OF_EVERY_ROW = ("version", "warnings", "fingerprint")

Columns = dict[str, pl.Series]


def prediction_columns(model: Model, answers: Answers) -> Columns:
    outputs, labels = answers.outputs, model.target.categories
    figures = {name: pl.Series(cells) for name, cells in answers.figures().items()}
    if model.is_regression:
        return {"prediction": pl.Series(outputs[:, 0]), **figures}
    mixed = any(isinstance(label, float) for label in labels)
    return {
        "prediction": pl.Series(labels, dtype=pl.Float64 if mixed else None).gather(model.decide(outputs)),
        **{PROBABILITY + key: pl.Series(outputs[:, label]) for label, key in enumerate(model.class_keys)},
        **figures,
    }


def action_columns(answers: Answers) -> Columns:
    if answers.policy is None:
        return {}
    return {
        column: pl.Series([each.get(key) for each in answers.policy.outcomes], dtype=pl.String).gather(
            answers.places
        )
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
    return {
        **({} if trees is None else {"tree": pl.Series(trees)}),
        "rule": pl.Series([rule["id"] for rule in rules]).gather(places),
        "explanation": pl.Series([rule["text"] for rule in rules]).gather(places),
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
    frame: pl.DataFrame,
    answers: Answers,
    decision_ids: Sequence[str] | None,
    of_table: Sequence[Notice] = (),
    *,
    has_errors: bool = False,
) -> pl.DataFrame:
    """Warnings `of_table` go on the first row. Programs may read columns by place, so new ones go last."""
    model, warnings = version.model, answers.warnings()
    messages: list[str | None] = [None] * frame.height
    for row, notices in (warnings | {0: [*of_table, *warnings.get(0, ())]}).items():
        messages[row] = " ".join(f"{each['code']}: {each['message']}" for each in notices) or None
    added = {
        **prediction_columns(model, answers),
        **(_empty_rule_columns(model, frame.height) if answers.explain is False else rule_columns(answers)),
        "version": pl.repeat(version.number, frame.height, dtype=pl.Int64, eager=True),
        "warnings": pl.Series(messages, dtype=pl.String),
        **({} if decision_ids is None else {"decision_id": pl.Series(decision_ids)}),
        "fingerprint": pl.repeat(version.fingerprint, frame.height, eager=True),
        **_part_columns(answers),
    }
    for name in answers.figures():
        added[name] = added.pop(name)
    added |= action_columns(answers)
    added |= blanked({name: cells for name, cells in added.items() if name not in _OF_EVERY_ROW}, answers)
    added |= _error_column(answers) if has_errors else {}
    taken, inputs = {*frame.columns, *added}, {}
    for name in frame.columns:
        shown = name
        while name in added and shown in taken:
            shown = f"input_{shown}"
        taken.add(shown)
        inputs[shown] = column_of(frame, name)
    return pl.DataFrame(inputs | added)
