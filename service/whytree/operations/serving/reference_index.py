"""Finding a run's rows by their reference, without a row in the database for each.

The index pairs a 64-bit hash of each reference with its row. It is cut into as many buckets as the run has
chunks, by `hash % n_buckets`, so a search reads one bucket of each run, however long the run is.
"""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]
Entries = NDArray[np.void]
_ENTRY = np.dtype([("hash", "<u8"), ("row", "<u4")])


class ReferenceIndex:
    def __init__(self) -> None:
        self._parts = [np.empty(0, _ENTRY)]

    def add(self, entries: Entries) -> None:
        self._parts.append(entries)

    def buckets(self, n_buckets: int) -> Iterator[bytes]:
        entries = np.concatenate(self._parts)
        places = (entries["hash"] % n_buckets).astype(np.intp)
        ends = np.cumsum(np.bincount(places, minlength=n_buckets))
        return (part.tobytes() for part in np.split(entries[np.argsort(places, kind="stable")], ends[:-1]))


def entries_for(references: Sequence[str | None], first_row: int) -> Entries:
    known = {row: text for row, text in enumerate(references, first_row) if text is not None}
    entries = np.empty(len(known), _ENTRY)
    entries["hash"] = hashes_of(known.values())
    entries["row"] = list(known)
    return entries


def bucket_of(reference: str, n_buckets: int) -> int:
    return _hash(reference) % n_buckets


def rows_with(reference: str, bucket: bytes) -> list[int]:
    """Ascending."""
    entries = np.frombuffer(bucket, _ENTRY)
    rows: list[int] = entries["row"][entries["hash"] == _hash(reference)].tolist()
    return rows


def hashes_of(references: Iterable[str]) -> Hashes:
    return np.frombuffer(b"".join(map(_digest, references)), "<u8")


def pairs_in(bucket: bytes, hashes: Hashes) -> Iterator[tuple[int, int]]:
    """For each row that has one of the ascending `hashes`, that one's position and the row."""
    entries = np.frombuffer(bucket, _ENTRY)
    places = np.searchsorted(hashes, entries["hash"]).clip(max=len(hashes) - 1)
    is_found = hashes[places] == entries["hash"]
    return zip(places[is_found].tolist(), entries["row"][is_found].tolist(), strict=True)


def _hash(reference: str) -> int:
    return int.from_bytes(_digest(reference), "little")


def _digest(reference: str) -> bytes:
    return blake2b(reference.encode(), digest_size=8).digest()
