"""How SQLite and PostgreSQL spell names, values and cells, so that each reads exactly what we mean."""

from abc import ABC, abstractmethod
from fractions import Fraction

from whytree.engine.model.columns import DAY, Column
from whytree.problems import Invalid

_EXACT_DIGITS = 15  # a float holds every whole number this long
_LARGEST_SHIFT = 62  # SQLite's integers hold this power of two
_LONGEST_POSTGRESQL_NAME = 63  # bytes


def quoted(text: str, mark: str) -> str:
    if "\0" in text:
        detail = f"{text!r} holds a NUL character, which SQL cannot. Remove it, or ask for json."
        raise Invalid("not_exportable", detail, field="format")
    return mark + text.replace(mark, mark * 2) + mark


class Dialect(ABC):
    title: str
    exact_collation: str
    booleans: tuple[str, str]

    @abstractmethod
    def identity(self, name: str) -> bytes:
        """What is left of a name when the database compares it with another."""

    @abstractmethod
    def number(self, number: float) -> str: ...

    @abstractmethod
    def milliseconds(self, date: str) -> str: ...

    def finite(self, number: str) -> str:
        """NULL where the arithmetic overflowed, unless the database stops there by itself."""
        return number

    def text(self, text: str) -> str:
        return quoted(text, "'")

    def cell(self, column: Column) -> str:
        """A float for an ordered column, and else text."""
        # Without the table before it, SQLite takes the quoted name of an absent column for text.
        name = "t." + quoted(column.name, '"')
        if column.type == "boolean":
            return f"lower(CAST({name} AS TEXT))"
        if not column.is_ordered:
            return f"CAST({name} AS TEXT) COLLATE {self.exact_collation}"
        return f"CAST({self.milliseconds(name) if column.type == 'date' else name} AS DOUBLE PRECISION)"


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

    def milliseconds(self, date: str) -> str:
        return f"round((julianday({date}) - 2440587.5) * {DAY})"

    def finite(self, number: str) -> str:
        return f"NULLIF(NULLIF({number}, 9e999), -9e999)"


class PostgreSQL(Dialect):
    title = "PostgreSQL"
    exact_collation = '"C"'
    booleans = ("FALSE", "TRUE")

    def identity(self, name: str) -> bytes:
        return name.encode()[:_LONGEST_POSTGRESQL_NAME].decode(errors="ignore").encode()

    def number(self, number: float) -> str:
        return f"{float(number)!r}::float8"

    def milliseconds(self, date: str) -> str:
        return f"floor(extract(epoch FROM {date}) * 1000)"

    def text(self, text: str) -> str:
        # In a plain literal, what a backslash means depends on a setting of the session.
        return "E" + quoted(text, "'").replace("\\", "\\\\") if "\\" in text else quoted(text, "'")


DIALECTS: dict[str, Dialect] = {"sqlite": SQLite(), "postgresql": PostgreSQL()}
