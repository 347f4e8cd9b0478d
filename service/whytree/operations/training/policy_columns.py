"""The columns of a training table that a policy may test, though they are no features."""

from functools import cache, partial

from sqlalchemy.orm import Session

from whytree.engine.model.columns import spell
from whytree.operations.datasets.storing import iter_frames
from whytree.operations.registry.policy_checks import Offered
from whytree.store.datasets import Dataset
from whytree.tables.parsing import column_of
from whytree.tables.table import Profile


def columns_of(session: Session | None, dataset: Dataset) -> dict[str, Offered]:
    """Without a `session`, no rows are read, and only the commonest categories are known."""
    return {
        each["name"]: Offered(
            each["type"], _is_flag(each), cache(partial(_categories, session, dataset, each))
        )
        for each in dataset.columns
    }


def _is_flag(column: Profile) -> bool:
    return column["whole"] and {column["min"], column["max"]} <= {0, 1}


def _categories(session: Session | None, dataset: Dataset, column: Profile) -> tuple[list[str], bool]:
    name, commonest = column["name"], [spell(each["value"]) for each in column["top"]]
    if session is None or len(commonest) == column["distinct"]:
        return commonest, len(commonest) == column["distinct"]
    chunks = (column_of(frame, name).drop_nulls().unique() for frame in iter_frames(session, dataset, [name]))
    return sorted(set().union(*chunks)), True
