"""An evaluation's rows by the values of one column."""

from itertools import pairwise
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from whytree.engine.model.arrays import Positions
from whytree.engine.model.columns import ORDERED_TYPES, Label
from whytree.operations.datasets.storing import find_column, load_frame
from whytree.problems import Invalid
from whytree.store.datasets import Dataset
from whytree.tables.binding.encoding import encode_column
from whytree.tables.table import MOST_NUMERIC_CLASSES

_MOST_GROUPS = 100
_N_BANDS = 5


def check_groups(dataset: Dataset, by: str) -> None:
    column = find_column(dataset, by, field="by")
    if column["type"] not in ORDERED_TYPES and column["distinct"] > _MOST_GROUPS:
        detail = (
            f"'{by}' has {column['distinct']:,} different values, over the limit of {_MOST_GROUPS}. "
            "Choose a column with fewer."
        )
        raise Invalid("too_many_groups", detail, field="by")


def members_by(
    session: Session, dataset: Dataset, by: str, rows: Positions
) -> list[tuple[Label | None, Positions]]:
    """Each value with its places among `rows`, gaps last. Many numbers or dates come in bands."""
    column, cells = encode_column(load_frame(session, dataset, [by]), by)
    known = (cells := cells[rows])[~np.isnan(cells)]
    ends = np.unique(known)
    values: list[Any] = list(map(column.show, ends.tolist()))
    if column.is_ordered and len(ends) > MOST_NUMERIC_CLASSES:
        ends = np.unique(np.quantile(known, np.arange(1, _N_BANDS) / _N_BANDS, method="inverted_cdf"))
        shown = list(map(column.show, ends.tolist()))
        between = (f"over {low} up to {high}" for low, high in pairwise(shown))
        values = [f"up to {shown[0]}", *between, f"over {shown[-1]}"]
    places = np.where(np.isnan(cells), len(values), np.searchsorted(ends, cells))
    groups = ((value, np.flatnonzero(places == place)) for place, value in enumerate([*values, None]))
    return [(value, members) for value, members in groups if len(members)]
