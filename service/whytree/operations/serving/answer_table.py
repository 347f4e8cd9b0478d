"""Answers as a table: the input columns, then the prediction and its rule."""

from collections.abc import Sequence

import polars as pl

from whytree.engine.model.arrays import Floats
from whytree.operations.registry.catalog import LoadedVersion
from whytree.problems import Notice
from whytree.tables.binding.rows import Bound
from whytree.tables.parsing import column_of

PROBABILITY = "probability_"


def answer_table(
    version: LoadedVersion,
    frame: pl.DataFrame,
    bound: Bound,
    warnings: dict[int, list[Notice]],
    decision_ids: Sequence[str] | None = None,
) -> pl.DataFrame:
    return beside(version, frame, answer_columns(version, bound.values), warnings, decision_ids)


def answer_columns(version: LoadedVersion, values: Floats) -> pl.DataFrame:
    model = version.model
    outputs, rules, places, trees = version.answerer.with_rules(values)
    if model.is_regression:
        prediction = pl.Series(outputs[:, 0])
    else:
        labels = model.target.categories
        mixed = any(isinstance(label, float) for label in labels)
        prediction = pl.Series(labels, dtype=pl.Float64 if mixed else None).gather(model.decide(outputs))
    return pl.DataFrame(
        {
            "prediction": prediction,
            **{PROBABILITY + key: pl.Series(outputs[:, label]) for label, key in enumerate(model.class_keys)},
            **({} if trees is None else {"tree": pl.Series(trees)}),
            "rule": pl.Series([rule["id"] for rule in rules]).gather(places),
            "explanation": pl.Series([rule["text"] for rule in rules]).gather(places),
        }
    )


def beside(
    version: LoadedVersion,
    frame: pl.DataFrame,
    answers: pl.DataFrame,
    warnings: dict[int, list[Notice]],
    decision_ids: Sequence[str] | None,
) -> pl.DataFrame:
    """Programs may read the columns by their place, so a new one goes last."""
    messages: list[str | None] = [None] * frame.height
    for row, notices in warnings.items():
        messages[row] = " ".join(f"{each['code']}: {each['message']}" for each in notices)
    added = {
        **answers.to_dict(),
        "version": pl.repeat(version.number, frame.height, dtype=pl.Int64, eager=True),
        "warnings": pl.Series(messages, dtype=pl.String),
        **({} if decision_ids is None else {"decision_id": pl.Series(decision_ids)}),
        "fingerprint": pl.repeat(version.fingerprint, frame.height, eager=True),
    }
    taken, inputs = {*frame.columns, *added}, {}
    for name in frame.columns:
        shown = name
        while name in added and shown in taken:
            shown = f"input_{shown}"
        taken.add(shown)
        inputs[shown] = column_of(frame, name)
    return pl.DataFrame(inputs | added)
