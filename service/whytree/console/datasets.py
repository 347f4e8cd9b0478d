"""The pages that list datasets and look into one."""

from collections import defaultdict
from functools import partial
from itertools import chain
from typing import Any, get_args

from flask import request

from whytree.api.common.routing import current_service
from whytree.console.pages import Pages, attempt, render
from whytree.engine.model.columns import ColumnType
from whytree.operations.datasets import statistics, storing
from whytree.problems import Invalid
from whytree.tables.table import Format

pages = Pages("datasets")

_N_LISTED = 50
_N_FIRST_ROWS = 10
_MOST_CELLS_CROSSED = 2500


@pages.page("/datasets", "list_datasets")
def list_datasets() -> str:
    page = storing.list_datasets(current_service(), limit=_N_LISTED, cursor=request.args.get("cursor"))
    return render("datasets.html", page=page, formats=get_args(Format))


@pages.page("/datasets/<ref>", "get_dataset", "get_rows", "get_gains", "get_contingency")
def show_dataset(ref: str) -> str:
    service, target = current_service(), request.args.get("target")
    dataset = storing.get_dataset(service, ref)
    gains, refusal = (
        attempt(partial(statistics.gains, service, ref, target=target)) if target else (None, None)
    )
    crossed = request.args.getlist("cross")[:2]
    counts, not_crossed = attempt(partial(_cross_table, ref, crossed)) if len(crossed) == 2 else (None, None)
    return render(
        "dataset.html",
        dataset=dataset,
        rows=list(chain(*storing.page_of_rows(service, ref, limit=_N_FIRST_ROWS, cursor=None)[0])),
        types=get_args(ColumnType),
        target=target,
        gains=gains,
        refusal=refusal,
        crossed=crossed,
        counts=counts,
        not_crossed=not_crossed,
    )


def _cross_table(ref: str, columns: list[str]) -> dict[Any, dict[Any, int]]:
    cells = statistics.contingency(current_service(), ref, columns)["cells"]
    if len(cells) > _MOST_CELLS_CROSSED:
        raise Invalid("too_many_cells", "These have too many values for a page. Choose columns with fewer.")
    counts = defaultdict[Any, dict[Any, int]](dict)
    for cell in cells:
        counts[cell["values"][0]][cell["values"][1]] = cell["count"]
    return counts
