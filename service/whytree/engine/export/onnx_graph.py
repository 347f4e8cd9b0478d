"""An ONNX graph, written one operation at a time."""

from collections.abc import Collection
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

ML = "ai.onnx.ml"


def tensor(values: ArrayLike, dtype: DTypeLike = np.float64, name: str | None = None) -> TensorProto:
    return numpy_helper.from_array(np.array(values, dtype=dtype), name)


class Graph:
    """Every method returns the name of a new value, which is none of those `taken`."""

    def __init__(self, taken: Collection[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names = (name for number in count() if (name := f"v{number}") not in taken)

    def apply(self, operator: str, *inputs: str, **attributes: Any) -> str:
        return self.apply_for(1, operator, *inputs, **attributes)[0]

    def apply_for(self, n_outputs: int, operator: str, *inputs: str, **attributes: Any) -> list[str]:
        outputs = [next(self._names) for _ in range(n_outputs)]
        self.nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return outputs

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float64) -> str:
        self.constants.append(tensor(values, dtype, next(self._names)))
        return self.constants[-1].name

    def integers(self, values: ArrayLike) -> str:
        return self.constant(values, np.int64)

    def look_up(self, table: ArrayLike, positions: str, dtype: DTypeLike = np.float64) -> str:
        return self.apply("Gather", self.constant(table, dtype), positions)

    def columns(self, values: str, positions: ArrayLike) -> str:
        return self.apply("Gather", values, self.integers(positions), axis=1)

    def running_sum(self, values: str) -> str:
        """Along axis 1."""
        return self.apply("CumSum", values, self.integers(1))

    def sum_in_order(self, values: str) -> str:
        """Along axis 1. ReduceSum may add in any order, and so round differently from the service."""
        return self.columns(self.running_sum(values), -1)

    def first_true(self, flags: str, *, keepdims: bool = False) -> str:
        """Along axis 1."""
        return self.apply(
            "ArgMax", self.apply("Cast", flags, to=TensorProto.INT32), axis=1, keepdims=keepdims
        )
