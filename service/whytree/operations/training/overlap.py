"""Which of the rows that a version is scored on it has seen before, in training or in tuning.

Rows that agree need not be the same case: in a table of a few categories, most new rows equal some training
row. The training rows show how often that happens, by the share of them that have a twin (Good, 1953).
Agreement counts as overlap only where there is clearly more of it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod, sqrt

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from whytree.engine.model.arrays import Flags, Positions
from whytree.engine.model.columns import Column
from whytree.operations.datasets.groups import are_copies, value_shares
from whytree.operations.datasets.model_columns import profiles_as
from whytree.operations.datasets.storing import find_dataset, iter_frames, iter_rows
from whytree.operations.training.samples import Labelled, Sampling
from whytree.problems import Notice, notice
from whytree.store.datasets import Dataset
from whytree.tables.binding.frames import bind_frame
from whytree.tables.conventions import ParseContext
from whytree.tables.inference.ids import looks_like_id
from whytree.tables.notation import Notation
from whytree.tables.parsing import column_of, to_text

Hashes = NDArray[np.uint64]
# A dataset's cells, a chunk of rows at a time, in a form in which equal cells of two datasets are equal.
Reader = Callable[[Dataset], Iterator[pl.DataFrame]]

_MOST_ROWS_PROFILED = 2000
_MOST_TWINS_ASSUMED = 3
_STANDARD_ERRORS = 3
_FEWEST_CHANGES = 32
_FEWEST_ROW_NUMBERS = 10


@dataclass(frozen=True)
class Seen:
    """A version's training rows. `columns` are its features and its target."""

    training: Labelled
    columns: Sequence[Column]
    sampling: Sampling
    notation: Notation

    def among(self, session: Session, dataset: Dataset, rows: Positions) -> Flags:
        """Which of these rows of the dataset were trained on."""
        own, trained = find_dataset(session, self.training.dataset), self.training.rows
        names = [column["name"] for column in own.columns if column["name"] != self.sampling.weight]
        ids = id_columns(own) - {self.sampling.target}
        others = [name for name in names if name not in ids]
        found = np.isin(rows, trained) & (own.sha256 == dataset.sha256)
        found |= self._with_same_id(session, dataset, rows, sorted(ids.intersection(names)), others)
        # A column that is no feature may tell coarse rows apart, or may have changed since. Both are tried.
        readers = [_as_stored(session, own, dataset, others), self._as_learnt(session, own, dataset)]
        for read in filter(None, readers):
            if found.all():
                break
            ours, some = _hashes(read, own)
            theirs = ours if own.sha256 == dataset.sha256 else _hashes(read, dataset)[0]
            if (offset := _offset(ours, theirs)) is not None:
                found |= np.isin(rows + offset, trained)
            matches = _are_among(theirs[rows], ours[trained]) & ~found
            chance = self._chance(ours[trained], some)
            if _is_beyond_chance(int(matches.sum()), int((~found).sum()), chance, len(trained)):
                found |= matches
        return found

    def notices(self, session: Session, dataset: Dataset, rows: Positions) -> list[Notice]:
        """A warning if some of these rows, or their groups, were trained on. They are still scored."""
        if n_found := int(self.among(session, dataset, rows).sum()):
            return [_overlap_notice(n_found, len(rows), "also occur in the training data")]
        return self.group_notices(session, dataset, rows)

    def share_notices(self, session: Session, dataset: Dataset, rows: Positions) -> list[Notice]:
        """`notices` for the held-out share. None under counts, where a row's cases are split on purpose."""
        return [] if self.sampling.weight_is_count else self.notices(session, dataset, rows)

    def group_notices(self, session: Session, dataset: Dataset, rows: Positions) -> list[Notice]:
        own, group = find_dataset(session, self.training.dataset), self.sampling.group
        if group is None or (read := _as_stored(session, own, dataset, [group])) is None:
            return []
        ours, theirs = (pl.concat(read(each)).to_series() for each in (own, dataset))
        n_shared = int(theirs.gather(rows).is_in(ours.gather(self.training.rows).implode()).sum())
        finding = f"have a '{group}' that the training data has too"
        return [_overlap_notice(n_shared, len(rows), finding)] if n_shared else []

    def _with_same_id(
        self, session: Session, dataset: Dataset, rows: Positions, ids: Sequence[str], others: Sequence[str]
    ) -> Flags:
        """The rows that equal a training row, ids included, unless each table has numbered its own rows."""
        own, trained = find_dataset(session, self.training.dataset), self.training.rows
        read_ids, read_others = (_as_stored(session, own, dataset, each) for each in (ids, others))
        if read_ids is None or read_others is None:
            return np.zeros(len(rows), dtype=bool)
        (our_ids, ours), (their_ids, theirs) = (
            [_hashes(read, each)[0][places] for read in (read_ids, read_others)]
            for each, places in ((own, trained), (dataset, rows))
        )
        matches = _are_among(their_ids ^ theirs, our_ids ^ ours)
        # Rows with one id agree nearly always if it names a case, and else as often as any two rows do.
        chance = np.square(value_shares(ours)).sum()
        are_same = matches.sum() > _are_among(their_ids, our_ids).sum() * (1 + chance) / 2
        return matches if are_same else np.zeros(len(rows), dtype=bool)

    def _as_learnt(self, session: Session, first: Dataset, second: Dataset) -> Reader | None:
        """As the model reads them, so that another marker or spelling does not hide a row."""
        ids = id_columns(first) - {self.sampling.target}
        names = [column.name for column in self.columns]
        profiles = {each.id: profiles_as(each, names) for each in (first, second)}
        shared = [
            column
            for column in self.columns
            if column.name not in ids
            and all(column.name in each for each in profiles.values())
            and profiles[second.id][column.name]["distinct"]
            and all(
                each[column.name]["type"] == column.type for each in profiles.values() if column.is_ordered
            )
        ]

        def read(dataset: Dataset) -> Iterator[pl.DataFrame]:
            stored = [profiles[dataset.id][column.name]["name"] for column in shared]
            for rows in iter_rows(session, dataset, stored):
                # Percentages without their sign match nothing, and need no refusal here.
                frame = rows.read_by(shared, replace(self.notation, percentages=()))
                yield pl.DataFrame(list(bind_frame(frame, shared, ParseContext(self.notation)).values))

        return read if shared else None

    def _chance(self, trained: Hashes, some: pl.DataFrame) -> float:
        """How likely a new case is to agree with some training row. `some` has a sample of the cells."""
        n_rows, counts = len(trained), np.unique(trained, return_counts=True)[1]
        shares = [value_shares(cells.hash().to_numpy()) for cells in some.get_columns()]
        if not self.sampling.weight_is_count and are_copies(n_rows, n_rows - len(counts), shares):
            return 0.0
        # A small table may have no twins by luck, so a few are added if independent columns would give them.
        n_assumed = min(n_rows**2 * prod(np.square(each).sum() for each in shares), _MOST_TWINS_ASSUMED)
        return float(min((counts[counts > 1].sum() + n_assumed) / n_rows, 1))


def id_columns(dataset: Dataset) -> set[str]:
    """Those that name or number the rows, even where a version has them among its features."""
    return {
        column["name"]
        for column in dataset.columns
        if looks_like_id(column, dataset.n_rows)
        or (
            column["whole"]
            and _FEWEST_ROW_NUMBERS <= column["distinct"] == dataset.n_rows
            and float(column["max"] or 0) - float(column["min"] or 0) < 2 * dataset.n_rows
        )
    }


def was_tuned_on(session: Session, tuned_on: Sequence[str], dataset: Dataset) -> bool:
    """Whether the dataset has one of these hashes, or the rows of a stored one that has, in any order."""
    if dataset.sha256 in tuned_on:
        return True
    alike = select(Dataset).where(Dataset.sha256.in_(tuned_on), Dataset.n_rows == dataset.n_rows)
    for other in {each.sha256: each for each in session.scalars(alike)}.values():
        read = _as_stored(session, other, dataset, [column["name"] for column in other.columns])
        if read and np.array_equal(np.sort(_hashes(read, other)[0]), np.sort(_hashes(read, dataset)[0])):
            return True
    return False


def _overlap_notice(n_found: int, n_rows: int, finding: str) -> Notice:
    message = f"{n_found:,} of the {n_rows:,} rows scored {finding}, so the figures may flatter the model."
    return notice("overlap", message)


def _as_stored(session: Session, first: Dataset, second: Dataset, names: Sequence[str]) -> Reader | None:
    """Those of the columns that both have. One that they type differently is read as text."""
    profiles = {each.id: profiles_as(each, names) for each in (first, second)}
    ours, theirs = profiles[first.id], profiles[second.id]
    as_text = {name: ours[name]["type"] != theirs[name]["type"] for name in ours if name in theirs}

    def read(dataset: Dataset) -> Iterator[pl.DataFrame]:
        stored = {profiles[dataset.id][name]["name"]: is_text for name, is_text in as_text.items()}
        for frame in iter_frames(session, dataset, list(stored)):
            cells = (to_text(column_of(frame, name)) if stored[name] else frame[name] for name in stored)
            yield pl.DataFrame([column.alias(str(place)) for place, column in enumerate(cells)])

    return read if as_text else None


def _hashes(read: Reader, dataset: Dataset) -> tuple[Hashes, pl.DataFrame]:
    """A 64-bit hash of each row, and the cells of some rows from all over the dataset."""
    step = max(dataset.n_rows // _MOST_ROWS_PROFILED, 1)
    chunks = [
        (frame.hash_rows().to_numpy(), frame[np.arange(0, frame.height, step)]) for frame in read(dataset)
    ]
    return np.concatenate([hashes for hashes, _ in chunks]), pl.concat(some for _, some in chunks)


def _are_among(hashes: Hashes, others: Hashes) -> Flags:
    """`np.isin` takes ten times as long."""
    return pl.Series(hashes).is_in(pl.Series(others).implode()).to_numpy()


def _offset(ours: Hashes, theirs: Hashes) -> int | None:
    """Where their first row stands among ours, if one table holds the whole of the other in its order.

    That shows a copy even where each row alone may agree by chance. Sorted or cyclic rows show nothing.
    """
    short, long = sorted((ours, theirs), key=len)
    if np.count_nonzero(short[1:] != short[:-1]) < max(_FEWEST_CHANGES, 2 * pl.Series(short).n_unique()):
        return None
    needle, haystack = short.tobytes(), long.tobytes()
    if (start := haystack.find(needle)) < 0 or haystack.find(needle, start + 1) >= 0:
        return None
    return start // short.itemsize * (1 if long is ours else -1)


def _is_beyond_chance(n_matches: int, n_rows: int, chance: float, n_trained: int) -> bool:
    # `chance` is itself an estimate from the training rows, whose twins come in pairs.
    variance = n_rows * chance * (1 - chance) * (1 + 2 * n_rows / n_trained)
    return n_matches > n_rows * chance + _STANDARD_ERRORS * sqrt(variance)
