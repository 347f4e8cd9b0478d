"""/predict under wrk, beside a bare Flask route and a hand-written service."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from statistics import median
from tempfile import NamedTemporaryFile

import pandas as pd
import polars as pl
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import Target, alternate, print_table, ratios, spread
from benchmarks.http.load import Load, Server, flask_peer, load, load_arrow, one_by_one, whytree
from benchmarks.tables import numeric_frame

BARE, THEIRS, TREE = "Bare Flask route", "Hand-written, one row", "One row"
FOREST, BOOSTED = "One row, random forest", "One row, boosting"
CARD, POLICY = "One row, scorecard", "One row with a policy"
THEIR_BATCH, THEIR_PLAIN = "Hand-written, 1,000 rows", "Hand-written, 1,000 rows without paths"
BATCH, PLAIN = "1,000 rows", "1,000 rows with `explain: false`"
BY_ARROW = "1,000 rows by Arrow, with their rules"
MIXED, MIXED_BY_ARROW = "1,000 mixed rows", "1,000 mixed rows by Arrow"
# The machine's speed drifts within seconds, so many short turns give steadier ratios than a few long ones.
_TURNS_A_ROUND = 4
# Whose rate is divided by whose, and the least that the ratio may be.
GOALS = [
    (TREE, BARE, 0.75),
    (POLICY, BARE, 0.8),
    (TREE, THEIRS, 5),
    (CARD, TREE, 0.95),
    (FOREST, TREE, 0.5),
    (BOOSTED, TREE, 0.5),
    (BATCH, THEIR_BATCH, 5),
    (PLAIN, THEIR_BATCH, 12),
    (BY_ARROW, BATCH, 3),
    (MIXED_BY_ARROW, MIXED, 1),
]


@contextmanager
def _handwritten(table: pl.DataFrame, n_leaves: int) -> Iterator[Server]:
    model = DecisionTreeClassifier(max_leaf_nodes=n_leaves, random_state=0)
    model.fit(pd.DataFrame(table.drop("y").to_dict(as_series=False)), table["y"].to_numpy())
    with NamedTemporaryFile(buffering=0) as file:
        pickle.dump(model, file)
        with flask_peer("handwritten_flask:create_app()", MODEL=file.name) as server:
            yield server


def _policy(columns: list[str]) -> dict[str, object]:
    """Three rules that few rows meet, so that most go through them all, and three bands."""
    rules = [
        {"when": [{"feature": name, "op": "<", "value": -2}], "action": "decline"} for name in columns[:3]
    ]
    bands = [{"action": "approve", "below": 0.1}, {"action": "refer", "below": 0.3}, {"action": "decline"}]
    return {"rules": rules, "bands": bands}


def _mixed(table: pl.DataFrame) -> pl.DataFrame:
    """Ten of the columns become whole numbers, and eight categories."""
    whole, named = pl.col(table.columns[:10]), pl.col(table.columns[10:18])
    return table.with_columns(
        (whole * 100).cast(pl.Int64), named.round().cast(pl.String).str.replace("^", "level ")
    )


def _measure(n_rounds: int) -> dict[str, list[Load]]:
    table = numeric_frame(20_000)
    singles = one_by_one("tree", table)
    batch = {"model": "tree", "rows": [each["row"] for each in singles]}
    plain = batch | {"explain": False}
    with whytree() as ours, flask_peer("bare_flask:app") as bare:
        ours.store("table", table)
        n_leaves = ours.train("tree", "table", algorithm="cart")["size"]["leaves"]
        for algorithm in ("random_forest", "gradient_boosting"):
            ours.train(algorithm, "table", algorithm=algorithm, params={"n_trees": 100})
        ours.train("card", "table", algorithm="scorecard")
        ours.train("decided", "table", algorithm="cart")
        ours.post("/policy", json={"model": "decided", **_policy(table.columns)}).raise_for_status()
        ours.store("mixed", _mixed(table))
        ours.train("mixed", "mixed", algorithm="cart")
        rows, mixed = (each.drop("y").head(1000) for each in (table, _mixed(table)))
        with _handwritten(table, n_leaves) as theirs:
            loads = {
                THEIRS: (theirs, singles),
                POLICY: (ours, one_by_one("decided", table)),
                BARE: (bare, singles),
                TREE: (ours, singles),
                CARD: (ours, one_by_one("card", table)),
                FOREST: (ours, one_by_one("random_forest", table)),
                BOOSTED: (ours, one_by_one("gradient_boosting", table)),
                THEIR_BATCH: (theirs, [batch]),
                THEIR_PLAIN: (theirs, [plain]),
                BATCH: (ours, [batch]),
                PLAIN: (ours, [plain]),
                MIXED: (ours, [{"model": "mixed", "rows": mixed.to_dicts()}]),
            }
            entrants = {name: partial(load, *each, seconds=1) for name, each in loads.items()}
            entrants[BY_ARROW] = partial(load_arrow, ours, "tree", rows, seconds=1)
            entrants[MIXED_BY_ARROW] = partial(load_arrow, ours, "mixed", mixed, seconds=1)
            return alternate(entrants, _TURNS_A_ROUND * n_rounds)


def run(n_rounds: int) -> list[Target]:
    loads = _measure(n_rounds)
    rates = {name: [each.rate for each in rounds] for name, rounds in loads.items()}
    cpu_ms = {name: [each.cpu_ms for each in rounds] for name, rounds in loads.items()}
    print_table(
        ["", "Requests a second", "CPU ms a request"],
        [[name, spread(rates[name], 0), spread(cpu_ms[name])] for name in loads],
    )
    print()
    print_table(
        ["", "Against", "Times its rate", "The same by CPU time", "Target"],
        [
            [
                name,
                peer,
                spread(ratios(rates[name], rates[peer])),
                spread(ratios(cpu_ms[peer], cpu_ms[name])),
                str(least),
            ]
            for name, peer, least in GOALS
        ],
    )
    return [
        Target(
            f"{name}: {least} times the rate of '{peer}'", median(ratios(rates[name], rates[peer])) >= least
        )
        for name, peer, least in GOALS
    ]
