"""A table's cell as SQL: a float for an ordered column, a category's own text, or NULL if missing."""

from collections.abc import Iterable

from whytree.engine.export.readings import WHITE_SPACE, Reading
from whytree.engine.export.sql_dialects import Dialect, quoted
from whytree.engine.model.columns import Column, spell

_LONGEST_FOLDING = 3  # characters that one may fold to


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
    return _case(
        "", whens, _case(_folded(dialect, text, reading), loose, "NULL") if loose else "CAST(NULL AS TEXT)"
    )


def read_or_other(dialect: Dialect, column: Column, known: Reading, gaps: Reading) -> str:
    """As `read_cell`, but a value that is neither `known` nor among the `gaps` is the last category."""
    other = _case("", _gaps(dialect, column, gaps), dialect.text(spell(column.categories[-1])))
    return f"COALESCE({read_cell(dialect, column, known)}, {other})"


def _name_and_text(dialect: Dialect, column: Column, reading: Reading) -> tuple[str, str]:
    # Without the table before it, SQLite takes the quoted name of an absent column for text.
    name, collation = "t." + quoted(column.name, '"'), dialect.exact_collation
    text = f"trim(CAST({name} AS TEXT) COLLATE {collation}, {dialect.characters(reading.padding)})"
    return name, f"({text} COLLATE {collation})"


def _among(dialect: Dialect, value: str, texts: Iterable[str]) -> str:
    return f"{value} IN ({', '.join(map(dialect.text, texts))})"


def _gaps(dialect: Dialect, column: Column, reading: Reading) -> list[tuple[str, str]]:
    name, text = _name_and_text(dialect, column, reading)
    tests = [f"{name} IS NULL", _among(dialect, text, reading.markers)]
    tests += [_among(dialect, f"lower({text})", reading.marker_words)] if reading.marker_words else []
    return [(test, "NULL") for test in tests]


def _folded(dialect: Dialect, text: str, reading: Reading) -> str:
    """`lower` knows only ASCII. The other characters are replaced in a loop, as SQLite nests few calls."""
    foldings = dict.fromkeys(WHITE_SPACE, "") | reading.foldings()
    old = dialect.characters("".join(foldings))
    new = "".join(each.ljust(_LONGEST_FOLDING) for each in foldings.values() if each)
    first = f"(n - {len(WHITE_SPACE)}) * {_LONGEST_FOLDING} + 1"
    replacement = f"rtrim(substr({dialect.text(new)}, {first}, {_LONGEST_FOLDING}))"
    replacement = f"CASE WHEN n < {len(WHITE_SPACE)} THEN '' ELSE {replacement} END" if new else "''"
    return (
        f"(WITH RECURSIVE folding(n, spelling) AS (SELECT 0, lower({text}) UNION ALL "
        f"SELECT n + 1, replace(spelling, substr({old}, n + 1, 1), {replacement}) FROM folding "
        f"WHERE n < {len(foldings)}) SELECT spelling FROM folding WHERE n = {len(foldings)})"
    )


def _case(subject: str, whens: list[tuple[str, str]], otherwise: str) -> str:
    parts = ["CASE", subject, *(f"WHEN {when} THEN {then}" for when, then in whens), f"ELSE {otherwise} END"]
    return " ".join(filter(None, parts))
