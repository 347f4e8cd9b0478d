"""Clears SQLite's files of what has been deleted. A program: `python wiping.py DATABASE SECONDS`.

`secure_delete` overwrites a row where it stands, which leaves two kinds of copy:

- The write-ahead log has the earlier states of the row's page. It is emptied.
- When SQLite moves rows between pages, it leaves their bytes in the old page's gap: the unallocated space
  between the cell pointers and the cells (sqlite.org/fileformat.html, "B-tree Pages"). That befalls about
  one row in a thousand. No statement clears the gaps short of VACUUM, which rewrites the whole database,
  so they are zeroed in the file. SQLite never reads them, so readers go on and a crash does no harm.

It needs a process of its own, because closing a file drops every lock that its process has on that file.
It imports only the standard library, to start quickly.

The database's `user_version` is the mark of an unwiped deletion: a random number, or 0 if there is none.
"""

import os
import sqlite3
import struct
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

_INTERIOR_HEADER_BYTES, _LEAF_HEADER_BYTES = 12, 8
_HEADER_BYTES = {
    2: _INTERIOR_HEADER_BYTES,  # by the page's first byte: of an index
    5: _INTERIOR_HEADER_BYTES,  # of a table
    10: _LEAF_HEADER_BYTES,
    13: _LEAF_HEADER_BYTES,
}
_POLL_SECONDS = 0.02
_FIRST_HOLD_SECONDS = 0.1


def wipe(path: str, patience_seconds: float) -> None:
    with (
        Path(path).open("r+b", buffering=0) as file,  # closed last, for the sake of the locks
        closing(sqlite3.connect(path, timeout=patience_seconds, isolation_level=None)) as writer,
        closing(sqlite3.connect(path, timeout=patience_seconds, isolation_level=None)) as checkpointer,
    ):
        _Wiper(file.fileno(), writer, checkpointer, time.monotonic() + patience_seconds).run()


class _Wiper:
    def __init__(
        self, file: int, writer: sqlite3.Connection, checkpointer: sqlite3.Connection, deadline: float
    ) -> None:
        self._file = file
        self._writer = writer
        self._checkpointer = checkpointer  # a connection cannot make a checkpoint inside its own transaction
        self._deadline = deadline

    def run(self) -> None:
        if not (mark := self._pragma("user_version")):
            return
        self._between_readers(self._clear_gaps)
        self._between_readers(self._empty_log)
        with self._write_lock():
            if self._pragma("user_version") == mark:  # another mark is that of a later deletion
                self._writer.execute("PRAGMA user_version = 0")

    def _between_readers(self, step: Callable[[float], bool]) -> None:
        """Repeats a step that holds writers up while it waits for readers, giving it longer each time."""
        hold_seconds = _FIRST_HOLD_SECONDS
        self._outwait_readers()
        while not step(hold_seconds):
            self._pause()
            self._outwait_readers()
            hold_seconds *= 2

    def _outwait_readers(self) -> None:
        """Waits for those who are reading an earlier state than the present one. Writers go on meanwhile."""
        n_wanted = sys.maxsize
        while True:
            with self._write_lock():
                is_busy, n_logged, n_copied = self._checkpoint("PASSIVE")
            if not is_busy:
                n_wanted = min(n_wanted, n_logged)
                if n_copied >= n_wanted:
                    return
            self._pause()

    def _clear_gaps(self, hold_seconds: float) -> bool:
        with self._write_lock():
            # Once the whole log is copied, the file is up to date, and nobody else writes to it.
            held_until = time.monotonic() + hold_seconds
            while not self._copy_log():
                if time.monotonic() > held_until:
                    return False
                self._pause()
            roots = self._writer.execute("SELECT rootpage FROM sqlite_master WHERE rootpage > 0").fetchall()
            _zero_gaps(self._file, self._pragma("page_size"), [root for (root,) in roots])
            # Any commit makes other connections drop their cached pages, which still have the old gaps.
            self._writer.execute(f"PRAGMA user_version = {self._pragma('user_version')}")
        return True

    def _copy_log(self) -> bool:
        is_busy, n_logged, n_copied = self._checkpoint("PASSIVE")
        return not is_busy and n_copied == n_logged

    def _empty_log(self, hold_seconds: float) -> bool:
        self._checkpointer.execute(f"PRAGMA busy_timeout = {int(hold_seconds * 1000)}")
        is_busy, _, _ = self._checkpoint("TRUNCATE")
        return not is_busy

    def _checkpoint(self, mode: str) -> tuple[int, int, int]:
        outcome: tuple[int, int, int] = self._checkpointer.execute(
            f"PRAGMA wal_checkpoint({mode})"
        ).fetchone()
        return outcome

    def _pragma(self, name: str) -> int:
        return int(self._writer.execute(f"PRAGMA {name}").fetchone()[0])

    @contextmanager
    def _write_lock(self) -> Iterator[None]:
        self._writer.execute("BEGIN IMMEDIATE")
        with self._writer:
            yield

    def _pause(self) -> None:
        if time.monotonic() > self._deadline:
            raise TimeoutError("a reader still holds an earlier state of the database")
        time.sleep(_POLL_SECONDS)


def _zero_gaps(file: int, page_size: int, roots: Iterable[int]) -> None:
    """Visits the pages of tables and indexes. Large values lie in other pages, which have no gap."""
    waiting = list(roots)
    while waiting:
        offset = (waiting.pop() - 1) * page_size
        header = os.pread(file, _INTERIOR_HEADER_BYTES, offset)
        kind, _, n_cells, cells_start, _, last_child = struct.unpack(">BHHHBI", header)
        header_bytes = _HEADER_BYTES[kind]
        if header_bytes == _INTERIOR_HEADER_BYTES:
            page = os.pread(file, page_size, offset)
            cells = struct.unpack_from(f">{n_cells}H", page, header_bytes)
            waiting.append(last_child)
            waiting.extend(int.from_bytes(page[cell : cell + 4]) for cell in reversed(cells))
        gap_start = header_bytes + 2 * n_cells
        zeros = bytes((cells_start or page_size) - gap_start)
        if os.pread(file, len(zeros), offset + gap_start) != zeros:
            os.pwrite(file, zeros, offset + gap_start)
    os.fsync(file)


if __name__ == "__main__":
    try:
        wipe(sys.argv[1], float(sys.argv[2]))
    except (OSError, sqlite3.Error) as error:
        sys.exit(str(error))
