"""How an export reads a feature's cells, so that it takes markers and spellings as the service does."""

import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from whytree.engine.model.columns import Column, spell

WHITE_SPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))
# The same in RE2's regular expressions.
WHITE_SPACE_PATTERN = r"[\s\pZ\x0b\x1c-\x1f\x85]"


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Text is first trimmed of `padding`.

    A category is looked up in `strict`, and then *folded*, without its case and its white space, in `loose`.
    It is missing if neither has a code for it. A number or a date is missing if it is among `markers`, in
    lower case among `marker_words`, or by its value among `marker_numbers`.
    """

    padding: str = " "
    strict: Mapping[str, int | None] = field(default_factory=dict)
    loose: Mapping[str, int] = field(default_factory=dict)
    markers: Sequence[str] = ("",)
    marker_words: Sequence[str] = ()
    marker_numbers: Sequence[float] = ()

    @property
    def codes(self) -> list[int]:
        return sorted({code for code in (*self.strict.values(), *self.loose.values()) if code is not None})

    def foldings(self) -> dict[str, str]:
        """The characters beyond ASCII that folding changes into part of a `loose` spelling, and into what."""
        spellings = "\n".join(self.loose)
        return {old: new for new, olds in _unfoldings().items() if new in spellings for old in olds}


def as_written(column: Column, codes: Collection[int]) -> Reading:
    """For cells that are spelt exactly as the model has them."""
    return Reading(strict={spell(column.categories[code]): code for code in codes})


def literal_pattern(text: Iterable[str]) -> str:
    return "".join(each if each.isascii() and each.isalnum() else rf"\x{{{ord(each):x}}}" for each in text)


def folded_pattern(spelling: str) -> str:
    """Matches all that folds to it, where the expression ignores case, but for white space at the start."""

    def one(part: str) -> str:
        letters = f"{WHITE_SPACE_PATTERN}*".join(map(literal_pattern, part))
        ways = [letters, *map(literal_pattern, _unfoldings()[part])] if len(part) > 1 else [letters]
        return (f"(?:{'|'.join(ways)})" if len(ways) > 1 else letters) + f"{WHITE_SPACE_PATTERN}*"

    return "".join(map(one, _parts().findall(spelling)))


@cache
def _unfoldings() -> dict[str, list[str]]:
    found = defaultdict(list)
    for each in map(chr, range(0x80, sys.maxunicode // 8)):  # no later character has a case
        if each.casefold() != each:
            found[each.casefold()].append(each)
    return dict(found)


@cache
def _parts() -> re.Pattern[str]:
    """A character, or a run of them that a single one folds to, as ß does to ss."""
    runs = sorted((each for each in _unfoldings() if len(each) > 1), key=len, reverse=True)
    return re.compile("|".join([*map(re.escape, runs), "."]), re.DOTALL)
