"""Tables for the engine's tests, and the shortest way from one to a model."""

import json
import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.kinds.table import rule_book
from whytree.engine.model.sample import Sample
from whytree.engine.train import LearnerConfig, prune, train
from whytree.tables.binding.encoding import encode, encode_classes
from whytree.tables.binding.rows import RowBinder
from whytree.tables.reading import read_table
from whytree.tables.table import ReadOptions

PROJECT = Path(__file__).parents[2]


def config_for(sample, algorithm, seed=0, **params):
    task = "regression" if sample.is_regression else "classification"
    return LearnerConfig(algorithm, ALGORITHMS[algorithm].resolve(task, params), seed)


def fit(sample, algorithm, *, seed=0, validation=None, **params):
    """`cart` is left unpruned unless a method is named."""
    params = {"pruning": "none"} | params if algorithm == "cart" else params
    return train(sample, config_for(sample, algorithm, seed, **params), validation=validation).model


def pruned(model, training, method, validation=None, **params):
    """Any trees that the method grows besides are `cart`'s."""
    config = config_for(training, "cart", pruning=method, **params)
    return prune(model, config, training=training, validation=validation)


def held_out(sample, rows):
    """More rows with the columns of `sample`, as tuples."""
    columns = [*sample.features, sample.target]
    named = [{column.name: cell for column, cell in zip(columns, row, strict=True)} for row in rows]
    values = RowBinder(columns).bind(named).values
    return replace(sample, values=values[:-1], targets=values[-1], weights=np.ones(len(rows)))


def rule_texts(model):
    return [rule["text"] for rule in rule_book(model).rules()]


def predictions(model, sample):
    return model.labels(model.predict(sample.values)[0])


def rows_of(sample):
    """The features as plain rows, with None for a gap."""
    return [
        {column.name: column.show(cell) for column, cell in zip(sample.features, cells, strict=True)}
        for cells in sample.values.T.tolist()
    ]


def labelled_rows(sample):
    labels = map(sample.target.show, sample.targets)
    return [row | {"y": label} for row, label in zip(rows_of(sample), labels, strict=True)]


def from_frame(frame, target, *, regression=False, weights=None):
    frame = frame.with_columns(pl.selectors.numeric().cast(pl.Float64))
    matrix = encode(frame, [name for name in frame.columns if name != target])
    if regression:
        numbers = encode(frame, [target])
        column, targets = numbers.columns[0], numbers.values[0]
    else:
        column, targets = encode_classes(frame[target])
    weights = np.ones(frame.height) if weights is None else np.array(weights, dtype=float)
    return Sample(matrix.columns, column, matrix.values, targets, weights)


def from_rows(names, rows, **options):
    """`names` are separated by spaces, and the last is the target. None is a gap."""
    names = names.split()
    frame = pl.DataFrame(list(rows), schema=names, orient="row", infer_schema_length=None)
    return from_frame(frame, names[-1], **options)


def random_sample(seed, *, n_rows=60, n_classes=2, kinds="nncc", gaps=0.0, weighted=False):
    """A noisy table, for regression where `n_classes` is 0.

    `kinds` has a letter for each feature: numeric, categorical, boolean or date. About half of the
    features lack the share `gaps` of their values.
    """
    random = np.random.default_rng(seed)
    signal, columns = random.normal(size=n_rows), {}
    for position, kind in enumerate(kinds):
        n_levels = 2 if kind == "b" else random.integers(2, 6 if kind == "c" else 20)
        codes = random.integers(n_levels, size=n_rows)
        signal += random.normal(size=n_levels)[codes]
        cells = {
            "n": codes * 0.3 - 2,
            "c": np.array(list("abcde"))[codes % 5],
            "b": codes == 1,
            "d": (np.datetime64("2020-01-01") + 3 * codes).astype("datetime64[ms]"),
        }[kind]
        lacking = np.flatnonzero(random.random(n_rows - 1) < gaps * random.integers(2)) + 1
        columns[f"{kind}{position}"] = pl.Series(cells).scatter(lacking, None)
    columns["y"] = signal.argsort().argsort() * n_classes // n_rows if n_classes else signal
    weights = random.choice([0.5, 1, 1.25, 2, 3], n_rows) if weighted else None
    return from_frame(pl.DataFrame(columns), "y", regression=not n_classes, weights=weights)


def with_weights(sample, weights):
    return replace(sample, weights=np.array(weights, dtype=float))


@cache
def weather():
    return from_frame(read_table(PROJECT / "examples/weather.csv", ReadOptions()).frame, "Play")


def data_folder():
    """The folder of real tables. Skips the test where there is none."""
    if not (folder := os.environ.get("WHYTREE_TEST_DATA")):
        pytest.skip("WHYTREE_TEST_DATA names no folder of real tables")
    return Path(folder)


def real_tables():
    return json.loads((data_folder() / "tables/index.json").read_text())


@cache
def real_sample(name):
    """A whole real table, typed as its index says."""
    entry = real_tables()[name]
    regression = entry["task"] == "regression"
    types = dict.fromkeys(entry["categorical"] + ([] if regression else [entry["target"]]), "categorical")
    table = read_table(data_folder() / "tables" / entry["file"], ReadOptions(types=types))
    return from_frame(table.frame.drop("fold"), entry["target"], regression=regression)
