"""Every route on the shapes that cost most, each request as large as the service takes. One round."""

import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import cycle, islice
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import httpx
import orjson
import polars as pl

from benchmarks.harness import Target, alternate, print_table, ratios, spread
from benchmarks.http.load import Server, whytree
from benchmarks.http.metering import Cost, fetched, metered
from benchmarks.tables import noisy_frame
from whytree.settings import Settings

MOST_WEB_MB, MOST_SECONDS, MOST_PROBE_SECONDS = 400, 10, 1
N_COLD_CALLERS, MOST_COLD_RATIO = 8, 1.3
_MOST_CELLS_SENT = 6_000_000  # about 80 MB of JSON

_FULL_TREE = {"algorithm": "cart", "params": {"pruning": "none"}}
_FOREST = {"algorithm": "random_forest", "params": {"n_trees": 3}}


class Shape(NamedTuple):
    table: Callable[[], pl.DataFrame]
    training: dict[str, Any]


def _graded_frame() -> pl.DataFrame:
    """C4.5 charges for each threshold that it tries, so only on categories does it grow a large tree."""
    grades = (pl.exclude("y") * 2.999).cast(pl.Int8).replace_strict({0: "low", 1: "mid", 2: "high"})
    return noisy_frame(30_000, 20).with_columns(grades)


SHAPES = {
    "Split rows": Shape(_graded_frame, {"algorithm": "c45", "params": {"pruning": "none"}}),
    "Postcodes, forest": Shape(partial(noisy_frame, 30_000, 3, n_categories=4000), _FOREST),
    "Postcodes, tree": Shape(partial(noisy_frame, 30_000, 3, n_categories=4000), _FULL_TREE),
    "2,000 columns": Shape(partial(noisy_frame, 10_000, 2000), _FULL_TREE),
    "1,000 classes": Shape(partial(noisy_frame, 3000, 10, n_classes=1000), _FULL_TREE),
}

# Its route, what tells it from others on that route, and a call that gives the status and the answer's start.
Request = tuple[str, str, Callable[[], tuple[int, bytes]]]


def _reads(ours: Server, table: pl.DataFrame) -> Iterator[Request]:
    version, other = "/models/m/versions/1", table.columns[-2]
    paths = {
        "Rules": [
            f"{version}/rules?{each}" for each in ("limit=10000", "format=text", "format=csv", "format=sets")
        ],
        "Trees and drawings": [f"{version}/tree?format={each}" for each in ("json", "text", "svg", "dot")],
        "Diffs": [f"/models/m/diff?from=1&to=2&limit=10000{each}" for each in ("", "&dataset=table")],
        "Exports": [
            f"{version}/export?approximate=true&format={each}" for each in ("json", "sql", "pmml", "onnx")
        ],
        "Rows": [f"/datasets/table/rows?{each}" for each in ("limit=10000", "format=csv")],
        "Gains": ["/datasets/table/gains?target=y"],
        "Contingency tables": [
            f"/datasets/table/contingency?column=y{each}" for each in ("", f"&column={other}")
        ],
        "Lists": [f"{each}?limit=10000" for each in ("/datasets", "/jobs", "/models/m/versions")],
        "Console pages": [
            f"/console{each}"
            for each in (version, "/models/m/diff", "/datasets/table?target=y", "/train?dataset=table")
        ],
    }
    for route, own in paths.items():
        for path in own:
            yield route, path, (call := cache(partial(fetched, ours, "GET", path)))
            if fitting := re.search(rb"'limit' to at most ([\d,]+)", call()[1]):
                path = re.sub(r"limit=\d+", f"limit={fitting[1].decode().replace(',', '')}", path)
                yield route, path, partial(fetched, ours, "GET", path)


def _writes(ours: Server, table: pl.DataFrame) -> Iterator[Request]:
    post, exported = partial(fetched, ours, "POST"), ours.get("/models/m/versions/1/export").content
    yield "Imports", "", partial(post, "/models/copy/import", exported)
    yield "Uploads", "", partial(post, "/datasets", table.reverse().write_csv().encode())
    yield "Splits", "", partial(post, "/datasets/table/split", b'{"fractions": {"train": 0.5, "test": 0.5}}')


class _Prediction(NamedTuple):
    route: str
    rows: list[dict[str, Any]]
    options: dict[str, Any]
    accept: str = "application/json"


def _predictions(ours: Server, table: pl.DataFrame, offered: list[str]) -> Iterator[Request]:
    features, most_rows = table.drop("y"), Settings.max_predict_rows
    n_rows = min(most_rows, _MOST_CELLS_SENT // features.width)
    full = list(islice(cycle(features.head(n_rows).to_dicts()), n_rows))
    empty: list[dict[str, Any]] = [{}] * most_rows
    parts = [part for part in offered if part not in ("path", "rule", "branches")]
    ours.patch("/models/copy", json={"record_decisions": True}).raise_for_status()
    for each in (
        _Prediction("200 empty rows", empty[:200], {}),
        *(
            _Prediction("Predictions", rows, {"explain": asked})
            for rows in (empty, full)
            for asked in (True, False)
        ),
        _Prediction("Predictions", full, {}, "text/csv"),
        *(_Prediction("Parts of an explanation", full, {"explain": [part]}) for part in parts),
        _Prediction("Recorded predictions", full, {"model": "copy"}),
    ):
        yield from _at_the_limit(ours, each)
    yield "Lists", "decisions", partial(fetched, ours, "GET", "/decisions?limit=10000")


def _at_the_limit(ours: Server, asked: _Prediction) -> Iterator[Request]:
    """If it is refused, it is sent again with as many rows as the refusal says would fit."""
    body = orjson.dumps(
        {"model": "m", "version": 1, "allow_absent": True, **asked.options, "rows": asked.rows}
    )
    call = cache(partial(fetched, ours, "POST", "/predict", body, Accept=asked.accept))
    yield (
        asked.route,
        f"{len(asked.rows):,} rows of {len(asked.rows[0])}, {asked.options}, {asked.accept}",
        call,
    )
    if fitting := re.search(rb"at most ([\d,]+) rows", call()[1]):
        yield from _at_the_limit(ours, asked._replace(rows=asked.rows[: int(fitting[1].replace(b",", b""))]))


def _costs(shape: Shape) -> Iterator[tuple[str, int, Cost]]:
    table = shape.table()
    single = {"model": "m", "version": 1, "row": table.drop("y").row(0, named=True)}

    def probe(client: httpx.Client) -> None:
        client.get("/health").raise_for_status()
        client.post("/predict", json=single).raise_for_status()

    with whytree() as ours:
        ours.store("table", table)
        ours.store("half", table.unique("y", maintain_order=True).vstack(table.tail(table.height // 2)))
        version, _ = (ours.train("m", dataset, **shape.training) for dataset in ("table", "half"))
        print(f"{version['size']}", file=sys.stderr)
        for number in (1, 2):
            ours.post("/predict", json=single | {"version": number}).raise_for_status()
        loaded = ours.web_worker.memory_info().rss
        requests = (
            _reads(ours, table),
            _writes(ours, table),
            _predictions(ours, table, version["capabilities"]["explain"]),
        )
        for route, label, call in (each for own in requests for each in own):
            held = (ours.web_worker.memory_info().rss - loaded) / 1e6
            with metered(ours, probe) as cost:
                status, start = call()
            cost.web_mb += max(held, 0)  # what earlier requests left behind counts too
            print(
                f"{route}, {label}: {status}, {cost}, {start[:300] if status >= 400 else ''!r}",
                file=sys.stderr,
            )
            yield route, status, cost


def run(_n_rounds: int) -> list[Target]:
    cells: dict[str, dict[str, list[tuple[int, Cost]]]] = {}
    for name, shape in SHAPES.items():
        for route, status, cost in _costs(shape):
            cells.setdefault(route, {}).setdefault(name, []).append((status, cost))

    def worst(found: list[tuple[int, Cost]]) -> str:
        seconds, web, bulk = (
            max(getattr(cost, of) for _, cost in found) for of in ("seconds", "web_mb", "bulk_mb")
        )
        return f"{seconds:.1f} s, {web:.0f} + {bulk:.0f} MB" + " \\*" * any(
            status == 413 for status, _ in found
        )

    print_table(["", *SHAPES], [[route, *map(worst, own.values())] for route, own in cells.items()])
    every = [each for own in cells.values() for found in own.values() for each in found]
    slowest = max(cost.slowest_probe for _, cost in every)
    print(f"\n{len(every)} requests. Beside them, /health and one row together took at most {slowest:.2f} s.")
    return [
        Target("every request is answered or refused", all(status < 500 for status, _ in every)),
        Target(f"each within {MOST_SECONDS} s", all(cost.seconds <= MOST_SECONDS for _, cost in every)),
        Target(
            f"the web worker adds under {MOST_WEB_MB} MB", all(cost.web_mb < MOST_WEB_MB for _, cost in every)
        ),
        Target(
            f"/health and one row take under {MOST_PROBE_SECONDS} s meanwhile", slowest < MOST_PROBE_SECONDS
        ),
    ]


def cold_callers(n_rounds: int) -> list[Target]:
    table = noisy_frame(30_000, 10)
    body = orjson.dumps({"model": "m", "row": table.drop("y").row(0, named=True)})

    def peak_mb(n_callers: int) -> float:
        with whytree(home) as ours, ThreadPoolExecutor(n_callers) as pool, metered(ours) as cost:
            calls = [pool.submit(ours.post, "/predict", content=body) for _ in range(n_callers)]
            for call in calls:
                call.result().raise_for_status()
        return cost.web_mb

    with TemporaryDirectory() as home:
        with whytree(home) as ours:
            ours.store("table", table)
            n_nodes = ours.train("m", "table", algorithm="random_forest")["size"]["nodes"]
        one, many = alternate({str(n): partial(peak_mb, n) for n in (1, N_COLD_CALLERS)}, n_rounds).values()
    print_table(
        ["Nodes", "MB added by one caller", f"By {N_COLD_CALLERS}", "Times"],
        [[f"{n_nodes:,}", spread(one, 0), spread(many, 0), spread(ratios(many, one))]],
    )
    claim = f"{N_COLD_CALLERS} callers peak within {MOST_COLD_RATIO} times one"
    return [Target(claim, median(ratios(many, one)) <= MOST_COLD_RATIO)]
