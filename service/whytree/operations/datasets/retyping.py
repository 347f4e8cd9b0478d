"""A new dataset with other types for some columns, read from the cells as they were sent."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl
from sqlalchemy.orm import Session

from whytree.operations.core.context import Service
from whytree.operations.core.idempotency import Idempotency
from whytree.operations.datasets import storing
from whytree.store.datasets import Dataset
from whytree.tables.chunks import originals_from_chunk, to_chunks
from whytree.tables.inference.profiles import content_hash
from whytree.tables.inference.table_typing import type_cells
from whytree.tables.notation import Notation
from whytree.tables.originals import keys_of_originals
from whytree.tables.parsing import column_of, tidy_cells, to_text
from whytree.tables.table import Cells, ReadOptions, Table
from whytree.workload import US, expect


def retype_dataset(
    service: Service, ref: str, options: ReadOptions, name: str | None, idempotency: Idempotency | None = None
) -> tuple[Dataset, bool]:
    """As `add_dataset`. The options apply to the columns in their `types`, and no other column changes."""
    with service.database.read() as session:
        dataset = storing.find_dataset(session, ref)
        for column in options.types:
            storing.find_column(dataset, column, field="types")
        expect(storing.n_cells(dataset) * 0.2 * US + dataset.n_rows * len(options.types) * 2 * US)
        frame, originals = storing.load_frame(session, dataset), storing.load_originals(session, dataset)
        retyped = _read_again(session, dataset, options)
    columns, sent = frame.to_dict() | retyped.frame.to_dict(), originals.to_dict()
    places = {column: place for place, column in enumerate(columns)}
    for place, column in enumerate(retyped.frame.columns):
        for own, key in zip(keys_of_originals(place), keys_of_originals(places[column]), strict=True):
            sent.pop(key, None)
            new = pl.concat(originals_from_chunk(each.content, [own]) for each in retyped.chunks)
            sent |= {key: new[own]} if new.width else {}
    frame, originals = pl.DataFrame(columns), pl.DataFrame(sent)
    profiles = {column["name"]: column for column in [*dataset.columns, *retyped.columns]}
    kept = [each for each in dataset.warnings if each.get("column") not in options.types]
    read_as = _read_as(dataset, retyped, originals)
    table = Table(
        frame,
        content_hash(frame),
        to_chunks(frame, originals),
        [*profiles.values()],
        read_as,
        kept + retyped.warnings,
    )
    return storing.add_dataset(service, table, name, idempotency)


def _read_again(session: Session, dataset: Dataset, options: ReadOptions) -> Table:
    chunks = (rows.sent() for rows in storing.iter_rows(session, dataset, list(options.types)))
    sent = pl.concat(
        pl.DataFrame({name: to_text(column_of(each, name)) for name in each.columns}) for each in chunks
    )
    tidied = pl.DataFrame({name: tidy_cells(column_of(sent, name)) for name in sent.columns})
    dialect = {key: dataset.read_as[key] for key in {"delimiter"} & dataset.read_as.keys()}
    options = replace(options, last_year=options.last_year or dataset.read_as.get("last_year"))
    return type_cells(Cells(tidied, dialect, [], sent=sent), options, storing.notation_of(dataset))


def _read_as(dataset: Dataset, retyped: Table, originals: pl.DataFrame) -> dict[str, Any]:
    old, new, names = dataset.read_as, retyped.read_as, retyped.frame.columns

    def merged(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in ours.items() if name not in names} | dict(theirs)

    before, after = storing.notation_of(dataset), Notation.of(new)
    notation = replace(
        before,
        decimal=after.decimal or before.decimal,
        date_order=after.date_order or before.date_order,
        percentages=[*(name for name in before.percentages if name not in names), *after.percentages],
        last_years=merged(before.last_years, after.last_years),
    )
    lapsed = {"percentages", "last_years", "originals_sha256", *["weight"] * (old.get("weight") in names)}
    return {
        **{key: value for key, value in old.items() if key not in lapsed},
        **notation.read_as(),
        **{key: merged(old[key], new[key]) for key in ("types", "columns")},
        **({"originals_sha256": content_hash(originals)} if originals.width else {}),
    }
