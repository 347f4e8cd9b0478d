"""Bytes that wait on disk for a job's commit."""

from collections.abc import Iterator
from tempfile import TemporaryFile


class Spool:
    """Its file has no name, so it vanishes with the process however that ends."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115 - `drain` closes it
        self._sizes: list[int] = []

    def __len__(self) -> int:
        return len(self._sizes)

    def add(self, content: bytes) -> None:
        self._sizes.append(self._file.write(content))

    def drain(self) -> Iterator[bytes]:
        with self._file:
            self._file.seek(0)
            yield from map(self._file.read, self._sizes)
