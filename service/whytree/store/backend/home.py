"""The folder that holds SQLite's files, which only their owner may read."""

import os
import stat
from contextlib import suppress
from pathlib import Path

DATABASE_FILE = "whytree.db"
QUEUE_FILE = "queue.db"
# Of a file's mode, the rights of its group and of everyone else.
OTHERS_RIGHTS = 0o077


def prepare_home(home: Path) -> None:
    """Makes the folder and the database's file if they are missing, and takes others' rights to them away.

    A folder that also serves something else, such as /tmp or a project's folder, keeps its mode.
    """
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (home / DATABASE_FILE).touch(mode=0o600, exist_ok=False)  # SQLite gives its log the same mode
    entries = sorted(home.iterdir())
    ours = [entry for entry in entries if entry.name.startswith((DATABASE_FILE, QUEUE_FILE))]
    for file in ours:
        _keep_to_owner(file)
    folder = home.stat()
    if ours == entries and folder.st_uid == os.geteuid() and not folder.st_mode & stat.S_ISVTX:
        _keep_to_owner(home)


def _keep_to_owner(path: Path) -> None:
    # SQLite's log comes and goes, and only its owner may change a file's mode.
    with suppress(FileNotFoundError, PermissionError):
        if (mode := stat.S_IMODE(path.stat().st_mode)) & OTHERS_RIGHTS:
            path.chmod(mode & ~OTHERS_RIGHTS)
