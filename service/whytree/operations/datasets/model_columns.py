"""A stored dataset in the terms of a model that was trained on another.

The dataset was typed by its own cells, so it may have lost what the model's types need.
"""

from collections import Counter
from collections.abc import Collection, Sequence

import polars as pl
from sqlalchemy.orm import Session

from whytree.engine.model.columns import Column, spell
from whytree.operations.datasets.storing import iter_rows
from whytree.problems import Invalid, Notice, notice
from whytree.store.datasets import Dataset
from whytree.tables.names import match_names
from whytree.tables.notation import NO_NOTATION, Notation
from whytree.tables.parsing import column_of
from whytree.tables.spelling import NOT_AVAILABLE, plain_spelling
from whytree.tables.table import Profile, blanked_cells

# Warnings of the upload that bear on the values that are scored.
_ABOUT_VALUES = {
    "ambiguous_number",
    "dashes",
    "footnote_marks",
    "infinite_values",
    "mixed_currencies",
    "percentages",
    "unreadable_cells",
}


def profiles_as(dataset: Dataset, names: Sequence[str]) -> dict[str, Profile]:
    """The dataset's profiles under those of the model's `names` that it has a column for."""
    profiles: dict[str, Profile] = {column["name"]: column for column in dataset.columns}
    return {name: profiles[stored] for name, stored in match_names(names, profiles).items()}


def load_as(
    session: Session,
    dataset: Dataset,
    names: Sequence[str],
    wanted: Collection[str],
    columns: Sequence[Column] = (),
    notation: Notation = NO_NOTATION,
) -> pl.DataFrame:
    """The `wanted` columns under the model's names, read by its `columns` and `notation`.

    All its `names` take part in the matching.
    """
    stored = {name: each["name"] for name, each in profiles_as(dataset, names).items() if name in wanted}
    chunks = iter_rows(session, dataset, list(stored.values()))
    read = [column for column in columns if column.name in stored]
    frame = pl.concat((rows.read_by(read, notation) for rows in chunks), rechunk=False)
    return pl.DataFrame({name: column_of(frame, own) for name, own in stored.items()})


def check_typing(dataset: Dataset, columns: Sequence[Column]) -> list[Notice]:
    """Refuses a dataset whose typing lost categories, and repeats its warnings about these columns."""
    profiles = profiles_as(dataset, [column.name for column in columns])
    blanked = blanked_cells(dataset.read_as)
    for column in columns:
        profile = profiles.get(column.name)
        if profile is None or column.is_ordered or profile["type"] in ("categorical", column.type):
            continue
        name = profile["name"]
        spellings = Counter(filter(None, (plain_spelling(spell(label)) for label in column.categories)))
        has_marker = any(spell(label).lower() in NOT_AVAILABLE for label in column.categories)
        if name in blanked or (has_marker and profile["missing"]):
            loss = "some of its missing cells may have been categories"
        elif max(spellings.values(), default=0) > 1:
            loss = "categories such as 1.1 and 1.10 can no longer be told apart"
        else:
            continue
        detail = (
            f"The model takes '{name}' as categories, but dataset '{dataset.name or dataset.id}' stored it "
            f"as {profile['type']}, and {loss}. Upload it again with `type={name}:categorical`."
        )
        raise Invalid("typed_differently", detail)
    stored = {profile["name"] for profile in profiles.values()}
    return [
        notice(each["code"], f"In dataset '{dataset.name or dataset.id}': {each['message']}", each["column"])
        for each in dataset.warnings
        if each["code"] in _ABOUT_VALUES and each.get("column") in stored
    ]
