"""How a text file separates and quotes its cells, and its lines cut into cells accordingly."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import clevercsv

from whytree.problems import Invalid, Notice, choice, notice
from whytree.tables.formats.spacing import Spacing
from whytree.tables.layout.evidence import Row, is_value
from whytree.tables.table import Quote, ReadOptions

DELIMITERS = [",", ";", "\t", "|"]
WIDE_COMMA = "\uff0c"
_N_SNIFFED_LINES = 100
_MOST_SNIFFED_CHARACTERS = 65_536
_ALIGNED_NUMBERS = re.compile(r"[0-9.] {2,}-?[0-9]")


@dataclass(frozen=True)
class Dialect:
    """`spacing` is there where spaces are the delimiter. It counts lines from `first_line`."""

    delimiter: str
    quote: Quote
    spacing: Spacing | None = None
    first_line: int = 1

    @classmethod
    def of(cls, head: Sequence[str], first_line: int, options: ReadOptions, quote: Quote) -> "Dialect":
        """From the first lines, where the options leave it open."""

        def cut_at(marks: str) -> Sequence[str]:
            return list(_requoted(head, marks)) if quote == "'" else head

        delimiter, is_settled = options.delimiter, options.delimiter != " "
        if delimiter is None:
            delimiter, is_settled = _sniff(cut_at("".join(DELIMITERS)))
            is_settled = not _are_tabs_spaces(head) if delimiter == "\t" else is_settled
        if not is_settled and any(map(str.strip, head)):
            spacing = Spacing.of(lines := cut_at(" \t"), may_have_prose=options.header_row is None)
            if delimiter == " " or spacing.fits(lines):
                return cls(" ", quote, spacing, first_line)
        return cls(delimiter, quote)

    @property
    def is_plain(self) -> bool:
        """Whether Polars would cut its lines as `rows` does."""
        return self.quote == '"' and not (self.spacing and self.spacing.columns) and self.delimiter.isascii()

    def rows(self, lines: Iterable[str], first_line: int, *, strict: bool) -> Iterator[tuple[int, Row]]:
        """Each row, with the line on which it starts."""
        if self.quote == "'":
            lines = _requoted(lines, " \t" if self.spacing else self.delimiter)
        if self.spacing:
            cut, numbered = self.spacing.row, enumerate(lines, first_line)
            return ((number, cut(line, number - self.first_line)) for number, line in numbered)
        return self._delimited_rows(lines, first_line, strict)

    def _delimited_rows(
        self, lines: Iterable[str], first_line: int, strict: bool
    ) -> Iterator[tuple[int, Row]]:
        mark = re.escape(self.delimiter)
        padded = re.compile(rf"""((?:^|{mark}) *+"(?:[^"]|"")*+") *(?={mark}|[\r\n]|$)""")
        unpadded = (padded.sub(r"\1", line) if '" ' in line else line for line in lines)
        reader = csv.reader(unpadded, delimiter=self.delimiter, skipinitialspace=True, strict=strict)
        line = first_line
        try:
            for row in reader:
                yield line, row
                line = first_line + reader.line_num
        except csv.Error as error:
            detail = f"The row on line {line} cannot be read ({error}). Check that its quotes are closed."
            raise Invalid("malformed_csv", detail) from error

    def whole(self, body: Iterator[tuple[int, Row]]) -> Iterator[tuple[int, Row]]:
        """Refuses a row whose cells might have moved to the left."""
        for line, row in body:
            if self.spacing and 1 < len(row) < self.spacing.width and any(map(is_value, row)):
                detail = (
                    f"Line {line} has {len(row)} cells where the others have {self.spacing.width}. Spaces do "
                    "not show which is missing, so write `?` in its place, or save the table as CSV."
                )
                raise Invalid("row_too_short", detail)
            yield line, row

    def warnings(self, head: Sequence[str], options: ReadOptions) -> Iterator[Notice]:
        if self.spacing and not (self.spacing.is_sure(head) or options.delimiter):
            message = "Spaces were taken to separate the columns. If there is only one, send `delimiter=,`."
            yield notice("spaces", message, choices=[choice("There is one column", "delimiter", ",")])
        is_one_column = not options.delimiter and not any(self.delimiter in line for line in head)
        if is_one_column and sum("  " in line.strip() for line in head) * 2 > len(head):
            message = (
                "The file was read as one column, since its spaces do not line up as columns would. "
                "Save it as CSV, or send `delimiter=space` to see which line is at fault."
            )
            yield notice("spaces", message, choices=[choice("Spaces separate columns", "delimiter", "space")])
        if self.quote == "'" and not options.quote:
            message = 'Single quotes around a cell were taken off. If they are part of it, send `quote="`.'
            yield notice("single_quotes", message, choices=[choice("Keep them", "quote", '"')])


def first_lines(lines: Iterable[str], n_lines: int, n_characters: int) -> list[str]:
    """The first lines, not counting blank ones at the start."""
    taken: list[str] = []
    has_begun = False
    for line in lines:
        taken.append(line)
        has_begun = has_begun or not line.isspace()
        n_lines -= has_begun
        n_characters -= len(line)
        if n_lines == 0 or n_characters < 0:
            break
    return taken


def _sniff(head: Sequence[str]) -> tuple[str, bool]:
    """A mark that is on every line, or else on half of them, or else on the first; and whether on every one.

    CleverCSV only breaks ties. Given all marks, it splits a file of one column at a `;` in a single cell.
    """
    lines = first_lines(filter(str.strip, head), _N_SNIFFED_LINES, _MOST_SNIFFED_CHARACTERS)
    sample = "".join(lines)[:_MOST_SNIFFED_CHARACTERS]
    unquoted = [line for line in re.split(r"[\r\n]+", re.sub(r'"[^"]*"', "x", sample)) if line] or [""]
    on_all = [mark for mark in DELIMITERS if all(mark in line for line in unquoted)]
    candidates = (
        on_all
        or [mark for mark in DELIMITERS if sum(mark in line for line in unquoted) * 2 >= len(unquoted)]
        or [mark for mark in DELIMITERS if mark in unquoted[0]]
        or [WIDE_COMMA] * all(WIDE_COMMA in line for line in unquoted)
        or [","]  # a single column
    )
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=candidates) if len(candidates) > 1 else None
    return (dialect and dialect.delimiter) or candidates[0], bool(on_all)


def _are_tabs_spaces(head: Sequence[str]) -> bool:
    """One may stand before the last of many aligned columns, or be doubled here and there to line them up."""
    lines = [line.strip() for line in head if line.strip()]
    is_padded = len({line.count("\t") for line in lines}) > 1 == len({len(line.split()) for line in lines})
    is_aligned = sum(map(bool, map(_ALIGNED_NUMBERS.search, lines))) * 2 > len(lines)
    return is_aligned or (is_padded and not any(" " in line for line in lines))


def in_single_quotes(marks: str) -> re.Pattern[str]:
    """Matches a whole cell in double quotes, or in single ones, whose `text` may hold an apostrophe."""
    mark = f"[{re.escape(marks)}]"
    start, end = f"(?:^|(?<={mark}))", rf"(?= *(?:{mark}|[\r\n]|$))"
    text = rf"(?P<text>(?:(?!{mark} *')[^\r\n])*?)"
    return re.compile(rf"""{start}(?P<padding> ?)(?:"(?:[^"]|"")*+"|'{text}'{end})""", re.MULTILINE)


def _requoted(lines: Iterable[str], marks: str) -> Iterator[str]:
    """With double quotes for single ones. Python's reader takes only one kind, and fails on `'O'Brien'`."""

    def requote(cell: re.Match[str]) -> str:
        if cell["text"] is None:
            return cell[0]
        text = cell["text"].replace("''", "'").replace("\\'", "'").replace('"', '""')
        return f'{cell["padding"]}"{text}"'

    pattern = in_single_quotes(marks)
    return (pattern.sub(requote, line) if "'" in line else line for line in lines)
