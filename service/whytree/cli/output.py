"""Printing. Names and values are users' text, so none reaches a terminal with its control characters."""

import json
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from whytree.client.options import Document

# Control characters, line separators, marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(line: str = "", *, err: bool = False) -> None:
    click.echo(harmless(line), err=err)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))


def warn(warnings: Iterable[Document]) -> None:
    for message in dict.fromkeys(warning["message"] for warning in warnings):
        say(f"Warning: {message}", err=True)


def deliver(content: bytes, output: Path | None) -> None:
    """Exact bytes for a file or a pipe, and harmless text for a terminal."""
    if output is not None:
        output.write_bytes(content)
    elif not sys.stdout.isatty():
        click.echo(content, nl=False)
    else:
        for line in content.splitlines():
            say(line.decode(errors="backslashreplace"))


def shown(value: object) -> str:
    """A class or a cell, exactly as the service spells it."""
    return value if isinstance(value, str) else json.dumps(value)


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if value == 0 or abs(value) >= 0.01 else f"{value:.3g}"


def share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def span(low: float, high: float) -> str:
    return f"{figure(low)} to {figure(high)}"


def weight(rows: float) -> str:
    return str(round(rows, 2)).removesuffix(".0")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """click aligns only two columns, and by `len`, which is wrong for Chinese and for combining accents."""
    lines = [[harmless("-" if cell is None else shown(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (cell + " " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True))
        click.echo("  ".join(padded).rstrip())


def _width(text: str) -> int:
    """In a terminal's columns."""
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(each) in "WF") for each in text if not unicodedata.combining(each)
    )
