"""Finds one-hot groups: 0/1 columns that stand for one category between them, so that no row has two 1s."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from whytree.engine.model.columns import NO_AND_YES, Column, spell
from whytree.engine.model.sample import Sample

_SEPARATOR = re.compile(r"[\W_]|(?<=[a-z])(?=[A-Z0-9])")
# Columns with unrelated names are a group only if chance would have put this many 1s side by side.
_CLASHES_BY_CHANCE = 8


def with_one_hot_groups(sample: Sample) -> Sample:
    """The sample, with the groups marked in its features."""
    features = list(sample.features)
    for number, (members, is_optional) in enumerate(_Flags(sample).groups(), start=1):
        for place in members:
            features[place] = replace(features[place], one_hot_group=number, one_hot_optional=is_optional)
    return replace(sample, features=tuple(features))


def _is_flag(column: Column) -> bool:
    """Whether its cells are 0 for no and 1 for yes."""
    if column.categories:
        return tuple(spell(label).lower() for label in column.categories) in NO_AND_YES
    return (column.type, column.low, column.high, column.step) == ("numeric", 0, 1, 1)


class _Flags:
    """A set of rows is an integer, with a bit for each."""

    def __init__(self, sample: Sample) -> None:
        self._n_rows, self._names = sample.n_rows, [feature.name for feature in sample.features]
        places = [place for place, feature in enumerate(sample.features) if _is_flag(feature)]
        self._hot, self._cold = (
            {place: int.from_bytes(np.packbits(sample.values[place] == cell).tobytes()) for place in places}
            for cell in (1, 0)
        )
        self._free = dict.fromkeys(places)

    def groups(self) -> Iterator[tuple[list[int], bool]]:
        """Each group's columns, and whether some row has 0 in all of them, as when a level was dropped."""
        for members in self._candidates():
            for place in members:
                del self._free[place]
            yield members, self._has_blank_row(members)

    def _candidates(self) -> Iterator[list[int]]:
        """First those whose names begin alike, then neighbours that have a 1 in every row, then others."""
        by_prefix = defaultdict(list)
        for place in self._free:
            for separator in _SEPARATOR.finditer(self._names[place], 1):
                by_prefix[self._names[place][: separator.start()]].append(place)
        for prefix in sorted(by_prefix, key=len):
            members = [place for place in by_prefix[prefix] if place in self._free]
            if len(members) > 1 and self._exclusive(members) == members:
                yield members
        for is_group in (lambda run: not self._has_blank_row(run), self._is_beyond_chance):
            free = list(self._free)
            for start, place in enumerate(free):
                if place in self._free and len(run := self._exclusive(free[start:])) > 1 and is_group(run):
                    yield run

    def _exclusive(self, places: list[int]) -> list[int]:
        """As many from the start as share no row."""
        taken = 0
        for n_kept, place in enumerate(places):
            if taken & self._hot[place]:
                return places[:n_kept]
            taken |= self._hot[place]
        return places

    def _has_blank_row(self, members: list[int]) -> bool:
        blank = -1
        for place in members:
            blank &= self._cold[place]
        return blank != 0

    def _is_beyond_chance(self, members: list[int]) -> bool:
        counts = [self._hot[place].bit_count() for place in members]
        return (sum(counts) ** 2 - sum(n * n for n in counts)) / 2 >= _CLASHES_BY_CHANCE * self._n_rows
