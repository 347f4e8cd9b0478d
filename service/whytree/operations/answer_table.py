"""Answers as a table: the input columns, then the prediction and its rule."""

from typing import Any

import numpy as np
import polars as pl

from whytree.operations.catalog import LoadedVersion
from whytree.problems import Notice
from whytree.tables.binding import Bound
from whytree.tables.parsing import column_of


def answer_table(
    version: LoadedVersion,
    frame: pl.DataFrame,
    bound: Bound,
    warnings: dict[int, list[Notice]],
    recorded: list[dict[str, Any]] | None = None,
) -> pl.DataFrame:
    model = version.model
    outputs, rules, places, trees = version.answerer.with_rules(bound.values)
    if model.is_regression:
        prediction = pl.Series(outputs[:, 0])
    else:
        labels = model.target.categories
        mixed = any(isinstance(label, float) for label in labels)
        prediction = pl.Series(labels, dtype=pl.Float64 if mixed else None).gather(model.decide(outputs))
    messages: list[str | None] = [None] * frame.height
    for row, notices in warnings.items():
        messages[row] = " ".join(f"{each['code']}: {each['message']}" for each in notices)
    added = {
        "prediction": prediction,
        **{f"probability_{key}": pl.Series(outputs[:, label]) for label, key in enumerate(model.class_keys)},
        **({} if trees is None else {"tree": pl.Series(trees)}),
        "rule": pl.Series([rule["id"] for rule in rules]).gather(places),
        "explanation": pl.Series([rule["text"] for rule in rules]).gather(places),
        "version": pl.Series(np.full(frame.height, version.number)),
        "warnings": pl.Series(messages, dtype=pl.String),
    }
    if recorded:
        added["decision_id"] = pl.Series([answer["decision_id"] for answer in recorded])
    taken, inputs = {*frame.columns, *added}, {}
    for name in frame.columns:
        shown = name
        while name in added and shown in taken:
            shown = f"input_{shown}"
        taken.add(shown)
        inputs[shown] = column_of(frame, name)
    return pl.DataFrame(inputs | added)
