"""The pages that list datasets and look into one."""

from itertools import chain
from typing import get_args

from flask import request

from whytree.api.common.routing import current_service
from whytree.console.pages import Pages, render
from whytree.engine.model.columns import ColumnType
from whytree.operations.datasets import statistics, storing
from whytree.problems import Invalid, TooLarge
from whytree.tables.table import Format

pages = Pages("datasets")

_N_LISTED = 50
_N_FIRST_ROWS = 10


@pages.page("/datasets", role="train")
def list_datasets() -> str:
    page = storing.list_datasets(current_service(), limit=_N_LISTED, cursor=request.args.get("cursor"))
    return render("datasets.html", page=page, formats=get_args(Format))


@pages.page("/datasets/<ref>", role="train")
def show_dataset(ref: str) -> str:
    service, target = current_service(), request.args.get("target")
    dataset = storing.get_dataset(service, ref)
    gains, refusal = None, None
    if target:
        try:
            gains = statistics.gains(service, ref, target=target)
        except (Invalid, TooLarge) as problem:
            refusal = problem.detail
    return render(
        "dataset.html",
        dataset=dataset,
        rows=list(chain(*storing.page_of_rows(service, ref, limit=_N_FIRST_ROWS, cursor=None)[0])),
        types=get_args(ColumnType),
        target=target,
        gains=gains,
        refusal=refusal,
    )
