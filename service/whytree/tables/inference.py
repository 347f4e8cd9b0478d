"""The one typing step: text cells of any format become typed columns, with a warning wherever in doubt."""

from collections.abc import Iterator, Mapping

import polars as pl

from whytree.engine.model.columns import ColumnType
from whytree.problems import Invalid, Notice, listing, notice, suggestion
from whytree.tables import spelling
from whytree.tables.chunks import to_chunks
from whytree.tables.parsing import column_of, convert, parse
from whytree.tables.profiles import content_hash, profile
from whytree.tables.table import Cells, Table

_GUESSES: tuple[ColumnType, ...] = ("numeric", "boolean", "date")
_N_TRIAL_CELLS = 200
_DRESSED_NUMBER = r"^[-+(\p{Sc}\s]*[0-9][0-9.,'\s]*(?:[%)\p{Sc}\s]*| [\p{L}/]{1,4})$"
_OTHER_DATE = r"^[0-9]{1,4}[-/. ](?:[0-9]{1,2}|[A-Za-z]{3,9})[-/. ][0-9]{1,4}(?:$|[T ])"


def type_cells(cells: Cells, types: Mapping[str, ColumnType]) -> Table:
    """`types` holds for the columns that it names; the others get the type that fits every cell."""
    names = cells.frame.columns
    for name in types:
        if name not in names:
            detail = f"There is no column '{name}' to give a type. {suggestion(name, names)}"
            raise Invalid("unknown_column", detail, field="type")
    warnings = list(cells.warnings)
    columns = {}
    for name in names:
        text = column_of(cells.frame, name)
        columns[name] = convert(text, types[name], name=name) if name in types else _infer(text)
        if name not in types and columns[name].dtype == pl.String:
            warnings.extend(_doubts(text.drop_nulls(), name))
    frame = pl.DataFrame(columns)
    profiles = [profile(frame, name) for name in names]
    for column in profiles:
        if column["looks_like_id"]:
            message = (
                f"Nearly every value of '{column['name']}' is different, so it looks like an id. "
                "Training leaves it out unless `features` names it."
            )
            warnings.append(notice("id_column", message, column["name"]))
    read_as = {**cells.read_as, "types": dict(types)}
    return Table(frame, content_hash(frame), to_chunks(frame), profiles, read_as, warnings)


def _infer(cells: pl.Series) -> pl.Series:
    for kind in _GUESSES:
        # The first few cells rule most guesses out cheaply.
        if len(parse(cells.head(_N_TRIAL_CELLS), kind)[1]):
            continue
        values, unread = parse(cells, kind)
        if len(unread) == 0 and values.count() and not (kind == "numeric" and _has_codes(cells, values)):
            return values
    return cells


def _has_codes(cells: pl.Series, numbers: pl.Series) -> bool:
    """Whether reading these as numbers would lose leading zeros or digits."""
    large = cells.filter(numbers.abs() >= spelling.FIRST_INEXACT_INTEGER)
    return cells.str.contains(spelling.LEADING_ZERO).any() or large.str.contains(spelling.INTEGER).any()


def _doubts(known: pl.Series, name: str) -> Iterator[Notice]:
    """Signs that a column left as text was meant as something else."""
    if known.is_empty():
        yield notice("empty_column", f"'{name}' has no values.", name)
        return
    distinct = known.unique(maintain_order=True)
    numbers, others = parse(distinct, "numeric")
    is_date = distinct.str.contains(_OTHER_DATE)
    if len(others) == 0 and numbers.count():
        message = (
            f"'{name}' was read as text, because it holds codes with leading zeros or very many digits. "
            f"If they are quantities, send `type={name}:numeric`."
        )
        yield notice("codes_as_text", message, name)
    elif is_date.sum() * 2 >= len(distinct):
        examples = listing(distinct.gather(parse(distinct, "date")[1]).head(3).to_list())
        message = f"'{name}' looks like dates but was read as text, because of {examples}. Write 2024-12-31."
        yield notice("dates_as_text", message, name)
    elif known.str.contains(_DRESSED_NUMBER).sum() * 2 > len(known) or numbers.count() > len(others):
        message = (
            f"'{name}' looks like numbers but was read as text, because of "
            f"{listing(distinct.gather(others).head(3).to_list())}. "
            "Write numbers as 1234.5, and name any marker for a missing value in `missing`."
        )
        yield notice("numbers_as_text", message, name)
    folded = distinct.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
    if len(shared := folded.filter(folded.is_duplicated())):
        message = (
            f"In '{name}', {listing(distinct.filter(folded == shared[0]).to_list())} were kept as different "
            "categories. If they are one, spell them alike."
        )
        yield notice("similar_categories", message, name)
    markers = distinct.filter(distinct.str.to_lowercase().is_in([*spelling.NOT_AVAILABLE, "none"])).to_list()
    if markers:
        message = (
            f"In '{name}', {listing(markers)} was kept as a category. "
            f"If it marks a missing value, send `missing={markers[0]}`."
        )
        yield notice("possible_missing_marker", message, name)
