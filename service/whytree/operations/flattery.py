"""Warnings for figures that look better than new rows will bear out."""

from collections.abc import Sequence

import polars as pl
from sqlalchemy import select
from sqlalchemy.orm import Session

from whytree.operations.datasets import find_dataset, iter_frames
from whytree.operations.samples import Labelled, Sampling
from whytree.operations.scored_frames import profiles_as
from whytree.problems import Notice, notice
from whytree.store.datasets import Dataset
from whytree.tables.parsing import column_of, to_text

NO_HELD_OUT_SCORE = notice(
    "no_held_out_score",
    "These figures come from the training rows, and flatter the model. Hold some rows out with "
    "'validation', 'validation_fraction' or 'folds'.",
)
TUNED_ON_THIS_DATA = notice(
    "tuned_on_this_data",
    "The model was pruned or stopped early against these rows, so their figures flatter it. For a fair "
    "figure, POST /evaluate with other rows.",
)


def overlap_notices(
    session: Session, training: Labelled, scored: Labelled, sampling: Sampling
) -> list[Notice]:
    """Rows are the same if they agree in every column that both datasets have, the weight aside."""
    first, second = find_dataset(session, training.dataset), find_dataset(session, scored.dataset)
    names = [column["name"] for column in first.columns if column["name"] != sampling.weight]
    checks = {"also occur in the training data": names}
    if sampling.group is not None and profiles_as(second, [sampling.group]):
        checks[f"have a '{sampling.group}' that the training data has too"] = [sampling.group]
    for finding, compared in checks.items():
        ours, theirs = _row_hashes(session, first, second, compared)
        if n_shared := int(theirs.gather(scored.rows).is_in(ours.gather(training.rows).implode()).sum()):
            message = (
                f"{n_shared:,} of the {len(scored.rows):,} rows scored {finding}, so the figures may flatter "
                "the model."
            )
            return [notice("overlap", message)]
    return []


def was_tuned_on(session: Session, tuned_on: Sequence[str], dataset: Dataset) -> bool:
    """Whether the dataset has one of these hashes, or the rows of a stored one that has, in any order."""
    if dataset.sha256 in tuned_on:
        return True
    alike = select(Dataset).where(Dataset.sha256.in_(tuned_on), Dataset.n_rows == dataset.n_rows)
    for other in {each.sha256: each for each in session.scalars(alike)}.values():
        ours, theirs = _row_hashes(session, other, dataset, [column["name"] for column in other.columns])
        if ours.sort().equals(theirs.sort()):
            return True
    return False


def _row_hashes(
    session: Session, first: Dataset, second: Dataset, compared: Sequence[str]
) -> tuple[pl.Series, pl.Series]:
    """A 64-bit hash of each row, of the columns that both have. One typed differently is compared as text."""
    types = {name: column["type"] for name, column in profiles_as(first, compared).items()}
    theirs = profiles_as(second, list(types))
    shared = [name for name in types if name in theirs]
    as_text = [theirs[name]["type"] != types[name] for name in shared]

    def of_chunk(frame: pl.DataFrame, names: list[str]) -> pl.Series:
        cells = (
            to_text(column_of(frame, name)) if text else frame[name]
            for name, text in zip(names, as_text, strict=True)
        )
        return pl.DataFrame({str(place): column for place, column in enumerate(cells)}).hash_rows()

    def of_dataset(dataset: Dataset, names: list[str]) -> pl.Series:
        return pl.concat(of_chunk(frame, names) for frame in iter_frames(session, dataset, names))

    ours = of_dataset(first, shared)
    return ours, ours if first.id == second.id else of_dataset(
        second, [theirs[name]["name"] for name in shared]
    )
