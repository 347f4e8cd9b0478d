"""One dataset from the rows of several. Each was read by its own conventions, and keeps those values."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import polars as pl

from whytree.operations.core.context import Service
from whytree.operations.core.idempotency import Idempotency
from whytree.operations.datasets import storing
from whytree.problems import Invalid, Notice, listing, without_choices
from whytree.store.datasets import Dataset
from whytree.tables.binding.encoding import as_floats
from whytree.tables.chunks import to_chunks
from whytree.tables.conventions import unanimous
from whytree.tables.inference.categories import merged_spellings
from whytree.tables.inference.ids import mark_ids
from whytree.tables.inference.profiles import content_hash, profiles_of
from whytree.tables.inference.read_warnings import merged_categories
from whytree.tables.limits import Limits
from whytree.tables.names import match_names
from whytree.tables.notation import Notation
from whytree.tables.originals import keys_of_originals
from whytree.tables.parsing import column_of, to_text, type_of, without_markers
from whytree.tables.ranges import lack_percent_sign
from whytree.tables.table import Table


class _Piece(NamedTuple):
    """One dataset's share of a column. `originals` are in the order of `keys_of_originals`."""

    title: str
    cells: pl.Series
    originals: list[pl.Series | None]
    decisions: dict[str, Any]
    notation: Notation
    is_percentage: bool


def append_datasets(
    service: Service,
    datasets: Sequence[str],
    name: str | None = None,
    *,
    shared_only: bool = False,
    idempotency: Idempotency | None = None,
) -> tuple[Dataset, bool]:
    """As `add_dataset`. The columns have the names and the order of the first."""
    limits = Limits.of(service.settings)
    with service.database.read() as session:
        parts = [storing.find_dataset(session, ref) for ref in datasets]
        names, stored_as = _columns(parts, shared_only=shared_only)
        limits.check_rows(sum(part.n_rows for part in parts))
        limits.check_unpacked(n_cells=sum(map(storing.n_cells, parts)))
        limits.check_columns(len(names))
        loaded = [
            (storing.load_frame(session, part), storing.load_originals(session, part)) for part in parts
        ]
    by_part = [
        _pieces(part, own, *frames) for part, own, frames in zip(parts, stored_as, loaded, strict=True)
    ]
    columns, sent, decisions, warnings = {}, dict[str, pl.Series](), {}, list[Notice]()
    for position, column in enumerate(names):
        pieces = _of_one_type(column, [each[column] for each in by_part])
        _check_alike(column, pieces)
        columns[column], decisions[column] = pl.concat([each.cells for each in pieces]), _decisions(pieces)
        originals = _originals(pieces)
        is_stated = any(
            own[column] in part.read_as["types"] for part, own in zip(parts, stored_as, strict=True)
        )
        if (
            type_of(cells := columns[column]) == "categorical"
            and not is_stated
            and (merged := merged_spellings(cells))
        ):
            columns[column], decisions[column]["merged"] = cells.replace(merged), len(merged)
            respelt = cells.set(~cells.is_in(list(merged)).fill_null(False), None)
            originals[0] = respelt if originals[0] is None else originals[0].fill_null(respelt)
            warnings.append(without_choices(merged_categories(merged, column)))
        sent |= {
            key: each
            for key, each in zip(keys_of_originals(position), originals, strict=True)
            if each is not None
        }
    frame, kept = pl.DataFrame(columns), pl.DataFrame(sent)
    profiles = profiles_of(frame)
    said = [
        without_choices(each) for part in parts for each in part.warnings if each.get("column") in columns
    ]
    warnings = list(
        {
            (each["code"], each["column"]): each for each in [*said, *mark_ids(frame, profiles), *warnings]
        }.values()
    )
    read_as = _read_as(parts, stored_as) | {
        "columns": {column: each for column, each in decisions.items() if each}
    }
    read_as |= {"originals_sha256": content_hash(kept)} if kept.width else {}
    table = Table(frame, content_hash(frame), to_chunks(frame, kept), profiles, read_as, warnings)
    return storing.add_dataset(service, table, name, idempotency)


def _title(dataset: Dataset) -> str:
    return dataset.name or dataset.id


def _differ(detail: str) -> Invalid:
    return Invalid("columns_differ", detail, field="datasets")


def _columns(parts: list[Dataset], *, shared_only: bool) -> tuple[list[str], list[dict[str, str]]]:
    """The names of the whole, and what each part calls those."""
    names = _names(parts[0])
    found = [match_names(names, _names(part)) for part in parts]
    for part, stored_as in () if shared_only else zip(parts, found, strict=True):
        _check_same_columns(parts[0], part, stored_as)
    if not (shared := [name for name in names if all(name in each for each in found)]):
        raise _differ("The datasets have no column in common.")
    return shared, [{name: each[name] for name in shared} for each in found]


def _names(dataset: Dataset) -> list[str]:
    return [column["name"] for column in dataset.columns]


def _check_same_columns(first: Dataset, part: Dataset, stored_as: dict[str, str]) -> None:
    taken = set(stored_as.values())
    odd = {
        "lacks": [name for name in _names(first) if name not in stored_as],
        "also has": [name for name in _names(part) if name not in taken],
    }
    if faults := [f"{verb} {listing(each, most=20)}" for verb, each in odd.items() if each]:
        raise _differ(
            f"Beside '{_title(first)}', dataset '{_title(part)}' {' and '.join(faults)}. The "
            "columns must agree. To keep those that all have, set 'shared_only'."
        )


def _pieces(
    part: Dataset, stored_as: dict[str, str], frame: pl.DataFrame, originals: pl.DataFrame
) -> dict[str, _Piece]:
    positions, notation, kept = (
        {name: at for at, name in enumerate(frame.columns)},
        storing.notation_of(part),
        originals.to_dict(),
    )
    return {
        name: _Piece(
            _title(part),
            column_of(frame, own),
            [kept.get(key) for key in keys_of_originals(positions[own])],
            part.read_as["columns"].get(own, {}),
            notation.of_column(own),
            own in notation.percentages,
        )
        for name, own in stored_as.items()
    }


def _of_one_type(name: str, pieces: list[_Piece]) -> list[_Piece]:
    """A piece with no value at all takes the type of the others."""
    first, *others = [each for each in pieces if each.cells.count()] or pieces[:1]
    for other in others:
        if (theirs := type_of(other.cells)) != (ours := type_of(first.cells)):
            raise _differ(
                f"'{name}' is {ours} in '{first.title}' and {theirs} in '{other.title}'. Retype it in "
                "one of them."
            )
    return [
        each if each.cells.count() else each._replace(cells=first.cells.clear(len(each.cells)))
        for each in pieces
    ]


def _check_alike(name: str, pieces: list[_Piece]) -> None:
    """A version that is trained on the whole will read later rows by the markers and signs of every part."""
    notation = reduce(Notation.with_markers_of, (each.notation for each in pieces))
    signed = [each for each in pieces if each.is_percentage and each.cells.count()]
    for piece in pieces:
        cells = piece.cells
        left = without_markers(cells, notation.missing, notation.missing_numbers())
        if left.count() < cells.count():
            marker = to_text(cells.filter(left.is_null() & cells.is_not_null()).head(1))[0]
            raise _differ(
                f"In '{name}', '{marker}' is a value in '{piece.title}' and means missing in another of the "
                f"datasets. Upload that one again with `missing={name}:{marker}`."
            )
        if signed and not piece.is_percentage and cells.count():
            shares = as_floats(signed[0].cells.drop_nulls())
            if lack_percent_sign(as_floats(cells.drop_nulls()), shares.min(), shares.max()).any():
                raise _differ(
                    f"'{name}' is in percent in '{signed[0].title}', and '{piece.title}' has numbers "
                    "that only make sense with that sign. Add it, and upload that one again."
                )


def _have_one_convention(pieces: list[_Piece]) -> bool:
    return all(
        len({each.decisions.get(key) for each in pieces} - {None}) < 2 for key in ("decimal", "date_order")
    )


def _decisions(pieces: list[_Piece]) -> dict[str, Any]:
    decisions = (
        {key: value for each in pieces for key, value in each.decisions.items()}
        if _have_one_convention(pieces)
        else {}
    )
    if n_blanked := sum(each.decisions.get("blanked", 0) for each in pieces):
        decisions["blanked"] = n_blanked
    if markers := sorted(
        {marker for each in pieces for marker in each.decisions.get("inferred_missing", ())}
    ):
        decisions["inferred_missing"] = markers
    return decisions


def _originals(pieces: list[_Piece]) -> list[pl.Series | None]:
    """Texts of two conventions could not be read again, so then only those of the blanked cells stay."""

    def joined(place: int, filler: bool | None, dtype: type[pl.DataType]) -> pl.Series | None:
        if all(each.originals[place] is None for each in pieces):
            return None
        own = ((each.originals[place], len(each.cells)) for each in pieces)
        return pl.concat(
            [pl.repeat(filler, n, dtype=dtype, eager=True) if cells is None else cells for cells, n in own]
        )

    texts, flags = joined(0, None, pl.String), joined(1, False, pl.Boolean)
    if texts is not None and not _have_one_convention(pieces):
        texts = None if flags is None else texts.set(~flags, None)
    return [texts, flags]


def _read_as(parts: list[Dataset], stored_as: list[dict[str, str]]) -> dict[str, Any]:
    names = [{own: name for name, own in each.items()} for each in stored_as]
    notations = [storing.notation_of(part).renamed(own) for part, own in zip(parts, names, strict=True)]
    notation = replace(
        reduce(Notation.with_markers_of, notations),
        decimal=unanimous(each.decimal for each in notations),
        date_order=unanimous(each.date_order for each in notations),
        percentages=list(dict.fromkeys(name for each in notations for name in each.percentages)),
        last_years=dict(sorted(pair for each in notations for pair in each.last_years.items())),
    )
    types = {
        own[name]: kind
        for part, own in zip(parts, names, strict=True)
        for name, kind in part.read_as["types"].items()
        if name in own
    }
    kept = ("format", "weight") if parts[0].read_as.get("weight") in stored_as[0] else ("format",)
    first: dict[str, Any] = {key: parts[0].read_as[key] for key in kept if key in parts[0].read_as}
    return {**first, **notation.read_as(), "types": types}
