"""What a dialect of SQL must say, and the standard's way where most follow that."""

import re
import string
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Literal

from whytree.problems import Invalid

# How a query hands values on from one stage to the next. sql_select.py has the three ways.
Staging = Literal["lateral", "chained", "repeated"]


def unexportable(detail: str) -> Invalid:
    return Invalid("not_exportable", detail, field="dialect")


def quoted(text: str, mark: str) -> str:
    if "\0" in text:
        detail = f"{text!r} holds a NUL character, which SQL cannot. Remove it, or ask for json."
        raise Invalid("not_exportable", detail, field="format")
    return mark + text.replace(mark, mark * 2) + mark


def escaped(text: str, mark: str, also: str = "") -> str:
    """With backslashes, which some databases take in place of a doubled quote."""

    def spelt(each: str) -> str:
        if each in (mark, "\\"):
            return f"\\{each}"
        return (
            f"\\u{ord(each):04x}" if each in also or (each <= "\uffff" and not each.isprintable()) else each
        )

    quoted(text, mark)
    return mark + "".join(map(spelt, text)) + mark


def with_exponent(number: float) -> str:
    """Without one, it would be a decimal and no float."""
    return written if "e" in (written := repr(float(number))) else f"{written}e0"


class Dialect(ABC):
    title: str
    staging: Staging = "chained"
    booleans = ("FALSE", "TRUE")
    text_type, float_type = "VARCHAR", "DOUBLE"
    greatest = "GREATEST"
    before_long = ""  # what must run before a query with thousands of tests
    before_lateral = ""
    lateral = "CROSS JOIN LATERAL ({})"
    all_but = "* EXCLUDE ({})"
    stops_at_overflow = False

    @abstractmethod
    def number(self, number: float) -> str: ...

    @abstractmethod
    def trimmed(self, cell: str, padding: str) -> str:
        """Any cell as text, which is compared by its code points whatever its column's collation."""

    @abstractmethod
    def date_of(self, date: str) -> str:
        """In milliseconds, as a float. Stops the query at text that is no date."""

    @abstractmethod
    def time_of(self, time: str) -> str:
        """In milliseconds, as a float. Stops the query at text that is no time of day or duration."""

    def float_of(self, cell: str) -> str:
        """Stops the query at text that is no plain number."""
        return f"CAST({cell} AS {self.float_type})"

    def finite(self, number: str) -> str:
        """NULL where the arithmetic overflowed, unless the database stops there by itself."""
        if self.stops_at_overflow:
            return number
        return f"CASE WHEN abs({number}) <= {self.number(sys.float_info.max)} THEN {number} END"

    def name(self, name: str) -> str:
        return quoted(name, '"')

    def table(self, name: str) -> str:
        """Dots part a catalogue, a schema and a table."""
        return ".".join(map(self.name, name.split(".")))

    def identity(self, name: str) -> bytes:
        """What is left of a name when the database compares it with another."""
        return name.lower().encode()

    def new_name(self, name: str) -> str:
        """The nearest that a column of the result may have."""
        return name

    def text(self, text: str) -> str:
        return quoted(text, "'")

    def characters(self, text: str) -> str:
        """Text by its code points, since an editor may change white space that it cannot show."""
        return self.text(text)

    def folded(self, text: str, foldings: Mapping[str, str]) -> str:
        """With ASCII in lower case, and each of `foldings` replaced. `lower` differs between databases."""
        single = dict(zip(string.ascii_uppercase, string.ascii_lowercase, strict=True))
        single |= {old: new or " " for old, new in foldings.items() if len(new) < 2 and old <= "\uffff"}
        olds, news = (self.characters("".join(each)) for each in (single.keys(), single.values()))
        text = f"replace(translate({text}, {olds}, {news}), {self.text(' ')}, {self.text('')})"
        for old, new in foldings.items():
            text = text if old in single else f"replace({text}, {self.text(old)}, {self.text(new)})"
        return text

    def check(self, query: str, expressions: list[str]) -> None:  # noqa: B027 - most have no limit in reach
        """Refuses a query that is past the database's limits."""


def plain_word(text: str) -> str:
    return re.sub("[^A-Za-z0-9]+", "_", text)
