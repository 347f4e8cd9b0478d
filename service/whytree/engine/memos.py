"""Things that are worked out once and kept: a value for each object, or one for each key."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import fields
from typing import Any, ClassVar, Generic, TypeVar
from weakref import WeakValueDictionary

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

MOST_BYTES = 128 * 2**20


class Lazy(Generic[Value]):
    """A `cached_property` that is made once for all who ask together, and holds up nobody else.

    Python 3.11's has one lock for all instances, and later ones have none.
    """

    def __init__(self, make: Callable[[Any], Value]) -> None:
        self._make = make

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> Value:
        kept: dict[str, Any] = vars(instance)
        with kept.setdefault(turn := f"making {self._name}", threading.Lock()):
            if self._name not in kept:
                kept[self._name] = self._make(instance)
        kept.pop(turn, None)  # a lock cannot be pickled
        value: Value = kept[self._name]
        return value


def without_memos(instance: Any) -> dict[str, Any]:
    """A dataclass's `__getstate__`. What it has worked out may hold compiled objects, and is made again."""
    return {each.name: getattr(instance, each.name) for each in fields(instance)}


class Memo(dict[Key, Value]):
    """Makes a key's value when it is missing. `size_of` estimates the bytes of one entry.

    All memos of a process share `MOST_BYTES`, and are emptied together when they pass it: the values of
    one refer to those of others, so emptying only some would free little.
    """

    _all: ClassVar["WeakValueDictionary[int, Memo[Any, Any]]"] = WeakValueDictionary()
    _n_bytes_of_all: ClassVar[int] = 0  # with those of memos that have gone since they were last counted

    def __init__(self, make: Callable[[Key], Value], size_of: Callable[[Key, Value], int]) -> None:
        self._make, self._size_of, self._n_bytes = make, size_of, 0
        self._all[id(self)] = self

    def __missing__(self, key: Key) -> Value:
        value = self[key] = self._make(key)
        n_bytes = self._size_of(key, value)
        self._n_bytes += n_bytes
        Memo._n_bytes_of_all += n_bytes
        if Memo._n_bytes_of_all > MOST_BYTES:
            Memo._make_room()
        return value

    @classmethod
    def _make_room(cls) -> None:
        memos = [memo for reference in cls._all.valuerefs() if (memo := reference()) is not None]
        cls._n_bytes_of_all = sum(memo._n_bytes for memo in memos)
        if cls._n_bytes_of_all > MOST_BYTES * 3 // 4:
            cls._n_bytes_of_all = 0
            for memo in memos:
                memo._n_bytes = 0
                memo.clear()
