"""Evaluates rule documents as a caller would, knowing nothing of trees."""

from math import isfinite

OPERATIONS = {
    "=": lambda cell, value: cell == value,
    "in": lambda cell, value: cell in value,
    "not in": lambda cell, value: cell not in value,
    "<=": lambda cell, value: cell <= value,
    ">": lambda cell, value: cell > value,
    "between": lambda cell, value: value[0] < cell <= value[1],
    "not between": lambda cell, value: not value[0] < cell <= value[1],
    "<": lambda cell, value: cell < value,
    ">=": lambda cell, value: cell >= value,
    "missing": lambda cell, value: False,
    "present": lambda cell, value: True,
}


def observe(condition, row):
    """The value that a condition is about, or None."""
    if "weights" not in condition:
        return row[condition["feature"]]
    total = 0.0
    for name, weight in condition["weights"].items():
        if row[name] is None:
            return None
        total += weight * row[name]
    return total if isfinite(total) else None


def holds(condition, row):
    cell = observe(condition, row)
    return condition["or_missing"] if cell is None else OPERATIONS[condition["op"]](cell, condition["value"])


def matching(rules, row):
    return [rule for rule in rules if all(holds(condition, row) for condition in rule["conditions"])]
