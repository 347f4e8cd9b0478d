"""/predict under wrk: beside a bare Flask route, and while a training runs."""

from functools import partial
from statistics import median
from typing import Any

import httpx
import polars as pl

from benchmarks.harness import Target, alternate, print_table, ratios, spread
from benchmarks.load import Load, flask_peer, load, whytree
from benchmarks.tables import numeric_table

BARE, ONE_ROW, TRAINING = "Bare Flask route", "One row with its path", "The same, while a training runs"


def store_table(client: httpx.Client, name: str, n_rows: int) -> list[dict[str, Any]]:
    """Returns the first thousand rows, without their labels."""
    cells, labels = numeric_table(n_rows)
    frame = pl.DataFrame(cells.round(4))
    content = frame.with_columns(y=labels).write_csv().encode()
    client.post("/datasets", params={"name": name}, content=content).raise_for_status()
    return frame.head(1000).to_dicts()


def _while_training(client: httpx.Client, request: object) -> Load:
    training = {"model": "busy", "dataset": "large", "target": "y", "algorithm": "cart", "folds": 100}
    job = client.post("/train?wait=0.5", json=training).raise_for_status().headers["Location"]
    measured = load(client, request)
    client.post(f"{job}/cancel").raise_for_status()  # a 409 would mean that it had ended early
    return measured


def run(n_rounds: int) -> list[Target]:
    with whytree() as ours, flask_peer("bare_flask") as bare:
        rows = store_table(ours, "small", 20_000)
        store_table(ours, "large", 100_000)
        training = {"model": "tree", "dataset": "small", "target": "y", "algorithm": "cart"}
        ours.post("/train", json=training).raise_for_status()
        one_row = {"model": "tree", "row": rows[0]}
        loads = alternate(
            {
                BARE: partial(load, bare, one_row),
                ONE_ROW: partial(load, ours, one_row),
                TRAINING: partial(_while_training, ours, one_row),
            },
            n_rounds,
        )
    rates = {name: [each.rate for each in rounds] for name, rounds in loads.items()}
    p99s = {name: [each.p99_ms for each in rounds] for name, rounds in loads.items()}
    print_table(
        ["", "Requests a second", "Share of the bare route's", "p99, ms"],
        [
            [name, spread(rates[name], 0), spread(ratios(rates[name], rates[BARE])), spread(p99s[name], 1)]
            for name in loads
        ],
    )
    return [
        Target("p99 at most triples during a training", median(ratios(p99s[TRAINING], p99s[ONE_ROW])) <= 3)
    ]
