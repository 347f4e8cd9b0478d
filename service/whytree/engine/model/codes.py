"""Sets of category codes. A long one takes a bit for each category, where a frozenset would take 60 bytes."""

from collections.abc import Callable, Collection, Iterable, Iterator, Set
from typing import Any

import numpy as np

from whytree.engine.model.arrays import Flags

# With more categories than this, a set is long.
MOST_SPELT = 100

# Made by the functions below, so that equal sets are of one type and hash alike.
Codes = Set[int]


class _LongCodes(Set[int]):
    __slots__ = ("bits",)

    def __init__(self, bits: int) -> None:
        self.bits = bits

    def __len__(self) -> int:
        return self.bits.bit_count()

    def __contains__(self, code: Any) -> bool:
        return bool(self.bits >> int(code) & 1)

    def __iter__(self) -> Iterator[int]:
        return iter(_listed(self.bits))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _LongCodes) and self.bits == other.bits

    def __hash__(self) -> int:
        return hash(self.bits)

    def __sizeof__(self) -> int:
        return self.bits.__sizeof__()

    def __and__(self, other: Any) -> Codes:
        return of_bits(self.bits & as_bits(other))

    def __rand__(self, other: Iterable[int]) -> Codes:
        return codes_of([code for code in other if code in self])


def codes_of(codes: Collection[int]) -> Codes:
    """`codes` are all different."""
    return frozenset(codes) if len(codes) <= MOST_SPELT else _LongCodes(as_bits(codes))


def flagged(flags: Flags) -> Codes:
    return of_bits(_packed(flags))


def all_but(codes: Iterable[int], n_categories: int) -> Codes:
    if n_categories <= MOST_SPELT:
        return frozenset(range(n_categories)).difference(codes)
    return of_bits(((1 << n_categories) - 1) & ~as_bits(codes))


def overlapping(codes: Codes) -> Callable[[Codes], bool]:
    """Tells whether another set shares a code with this one. It is for asking of many."""
    bits, members = as_bits(codes), frozenset(codes)
    return lambda other: (
        bool(other.bits & bits) if type(other) is _LongCodes else not members.isdisjoint(other)
    )


def as_bits(codes: Iterable[int]) -> int:
    if isinstance(codes, _LongCodes):
        return codes.bits
    listed = np.fromiter(codes, np.intp)
    flags = np.zeros(listed.max(initial=-1) + 1, dtype=bool)
    flags[listed] = True
    return _packed(flags)


def as_flags(codes: Iterable[int], n_categories: int) -> Flags:
    return _flags(as_bits(codes), n_categories)


def of_bits(bits: int) -> Codes:
    return frozenset(_listed(bits)) if bits.bit_count() <= MOST_SPELT else _LongCodes(bits)


def _packed(flags: Flags) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _flags(bits: int, length: int) -> Flags:
    packed = np.frombuffer(bits.to_bytes((length + 7) // 8, "little"), np.uint8)
    return np.unpackbits(packed, count=length, bitorder="little").view(bool)


def _listed(bits: int) -> list[int]:
    codes: list[int] = np.flatnonzero(_flags(bits, bits.bit_length())).tolist()
    return codes
