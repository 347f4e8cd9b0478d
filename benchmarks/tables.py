"""The tables that benchmarks share."""

import numpy as np
from sklearn.datasets import make_classification

from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.columns import Column
from whytree.engine.model.sample import Sample


def numeric_table(n_rows: int) -> tuple[Floats, Positions]:
    """`cells[row, feature]` and two classes: 28 features, 14 of them informative, 5% of labels flipped."""
    cells, labels = make_classification(n_rows, n_features=28, n_informative=14, flip_y=0.05, random_state=0)
    return cells, labels


def as_sample(cells: Floats, labels: Positions) -> Sample:
    return Sample(
        features=tuple(Column(f"x{feature}", "numeric") for feature in range(cells.shape[1])),
        target=Column("y", "numeric", categories=(0, 1)),
        values=np.ascontiguousarray(cells.T),
        targets=labels.astype(np.float64),
        weights=np.ones(len(labels)),
    )
