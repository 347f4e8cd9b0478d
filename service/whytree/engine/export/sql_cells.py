"""A table's cell as SQL: a float for an ordered column, a category's own text, or NULL if missing."""

from collections.abc import Iterable

from whytree.engine.export.dialects.dialect import Dialect
from whytree.engine.export.readings import WHITE_SPACE, Reading
from whytree.engine.model.columns import Column, show_number, spell


def read_cell(dialect: Dialect, column: Column, reading: Reading) -> str:
    name, text = _name_and_text(dialect, column, reading)
    whens = [(f"{name} IS NULL", "NULL")]
    if column.is_ordered:
        whens = _gaps(dialect, column, reading)
        value = {"numeric": dialect.float_of, "date": dialect.date_of, "time": dialect.time_of}[column.type](
            name
        )
        if reading.marker_numbers:
            whens.append((f"{value} IN ({', '.join(map(dialect.number, reading.marker_numbers))})", "NULL"))
        return _case("", whens, value)

    def category(code: int | None) -> str:
        return "NULL" if code is None else dialect.text(spell(column.categories[code]))

    if own := [spell(column.categories[code]) for code in reading.codes]:
        whens.append((_among(dialect, text, own), text))
    exact = set(own)
    whens += [
        (_among(dialect, text, [each]), category(code))
        for each, code in reading.strict.items()
        if each not in exact
    ]
    loose = [(dialect.text(spelling), category(code)) for spelling, code in reading.loose.items()]
    if not loose:
        return _case("", whens, no_text(dialect))
    folded = dialect.folded(text, dict.fromkeys(WHITE_SPACE, "") | reading.foldings())
    return _case("", whens, _case(folded, loose, "NULL"))


def no_text(dialect: Dialect) -> str:
    return f"CAST(NULL AS {dialect.text_type})"


def read_or_other(dialect: Dialect, column: Column, known: Reading, gaps: Reading) -> str:
    """As `read_cell`, but a value that is neither `known` nor among the `gaps` is the last category."""
    other = _case("", _gaps(dialect, column, gaps), dialect.text(spell(column.categories[-1])))
    return f"COALESCE({read_cell(dialect, column, known)}, {other})"


def _name_and_text(dialect: Dialect, column: Column, reading: Reading) -> tuple[str, str]:
    # Without the table before it, SQLite takes the quoted name of an absent column for text.
    name = f"t.{dialect.name(column.name)}"
    return name, dialect.trimmed(name, reading.padding)


def _among(dialect: Dialect, value: str, texts: Iterable[str]) -> str:
    return f"{value} IN ({', '.join(map(dialect.text, texts))})"


def _gaps(dialect: Dialect, column: Column, reading: Reading) -> list[tuple[str, str]]:
    name, text = _name_and_text(dialect, column, reading)
    # A marker that is a number is found by its value: as text, SQL Server gives a float only six digits.
    numbers = {spell(show_number(each)) for each in reading.marker_numbers}
    tests = [
        f"{name} IS NULL",
        _among(dialect, text, (each for each in reading.markers if each not in numbers)),
    ]
    tests += [_among(dialect, f"lower({text})", reading.marker_words)] if reading.marker_words else []
    return [(test, "NULL") for test in tests]


def _case(subject: str, whens: list[tuple[str, str]], otherwise: str) -> str:
    parts = ["CASE", subject, *(f"WHEN {when} THEN {then}" for when, then in whens), f"ELSE {otherwise} END"]
    return " ".join(filter(None, parts))
