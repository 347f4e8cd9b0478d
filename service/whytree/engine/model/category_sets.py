"""A long set of categories, which rules and paths name in place of spelling it out."""

import re
from hashlib import blake2b
from typing import NamedTuple

from whytree.engine.model.codes import MOST_SPELT, Codes, as_flags
from whytree.engine.model.columns import Column, Label

# How a text mentions a set. The group is its id.
MENTION = re.compile(r"set ([0-9a-f]{12}) \([0-9,]+ categories\)")


class CategorySet(NamedTuple):
    """`id` follows from the categories' labels alone, so it means the same in every version."""

    id: str
    column: Column
    codes: Codes

    @property
    def mention(self) -> str:
        return f"set {self.id} ({len(self.codes):,} categories)"

    @property
    def labels(self) -> list[Label]:
        return [self.column.categories[code] for code in sorted(self.codes)]


def long_set(column: Column, codes: Codes) -> CategorySet | None:
    """None for a set that is short enough to spell out."""
    if len(codes) <= MOST_SPELT:
        return None
    digests = column.category_digests[as_flags(codes, len(column.categories))]
    return CategorySet(blake2b(digests.tobytes(), digest_size=6).hexdigest(), column, codes)
