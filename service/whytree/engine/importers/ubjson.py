"""Universal Binary JSON (draft 12), in which XGBoost saves by default. Arrays of numbers become NumPy's."""

import struct
from typing import Any

import numpy as np

from whytree.engine.importers.foreign import Damaged, need
from whytree.problems import TooLarge

_NUMBERS = {
    marker.encode(): struct.Struct(f">{code}") for marker, code in zip("iUIlLdD", "bBhiqfd", strict=True)
}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}
_DEEPEST = 32
# XGBoost writes about thirty values for a tree, besides its arrays of numbers.
_MOST_VALUES = 1_500_000


def parse_ubjson(content: bytes) -> Any:
    reader = _Reader(content)
    value = reader.value(reader.take(1), 0)
    need(reader.at == len(content), "more follows its end")
    return value


class _Reader:
    def __init__(self, content: bytes) -> None:
        self._content, self.at, self._n_values = content, 0, 0

    def take(self, size: int) -> bytes:
        need(size <= len(self._content) - self.at, "it breaks off before its end")
        self.at += size
        return self._content[self.at - size : self.at]

    def value(self, marker: bytes, depth: int) -> Any:
        self._n_values += 1
        if self._n_values > _MOST_VALUES:
            detail = f"The file has over {_MOST_VALUES:,} parts. Import a model with fewer trees."
            raise TooLarge("model_too_large", detail)
        if number := _NUMBERS.get(marker):
            return number.unpack(self.take(number.size))[0]
        if marker in (b"S", b"C"):
            return self.take(self._length() if marker == b"S" else 1).decode()
        if marker in _CONSTANTS:
            return _CONSTANTS[marker]
        if marker not in (b"[", b"{"):
            raise Damaged(f"byte {self.at:,} is no UBJSON")
        need(depth < _DEEPEST, "it is nested too deeply")
        return self._container(marker == b"{", depth + 1)

    def _container(self, is_object: bool, depth: int) -> Any:
        shared = self.take(1) if self._skip(b"$") else None
        count = self._length() if self._skip(b"#") else None
        need(count is not None or shared is None, "a typed list has no length")
        if shared in _NUMBERS and count is not None and not is_object:
            return np.frombuffer(self.take(count * _NUMBERS[shared].size), _NUMBERS[shared].format)
        keys, values = list[str](), list[Any]()
        while not self._skip(b"}" if is_object else b"]") if count is None else len(values) < count:
            if is_object:
                keys.append(self.take(self._length()).decode())
            values.append(self.value(shared or self.take(1), depth))
        return dict(zip(keys, values, strict=True)) if is_object else values

    def _skip(self, marker: bytes) -> bool:
        is_next = self._content.startswith(marker, self.at)
        self.at += is_next
        return is_next

    def _length(self) -> int:
        need((marker := self.take(1)) in b"iUIlL", f"byte {self.at:,} is no length")
        length: int = _NUMBERS[marker].unpack(self.take(_NUMBERS[marker].size))[0]
        need(length >= 0, "a length is negative")
        return length
