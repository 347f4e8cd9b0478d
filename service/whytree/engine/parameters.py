"""A tunable setting of a learner or a pruning method: its range, its meaning, and the check of a value."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from whytree.problems import Invalid, listing, nearest, suggestion

Params = dict[str, Any]

_LARGEST = 2**31 - 1


@dataclass(frozen=True)
class Parameter:
    """`low` and `high` are allowed, unless `above_low`. One whose default is None may be set to null."""

    name: str
    type: Literal["choice", "integer", "number", "boolean"]
    default: Any
    meaning: str
    choices: tuple[str, ...] = ()
    low: float = 0
    high: float = _LARGEST
    above_low: bool = False
    least_size: float = 0

    @property
    def range(self) -> str:
        if self.type == "choice":
            return f"one of {listing(self.choices, most=20)}"
        if self.type == "boolean":
            return "true or false"
        noun = "a whole number" if self.type == "integer" else "a number"
        floor = f"above {self.low:g}" if self.above_low else f"of at least {self.low:.12g}"
        ceiling = f" and at most {self.high:.12g}" if self.high < _LARGEST else ""
        hole = f", but not between {-self.least_size:g} and {self.least_size:g}" if self.least_size else ""
        return f"{noun} {floor}{ceiling}{hole}"

    def checked(self, value: Any) -> Any:
        if value is None and self.default is None:
            return None
        if not self._admits(value):
            match = nearest(value, self.choices) if isinstance(value, str) else None
            hint = f" Did you mean '{match}'?" if match else ""
            raise refusal(self.name, f"'{self.name}' must be {self.range}.{hint}")
        return int(value) if self.type == "integer" else value

    def _admits(self, value: Any) -> bool:
        if self.type == "choice":
            return isinstance(value, str) and value in self.choices
        if self.type == "boolean" or isinstance(value, bool):
            return self.type == "boolean" and isinstance(value, bool)
        if not isinstance(value, int | float) or not self.low <= value <= self.high:
            return False
        if abs(value) < self.least_size or (self.above_low and value == self.low):
            return False
        return self.type == "number" or value == int(value)


def refusal(name: str, detail: str) -> Invalid:
    return Invalid("invalid_parameter", detail, field=f"params.{name}")


def fill(parameters: list[Parameter], given: Mapping[str, Any], *, owner: str) -> Params:
    """Every parameter's value in force. `owner` names what takes them, for messages."""
    known = {parameter.name: parameter for parameter in parameters}
    for name in given:
        if name not in known:
            detail = f"'{name}' is no parameter of {owner}. {suggestion(name, known)}"
            raise Invalid("unknown_parameter", detail, field=f"params.{name}")
    return {
        name: parameter.checked(given[name]) if name in given else parameter.default
        for name, parameter in known.items()
    }
