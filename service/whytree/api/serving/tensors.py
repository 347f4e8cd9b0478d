"""The Open Inference Protocol's tensors, as JSON or, by its binary extension, as bytes after the JSON."""

import struct
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from whytree.engine.model.columns import Label
from whytree.problems import Invalid

_NUMBERS = {
    "BOOL": "?",
    **{f"{kind}{8 * size}": f"<{kind[0].lower()}{size}" for kind in ("INT", "UINT") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": f"<f{size}" for size in (2, 4, 8)},
}
TEXT = "BYTES"
DATATYPES = (*_NUMBERS, TEXT)
_LENGTH = struct.Struct("<I")

Tensor = dict[str, Any]


def datatype_of(labels: Sequence[Label]) -> str:
    kinds = set(map(type, labels))
    return TEXT if str in kinds else "BOOL" if bool in kinds else "INT64" if kinds == {int} else "FP64"


def n_rows_of(tensors: Sequence[Tensor]) -> int:
    """Each tensor is one column."""
    n_rows: int = tensors[0]["shape"][0]
    for tensor in tensors:
        if tensor["shape"] not in ([n_rows], [n_rows, 1]):
            cure = f"Send one tensor for each feature, by its name, all of the shape [{n_rows}]."
            raise _fault(tensor, f"has the shape {tensor['shape']}. {cure}")
    return n_rows


def columns_of(tensors: Sequence[Tensor], binary: bytes) -> dict[str, list[Any]]:
    """`binary` has the data of those that state a `binary_data_size`, in their order."""
    columns, start = {}, 0
    for tensor in tensors:
        if tensor["name"] in columns:
            raise _fault(tensor, "is given twice. Keep one.")
        if (size := tensor.get("parameters", {}).get("binary_data_size")) is None:
            cells = _flat(tensor)
        elif type(size) is not int or not 0 <= size <= len(binary) - start:
            raise _fault(tensor, "has a 'binary_data_size' that the body does not hold.")
        else:
            cells, start = _unpacked(tensor, binary[start : start + size]), start + size
        if len(cells) != tensor["shape"][0]:
            raise _fault(tensor, f"has {len(cells):,} values, but the shape {tensor['shape']}.")
        columns[tensor["name"]] = cells
    if start < len(binary):
        detail = "The body has more bytes than its tensors' 'binary_data_size' add up to."
        raise Invalid("invalid_tensor", detail, field="inputs")
    return columns


def packed(tensor: Tensor) -> bytes:
    if tensor["datatype"] != TEXT:
        return np.array(tensor["data"], dtype=_NUMBERS[tensor["datatype"]]).tobytes()
    return b"".join(_LENGTH.pack(len(each)) + each for each in map(str.encode, tensor["data"]))


def _flat(tensor: Tensor) -> list[Any]:
    if type(data := tensor.get("data")) is not list:
        raise _fault(tensor, "has no list in 'data'.")
    return list(chain.from_iterable(data)) if set(map(type, data)) == {list} else data


def _unpacked(tensor: Tensor, raw: bytes) -> list[Any]:
    n_rows = tensor["shape"][0]
    try:
        if tensor["datatype"] == TEXT:
            return list(_texts(raw, n_rows))
        numbers = np.frombuffer(raw, np.dtype((_NUMBERS[tensor["datatype"]], (n_rows,)))).reshape(n_rows)
    except (ValueError, struct.error):
        raise _fault(tensor, f"has bytes that are not {n_rows:,} values of {tensor['datatype']}.") from None
    cells: list[Any] = numbers.tolist()
    # As in JSON, where a gap is null and an infinity is its word.
    for place in np.flatnonzero(~np.isfinite(numbers)).tolist():
        cells[place] = None if np.isnan(cells[place]) else str(cells[place])
    return cells


def _texts(raw: bytes, count: int) -> Iterator[str]:
    end = 0
    for _ in range(count):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(raw, end)[0]
        yield raw[start:end].decode()
    if end != len(raw):
        raise ValueError


def _fault(tensor: Tensor, what: str) -> Invalid:
    return Invalid("invalid_tensor", f"The tensor '{tensor['name']}' {what}", field="inputs")
