"""What ten times the rows, columns, categories, classes, trees, versions or decisions cost each route."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import truediv
from tempfile import TemporaryDirectory
from typing import NamedTuple

import orjson

from benchmarks.harness import Target, print_table
from benchmarks.http.load import Server, whytree
from benchmarks.http.metering import Cost, fetched, metered
from benchmarks.tables import noisy_frame

# Where a route's job grows tenfold, and where it does not grow. The margins are for the machine's drift.
MOST_GROWTH, MOST_DRIFT = 15, 2.5
_OF_MODEL, _OF_TABLE = {"columns", "categories", "classes"}, {"rows", "columns"}
# What is in a route's answer, or has to be read for it. Other routes go by `_OF_MODEL`.
_GROWS_WITH = {
    "Predict, forest": {*_OF_MODEL, "trees"},
    "Export, forest": {*_OF_MODEL, "trees"},
    "Diff on the table": _OF_MODEL | _OF_TABLE,
    "Versions": {"columns", "classes", "versions"},
    "Contingency": _OF_MODEL | _OF_TABLE,
    **dict.fromkeys(("Gains", "Download", "Upload", "Split"), _OF_TABLE),
}
# Below these, a figure is mostly noise and fixed costs.
_LEAST_SECONDS, _LEAST_MB = 0.05, 20


class Sizes(NamedTuple):
    rows: int = 20_000
    columns: int = 20
    categories: int = 100
    classes: int = 5
    trees: int = 20
    versions: int = 20
    decisions: int = 10_000


def _fill(ours: Server, sizes: Sizes, csv: bytes, rows: list[dict[str, object]]) -> None:
    """The models' leaves are capped, so that they stay the same size whatever the table's."""
    ours.post("/datasets?name=table", content=csv).raise_for_status()
    for most in (500, 400):
        ours.train("tree", "table", algorithm="cart", params={"pruning": "none", "max_leaves": most})
    ours.train(
        "forest", "table", algorithm="random_forest", params={"n_trees": sizes.trees, "max_leaves": 500}
    )
    ours.patch("/models/tree", json={"record_decisions": True}).raise_for_status()
    for batch in range(sizes.decisions // len(rows)):
        references = [f"case {batch} {place}" for place in range(len(rows))]
        ours.post(
            "/predict", json={"model": "tree", "rows": rows, "references": references}
        ).raise_for_status()
    exported = ours.get("/models/tree/versions/1/export").content
    with ThreadPoolExecutor(2) as pool:
        list(
            pool.map(
                lambda _: ours.post("/models/many/import", content=exported).raise_for_status(),
                range(sizes.versions),
            )
        )


def _requests(
    ours: Server, csv: bytes, rows: list[dict[str, object]]
) -> dict[str, Callable[[], tuple[int, bytes]]]:
    get, post = partial(partial, fetched, ours, "GET"), partial(partial, fetched, ours, "POST")
    version = "/models/tree/versions/1"
    return {
        "Predict, tree": post("/predict", orjson.dumps({"model": "many", "rows": rows})),
        "Predict, forest": post("/predict", orjson.dumps({"model": "forest", "rows": rows})),
        "Predict, recorded": post("/predict", orjson.dumps({"model": "tree", "rows": rows})),
        "Rules": get(f"{version}/rules?limit=10000"),
        "Drawing": get(f"{version}/tree?format=svg"),
        "Diff on the table": get("/models/tree/diff?from=1&to=2&dataset=table"),
        "Export, SQL": get(f"{version}/export?format=sql"),
        "Export, forest": get("/models/forest/versions/1/export"),
        "Versions": get("/models/many/versions?limit=10000"),
        "Decisions": get("/decisions?model=tree&limit=1000"),
        "One reference": get("/decisions?reference=case+0+0"),
        "Gains": get("/datasets/table/gains?target=y"),
        "Contingency": get("/datasets/table/contingency?column=y&column=postcode"),
        "Download": get("/datasets/table/rows?format=csv"),
        "Upload": post("/datasets", csv),
        "Split": post("/datasets/table/split", b'{"fractions": {"train": 0.5, "test": 0.5}}'),
    }


def _costs(sizes: Sizes) -> Iterator[tuple[str, Cost]]:
    table = noisy_frame(sizes.rows, sizes.columns, n_categories=sizes.categories, n_classes=sizes.classes)
    csv, rows = table.write_csv().encode(), table.drop("y").head(1000).to_dicts()
    with TemporaryDirectory() as home:
        with whytree(home) as ours:
            _fill(ours, sizes, csv, rows)
        with whytree(home) as ours:
            for name, call in _requests(ours, csv, rows).items():
                ours.renew_web_worker()  # an old one has memory to spare, and remembers what it has answered
                with metered(ours) as cost:
                    status, start = call()
                if status >= 400:
                    raise RuntimeError(f"{name}: {start!r}")
                print(f"{sizes}, {name}: {cost}", file=sys.stderr)
                yield name, cost


def run(_n_rounds: int) -> list[Target]:
    usual = dict(_costs(Sizes()))
    grown = {name: dict(_costs(Sizes(**{name: 10 * size}))) for name, size in Sizes()._asdict().items()}

    def growth(route: str, costs: dict[str, Cost]) -> tuple[float, float]:
        before, after = usual[route], costs[route]
        seconds = (max(each.seconds, _LEAST_SECONDS) for each in (after, before))
        memory = (max(each.web_mb + each.bulk_mb, _LEAST_MB) for each in (after, before))
        return truediv(*seconds), truediv(*memory)

    print_table(
        ["", "Usual", *(name.capitalize() for name in grown)],
        [
            [
                route,
                f"{cost.seconds:.2f} s, {cost.web_mb + cost.bulk_mb:.0f} MB",
                *("{:.1f}, {:.1f}".format(*growth(route, costs)) for costs in grown.values()),
            ]
            for route, cost in usual.items()
        ],
    )
    found = [
        (name in _GROWS_WITH.get(route, _OF_MODEL), max(growth(route, costs)))
        for route in usual
        for name, costs in grown.items()
    ]
    return [
        Target(
            f"time and memory grow at most {most} times where the job {does}",
            all(times <= most for grows, times in found if grows == wanted),
        )
        for wanted, most, does in ((True, MOST_GROWTH, "grows"), (False, MOST_DRIFT, "does not"))
    ]
