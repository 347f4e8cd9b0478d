"""Temporary folders and files for people's data, which are removed even if their process is killed.

A folder is locked while it is in use, and the system drops the lock when the process ends.
"""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile, gettempdir

_PREFIX = "whytree-scratch-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """An empty folder that only its owner can read, and that lasts as long as the block."""
    with TemporaryDirectory(prefix=_PREFIX) as name, _locked(Path(name), fcntl.LOCK_EX):
        yield Path(name)


def remove_abandoned_folders() -> None:
    for folder in Path(gettempdir()).glob(f"{_PREFIX}*"):
        # The errors are those of a folder that is in use, has just gone, or is another user's.
        with suppress(OSError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
            if any(folder.iterdir()):  # an empty one may be about to be locked
                shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


class Spool:
    """Bytes that wait on disk for a job's commit. Its file has no name, so it vanishes with the process."""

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
