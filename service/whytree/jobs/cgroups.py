"""How much memory there is, on the machine and within the limits of Linux's control groups."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil

MEMBERSHIPS = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")


class Memory(NamedTuple):
    """In bytes. Cached files count as available, since the system drops them before it kills."""

    total: int
    available: int


class _Layout(NamedTuple):
    folder: str
    limit: str
    usage: str
    cached: tuple[str, str]


_V1 = _Layout(
    "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")
)
_V2 = _Layout("", "memory.max", "memory.current", ("active_file", "inactive_file"))


class MemoryGauge:
    """Limits are read once, and what is in use at each `read`."""

    def __init__(self) -> None:
        machine = psutil.virtual_memory().total
        self._limited = [
            (folder, layout, int(limit))
            for folder, layout in _own_groups()
            if (limit := _text(folder / layout.limit).strip()).isdecimal() and int(limit) < machine
        ]

    def read(self) -> Memory:
        machine = psutil.virtual_memory()
        total, available = machine.total, machine.available
        for folder, layout, limit in self._limited:
            counts = counters(folder / "memory.stat")
            used = int(_text(folder / layout.usage) or 0) - sum(counts.get(name, 0) for name in layout.cached)
            total, available = min(total, limit), min(available, limit - used)
        return Memory(total, available)


def counters(path: Path) -> dict[str, int]:
    """The kernel's lines of a name and a number."""
    return {name: int(number) for name, number in map(str.split, _text(path).splitlines())}


def _own_groups() -> Iterator[tuple[Path, _Layout]]:
    """This process's groups and all above them: any may set a limit, and a container sees only the top."""
    for membership in _text(MEMBERSHIPS).splitlines():
        _, controllers, path = membership.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            layout, group = _V1 if controllers else _V2, PurePosixPath(path.lstrip("/"))
            for each in (group, *group.parents):
                yield MOUNT / layout.folder / each, layout


def _text(path: Path) -> str:
    """Empty where this system has no such file."""
    try:
        return path.read_text()
    except OSError:
        return ""
