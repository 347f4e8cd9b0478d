"""SQLite, PostgreSQL and DuckDB."""

from collections.abc import Mapping
from fractions import Fraction

from whytree.engine.export.dialects.dialect import Dialect, quoted, with_exponent
from whytree.engine.model.columns import DAY, HOUR

_EXACT_DIGITS = 15  # a float holds every whole number this long
_LARGEST_SHIFT = 62  # SQLite's integers hold this power of two
_MOST_ARGUMENTS = 100  # of one of SQLite's functions
_LONGEST_FOLDING = 3  # characters that one may fold to
_LONGEST_POSTGRESQL_NAME = 63  # bytes


def _stop(kind: str, cell: str) -> str:
    """SQLite's queries cannot raise an error, but a faulty JSON path is one, and is quoted in its message."""
    return f"json_extract('0', 'not a {kind}: ' || {cell})"


class SQLite(Dialect):
    title = "SQLite"
    staging = "repeated"
    text_type, greatest = "TEXT", "max"
    booleans = ("0", "1")

    def identity(self, name: str) -> bytes:
        return name.encode().lower()

    def number(self, number: float) -> str:
        """SQLite can misread a decimal by one bit, but it reads whole numbers and divides them correctly."""
        whole, _, decimals = (written := repr(number := float(number))).partition(".")
        if "e" not in written and len(whole + decimals) <= _EXACT_DIGITS:
            is_exact = Fraction(written) == number
            return written if is_exact else f"({int(whole + decimals)} / {10 ** len(decimals)}.0)"
        numerator, denominator = number.as_integer_ratio()
        spare = max(numerator.bit_length() - 53, 0)
        operator, shift = ("*", spare) if spare else ("/", denominator.bit_length() - 1)
        shifts = [min(left, _LARGEST_SHIFT) for left in range(shift, 0, -_LARGEST_SHIFT)]
        return f"({numerator >> spare} * 1.0{''.join(f' {operator} {1 << each}' for each in shifts)})"

    def characters(self, text: str) -> str:
        runs = (text[start : start + _MOST_ARGUMENTS] for start in range(0, len(text), _MOST_ARGUMENTS))
        return " || ".join(f"char({','.join(str(ord(each)) for each in run)})" for run in runs)

    def table(self, name: str) -> str:
        return self.name(name)

    def trimmed(self, cell: str, padding: str) -> str:
        return f"(trim(CAST({cell} AS TEXT), {self.characters(padding)}) COLLATE BINARY)"

    def folded(self, text: str, foldings: Mapping[str, str]) -> str:
        """It has no `translate` and nests few calls, so this loops. Its `lower` knows only ASCII."""
        dropped = [old for old, new in foldings.items() if not new]
        old = self.characters("".join(sorted(foldings, key=lambda each: bool(foldings[each]))))
        new = "".join(each.ljust(_LONGEST_FOLDING) for each in foldings.values() if each)
        first = f"(n - {len(dropped)}) * {_LONGEST_FOLDING} + 1"
        replacement = f"rtrim(substr({self.text(new)}, {first}, {_LONGEST_FOLDING}))"
        replacement = f"CASE WHEN n < {len(dropped)} THEN '' ELSE {replacement} END" if new else "''"
        return (
            f"(WITH RECURSIVE folding(n, spelling) AS (SELECT 0, lower({text}) UNION ALL "
            f"SELECT n + 1, replace(spelling, substr({old}, n + 1, 1), {replacement}) FROM folding "
            f"WHERE n < {len(foldings)}) SELECT spelling FROM folding WHERE n = {len(foldings)})"
        )

    def float_of(self, cell: str) -> str:
        # SQLite casts any text to some number. Comparing with a number converts only text that is one.
        is_number = f"typeof({cell}) <> 'text' OR CAST({cell} AS NUMERIC) = {cell}"
        return f"CASE WHEN {is_number} THEN CAST({cell} AS REAL) ELSE {_stop('number', cell)} END"

    def date_of(self, date: str) -> str:
        return f"round((coalesce(julianday({date}), {_stop('date', date)}) - 2440587.5) * {DAY})"

    def time_of(self, time: str) -> str:
        # SQLite's own clock ends at 24:00, so it gets only what follows the hours.
        text = f"ltrim({time}, ' -')"
        colon = f"instr({text}, ':')"
        hours = f"substr({text}, 1, {colon} - 1)"
        is_plain = f"{text} GLOB '[0-9]*:*' AND rtrim({text}) NOT GLOB '*[^0-9:.]*'"
        rest = (
            f"CASE WHEN {is_plain} THEN julianday('00' || substr({text}, {colon})) - julianday('00:00') END"
        )
        size = f"{hours} * {HOUR} + round(coalesce({rest}, {_stop('time', time)}) * {DAY})"
        return f"(({size}) * CASE WHEN ltrim({time}) GLOB '-*' THEN -1 ELSE 1 END)"

    def finite(self, number: str) -> str:
        return f"NULLIF(NULLIF({number}, 9e999), -9e999)"


class PostgreSQL(Dialect):
    title = "PostgreSQL"
    staging = "lateral"
    text_type, float_type = "TEXT", "DOUBLE PRECISION"
    # Without the offset, a value is worked out anew wherever it is named. And the planner may cache a stage
    # by every mention of a column, which fails past 1,664 of them, unless one is of a type that has no hash.
    before_lateral = "\nCROSS JOIN (SELECT json '0' AS wt_no_cache OFFSET 0) AS wt"
    lateral = "CROSS JOIN LATERAL ({}\nWHERE wt_no_cache IS NOT NULL OFFSET 0)"
    stops_at_overflow = True
    before_long = "SET jit = off; -- Compiling this query would take minutes, and gigabytes of memory.\n"

    def identity(self, name: str) -> bytes:
        return name.encode()[:_LONGEST_POSTGRESQL_NAME].decode(errors="ignore").encode()

    def number(self, number: float) -> str:
        return f"{float(number)!r}::float8"

    def characters(self, text: str) -> str:
        return "E'" + "".join(f"\\u{ord(each):04x}" if each <= "\uffff" else each for each in text) + "'"

    def table(self, name: str) -> str:
        return self.name(name)

    def trimmed(self, cell: str, padding: str) -> str:
        return f'trim(CAST({cell} AS TEXT) COLLATE "C", {self.characters(padding)})'

    def date_of(self, date: str) -> str:
        return self.float_of(f"floor(extract(epoch FROM {date}) * 1000)")

    def time_of(self, time: str) -> str:
        return self.float_of(f"trunc(extract(epoch FROM CAST({time} AS interval)) * 1000)")

    def text(self, text: str) -> str:
        # In a plain literal, what a backslash means depends on a setting of the session.
        return "E" + quoted(text, "'").replace("\\", "\\\\") if "\\" in text else quoted(text, "'")


class DuckDB(Dialect):
    title = "DuckDB"

    def identity(self, name: str) -> bytes:
        return name.encode().lower()

    def number(self, number: float) -> str:
        return with_exponent(number)

    def characters(self, text: str) -> str:
        spelt = (self.text(each) if each.isprintable() else f"chr({ord(each)})" for each in text)
        return self.text(text) if text.isprintable() else f"concat({', '.join(spelt)})"

    def trimmed(self, cell: str, padding: str) -> str:
        return f'trim(CAST({cell} AS VARCHAR) COLLATE "binary", {self.characters(padding)})'

    def date_of(self, date: str) -> str:
        return f"floor(epoch_us({date}) / 1000)"

    def time_of(self, time: str) -> str:
        return f"trunc(epoch_us(CAST(trim(CAST({time} AS VARCHAR)) AS INTERVAL)) / 1000)"
