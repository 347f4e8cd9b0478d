"""Finding a run's rows by their reference, without a row in the database for each.

The index pairs a 64-bit hash of each reference with its row. It is cut into as many buckets as the run has
chunks, by `hash % n_buckets`, so a search reads one bucket of each run, however long the run is.
"""

from collections.abc import Iterator, Sequence
from hashlib import blake2b

import numpy as np

_ENTRY = np.dtype([("hash", "<u8"), ("row", "<u4")])


class ReferenceIndex:
    def __init__(self) -> None:
        self._parts = [np.empty(0, _ENTRY)]

    def add(self, references: Sequence[str | None], first_row: int) -> None:
        known = {row: text for row, text in enumerate(references, first_row) if text is not None}
        entries = np.empty(len(known), _ENTRY)
        entries["hash"] = np.frombuffer(b"".join(map(_digest, known.values())), "<u8")
        entries["row"] = list(known)
        self._parts.append(entries)

    def buckets(self, n_buckets: int) -> Iterator[bytes]:
        entries = np.concatenate(self._parts)
        places = (entries["hash"] % n_buckets).astype(np.intp)
        ends = np.cumsum(np.bincount(places, minlength=n_buckets))
        return (part.tobytes() for part in np.split(entries[np.argsort(places, kind="stable")], ends[:-1]))


def bucket_of(reference: str, n_buckets: int) -> int:
    return _hash(reference) % n_buckets


def rows_with(reference: str, bucket: bytes) -> list[int]:
    """Ascending."""
    entries = np.frombuffer(bucket, _ENTRY)
    rows: list[int] = entries["row"][entries["hash"] == _hash(reference)].tolist()
    return rows


def _hash(reference: str) -> int:
    return int.from_bytes(_digest(reference), "little")


def _digest(reference: str) -> bytes:
    return blake2b(reference.encode(), digest_size=8).digest()
