"""Refusing a workbook that is too large, before it is opened."""

import re
from pathlib import Path
from typing import IO
from xml.parsers import expat
from zipfile import ZipFile

from whytree.tables.layout.evidence import N_HEAD_ROWS
from whytree.tables.limits import Limits

_REFERENCE = re.compile(r"([A-Z]{1,7})([0-9]+)")


def check_size(path: Path, limits: Limits) -> None:
    """Calamine lays a sheet out in full, so one far cell or one much used text can fill the memory."""
    with ZipFile(path) as archive:
        limits.check_unpacked(n_bytes=sum(part.file_size for part in archive.infolist()))
        text_lengths: list[int] = []
        for name in sorted(archive.namelist(), key=lambda name: "sharedstrings" not in name.lower()):
            if name.lower().endswith((".xml", ".rels")):
                with archive.open(name) as part:
                    _Measure(text_lengths, limits).run(part)
            elif name.lower().endswith("workbook.bin"):
                raise ValueError("it is a binary workbook")


class _Measure:
    """Follows one XML part. `si` is a shared text, `c` a cell, and `v` or `is` the cell's content."""

    def __init__(self, text_lengths: list[int], limits: Limits) -> None:
        self._text_lengths, self._limits = text_lengths, limits
        self._row = self._column = self._height = self._width = self._n_text_bytes = 0
        self._within, self._is_shared = "", False

    def run(self, part: IO[bytes]) -> None:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = self._start, self._characters
        parser.ParseFile(part)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._within = tag = tag.rpartition(":")[2]
        if tag == "si":
            self._text_lengths.append(0)
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0
        elif tag == "c":
            self._is_shared = attributes.get("t") == "s"
            self._column += 1
            if reference := _REFERENCE.fullmatch(attributes.get("r", "").upper()):
                self._row, self._column = int(reference[2]), 0
                for letter in reference[1]:
                    self._column = self._column * 26 + ord(letter) - ord("A") + 1
        elif tag in ("v", "is") and (self._row > self._height or self._column > self._width):
            self._height, self._width = max(self._height, self._row), max(self._width, self._column)
            self._limits.check_columns(self._width)
            self._limits.check_rows(self._height - N_HEAD_ROWS)
            self._limits.check_unpacked(n_cells=self._height * self._width)

    def _characters(self, text: str) -> None:
        if self._within == "t" and self._text_lengths and not self._row:
            self._text_lengths[-1] += len(text)
        elif self._within == "v" and self._is_shared and text.strip():
            self._n_text_bytes += self._text_lengths[int(text)]
            self._limits.check_unpacked(n_bytes=self._n_text_bytes)
