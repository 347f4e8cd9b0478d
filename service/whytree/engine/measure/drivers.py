"""Which features a model leans on, and which way. The way is found by asking the model itself.

Some rows are answered again and again, with one feature set to ever higher values and the others as they are.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from whytree.engine.measure.shuffle import random_bits, shuffled
from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import Column
from whytree.engine.model.models import Model

_MOST_ROWS_DRAWN = 5000
_ROWS_FOR_ALL_FEATURES = 4000
_MANY_TREES = 1000
_N_VALUES = 17
# Steps the other way make a feature `mixed` once they add up to this share of the main ones.
_MOST_WOBBLE = 0.15


def drivers(model: Model, importances: dict[str, float], values: Floats | None) -> list[dict[str, Any]]:
    """Strongest first. `values` are training rows; if None, rows spread over the features' ranges."""
    shares = {name: share for name, share in importances.items() if share > 0}
    places = {feature.name: place for place, feature in enumerate(model.features)}
    values = (
        _spread_out(model) if values is None else values[:, shuffled(values.shape[1], 0)[:_MOST_ROWS_DRAWN]]
    )
    values = np.ascontiguousarray(values)
    # One row from each rule, so that a feature which only a small rule tests is seen to move. Many trees
    # have no one rule for a row.
    deciders = model.predict(values if len(model.trees) < 2 else np.ascontiguousarray(values[:, :128]))[1]
    n_rows = _ROWS_FOR_ALL_FEATURES // max(len(shares), 1) // (1 + len(model.trees) // _MANY_TREES)
    n_rows = min(max(n_rows, 16), 128)
    own = np.sort(np.unique(deciders, return_index=True)[1])[: 4 * n_rows]
    probe = model.prober(values[:, np.union1d(own, np.arange(min(n_rows, len(deciders))))])
    is_blend = bool((deciders < 0).all())
    return [
        {
            "feature": name,
            "importance": share,
            "direction": _direction(model, places[name], values[places[name]], probe, is_blend),
        }
        for name, share in shares.items()
    ]


def _direction(
    model: Model, feature: int, cells: Floats, probe: Callable[[int, Floats], Floats], is_blend: bool
) -> str | None:
    column, known = model.features[feature], cells[~np.isnan(cells)]
    if (column.is_nominal and column.type != "boolean") or len(model.class_keys) > 2 or len(known) == 0:
        return None
    tried = np.quantile(known, np.linspace(0, 1, _N_VALUES), method="nearest")
    tried[[0, -1]] = _range(column)
    outputs = probe(feature, tried)[:, model.positive_class if len(model.class_keys) == 2 else 0]
    steps = np.diff(outputs.reshape(-1, _N_VALUES), axis=1)
    steps[np.abs(steps) <= 1e-12 * np.abs(outputs).max()] = 0
    # One row's way through an ensemble's many small steps is jagged, so there the mean over the rows counts.
    steps = steps.mean(axis=0) if is_blend else steps
    rise, fall = steps[steps > 0].sum(), -steps[steps < 0].sum()
    if rise == fall == 0:
        return None
    if min(rise, fall) > _MOST_WOBBLE * max(rise, fall):
        return "mixed"
    return "up" if rise > fall else "down"


def _range(column: Column) -> tuple[float, float]:
    return (0, len(column.categories) - 1) if column.categories else (column.low, column.high)


def _spread_out(model: Model) -> Floats:
    n_rows = max(_MOST_ROWS_DRAWN * 100 // max(len(model.features), 100), 1)
    shares = (random_bits(len(model.features) * n_rows, 0) >> np.uint64(11)).reshape(-1, n_rows) / 2.0**53
    for column, cells in zip(model.features, shares, strict=True):
        if column.categories:
            np.floor(cells * len(column.categories), out=cells)
        else:
            cells[:] = column.low * (1 - cells) + column.high * cells
    return np.asarray(shares)
