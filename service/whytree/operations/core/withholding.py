"""A caller who may only predict sees no more of the stored rows than the rules show."""

from contextvars import ContextVar
from typing import Any

may_see_data: ContextVar[bool] = ContextVar("may_see_data", default=True)

LEAST_GROUP_ROWS = 10
_WITHHELD = "This warning quotes cells of a dataset. It takes the role 'train' to read it."
QUOTING_CELLS = frozenset(
    """ambiguous_century ambiguous_dates ambiguous_number ambiguous_times codes_as_text
    dates_as_text day_numbers final_zeros footnote_marks footnote_rows header_looks_like_data
    header_rows joined_blocks merged_categories numbers_as_text possible_missing_marker
    second_table section_headings side_notes similar_categories times times_as_text title_rows
    totals_row units_row unreadable_cells unseen_class""".split()  # noqa: SIM905
)


def for_caller(document: dict[str, Any]) -> dict[str, Any]:
    """A version or an evaluation, with the warnings and groups that the caller may read."""
    if may_see_data.get():
        return document
    warnings = [
        each | {"message": _WITHHELD} if each["code"] in QUOTING_CELLS else each
        for each in document["warnings"]
    ]
    return {name: each for name, each in document.items() if name != "groups"} | {"warnings": warnings}


def without_small_groups(evaluation: dict[str, Any]) -> dict[str, Any]:
    """The figures of a handful of rows say too much about each of them."""
    if "groups" not in evaluation:
        return evaluation
    return evaluation | {
        "groups": [each for each in evaluation["groups"] if each["rows"] >= LEAST_GROUP_ROWS]
    }
