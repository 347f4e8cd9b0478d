"""A version's dictionary: each column's label, unit and reason code, and whether it is fixed."""

from collections.abc import Collection, Mapping
from typing import Any

from whytree.problems import Invalid, suggestion

Entries = dict[str, dict[str, Any]]


def merged_dictionary(
    inherited: Entries | None, given: Mapping[str, Any] | None, columns: Collection[str]
) -> Entries | None:
    """A column's entry replaces the inherited one, and null removes it."""
    for name, entry in (given or {}).items():
        if entry is not None and name not in columns and name not in (inherited or {}):
            detail = (
                f"The dictionary names '{name}', and there is no such column. {suggestion(name, columns)}"
            )
            raise Invalid("unknown_column", detail, field=f"dictionary.{name}")
    return {name: entry for name, entry in {**(inherited or {}), **(given or {})}.items() if entry} or None
