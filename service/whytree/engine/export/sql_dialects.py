"""How SQLite and PostgreSQL spell names, values and cells, so that each reads exactly what we mean."""

from abc import ABC, abstractmethod
from fractions import Fraction

from whytree.engine.model.columns import DAY, HOUR
from whytree.problems import Invalid

_EXACT_DIGITS = 15  # a float holds every whole number this long
_LARGEST_SHIFT = 62  # SQLite's integers hold this power of two
_MOST_ARGUMENTS = 100  # of one of SQLite's functions
_LONGEST_POSTGRESQL_NAME = 63  # bytes


def quoted(text: str, mark: str) -> str:
    if "\0" in text:
        detail = f"{text!r} holds a NUL character, which SQL cannot. Remove it, or ask for json."
        raise Invalid("not_exportable", detail, field="format")
    return mark + text.replace(mark, mark * 2) + mark


def _stop(kind: str, cell: str) -> str:
    """SQLite's queries cannot raise an error, but a faulty JSON path is one, and is quoted in its message."""
    return f"json_extract('0', 'not a {kind}: ' || {cell})"


class Dialect(ABC):
    title: str
    exact_collation: str
    booleans: tuple[str, str]
    once = ""  # keeps a subquery from being worked out anew wherever its columns are named
    before_long = ""  # what must run before a query with thousands of tests

    @abstractmethod
    def identity(self, name: str) -> bytes:
        """What is left of a name when the database compares it with another."""

    @abstractmethod
    def number(self, number: float) -> str: ...

    @abstractmethod
    def characters(self, text: str) -> str:
        """Text by its code points, since an editor may change white space that it cannot show."""

    @abstractmethod
    def float_of(self, cell: str) -> str:
        """Stops the query at text that is no plain number."""

    @abstractmethod
    def date_of(self, date: str) -> str:
        """In milliseconds, as a float. Stops the query at text that is no date."""

    @abstractmethod
    def time_of(self, time: str) -> str:
        """In milliseconds, as a float. Stops the query at text that is no time of day or duration."""

    def finite(self, number: str) -> str:
        """NULL where the arithmetic overflowed, unless the database stops there by itself."""
        return number

    def text(self, text: str) -> str:
        return quoted(text, "'")


class SQLite(Dialect):
    title = "SQLite"
    exact_collation = "BINARY"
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
    exact_collation = '"C"'
    booleans = ("FALSE", "TRUE")
    once = " OFFSET 0"
    before_long = "SET jit = off; -- Compiling this query would take minutes, and gigabytes of memory.\n"

    def identity(self, name: str) -> bytes:
        return name.encode()[:_LONGEST_POSTGRESQL_NAME].decode(errors="ignore").encode()

    def number(self, number: float) -> str:
        return f"{float(number)!r}::float8"

    def characters(self, text: str) -> str:
        return "E'" + "".join(f"\\u{ord(each):04x}" if each <= "\uffff" else each for each in text) + "'"

    def float_of(self, cell: str) -> str:
        return f"CAST({cell} AS DOUBLE PRECISION)"

    def date_of(self, date: str) -> str:
        return self.float_of(f"floor(extract(epoch FROM {date}) * 1000)")

    def time_of(self, time: str) -> str:
        return self.float_of(f"trunc(extract(epoch FROM CAST({time} AS interval)) * 1000)")

    def text(self, text: str) -> str:
        # In a plain literal, what a backslash means depends on a setting of the session.
        return "E" + quoted(text, "'").replace("\\", "\\\\") if "\\" in text else quoted(text, "'")


DIALECTS: dict[str, Dialect] = {"sqlite": SQLite(), "postgresql": PostgreSQL()}
