"""The slowest hundredth of /predict's answers, idle and while a forest trains on every core."""

from collections.abc import Sequence
from functools import partial
from statistics import median

from benchmarks.harness import Target, alternate, print_table, ratios, spread
from benchmarks.http.load import Load, Server, load, one_by_one, whytree
from benchmarks.tables import numeric_frame

IDLE, TRAINING = "Idle", "While a forest trains"


def _while_training(ours: Server, requests: Sequence[object]) -> Load:
    training = {
        "model": "busy",
        "dataset": "table",
        "target": "y",
        "algorithm": "random_forest",
        "folds": 100,
    }
    job = ours.post("/train?wait=0.5", json=training).raise_for_status().headers["Location"]
    measured = load(ours, requests)
    ours.post(f"{job}/cancel").raise_for_status()  # a 409 would mean that it had ended early
    return measured


def run(n_rounds: int) -> list[Target]:
    table = numeric_frame(20_000)
    requests = one_by_one("tree", table)
    with whytree() as ours:
        ours.store("table", table)
        ours.train("tree", "table", algorithm="cart")
        loads = alternate(
            {IDLE: partial(load, ours, requests), TRAINING: partial(_while_training, ours, requests)},
            n_rounds,
        )
    p99s = {name: [each.p99_ms for each in rounds] for name, rounds in loads.items()}
    times = {name: ratios(p99s[name], p99s[IDLE]) for name in loads}
    print_table(
        ["", "Requests a second", "p99, ms", "Times the idle p99"],
        [
            [name, spread([each.rate for each in rounds], 0), spread(p99s[name], 1), spread(times[name])]
            for name, rounds in loads.items()
        ],
    )
    return [Target("p99 at most triples while a forest trains", median(times[TRAINING]) <= 3)]
