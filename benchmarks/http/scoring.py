"""Half a million rows through the engine and through POST /score, beside YDF's bare prediction."""

from collections.abc import Callable
from functools import partial
from statistics import median

from benchmarks import contenders
from benchmarks.harness import Target, print_table, race, ratios, spread
from benchmarks.http.load import whytree
from benchmarks.tables import BOOSTING, as_sample, config, numeric_frame
from whytree.engine.train import train

N_ROWS, N_TRAINING_ROWS = 500_000, 50_000
TREE = {"pruning": "none", "max_leaves": 200}
PEER, ENGINE = "YDF predicts with 100 boosted trees of 31 leaves", "The engine does"
BOOSTED, SINGLE = "`POST /score` with them", "`POST /score` with a tree of 200 leaves"
MOST_TIMES = {ENGINE: 1, BOOSTED: 8, SINGLE: 5}


def run(n_rounds: int) -> list[Target]:
    table = numeric_frame(N_ROWS + N_TRAINING_ROWS)
    frames = table.head(N_TRAINING_ROWS), table.tail(N_ROWS)
    sample, rows = (as_sample(each.drop("y").to_numpy(), each["y"].to_numpy()) for each in frames)
    model = train(sample, config("gradient_boosting", **BOOSTING)).model
    with whytree() as ours:
        for name, frame in zip(("training", "rows"), frames, strict=True):
            ours.store(name, frame)
        ours.train("boosted", "training", algorithm="gradient_boosting", params=BOOSTING)
        ours.train("single", "training", algorithm="cart", params=TREE)
        entrants: dict[str, Callable[[], object]] = {
            PEER: contenders.ydf_boosted_prediction(sample, rows),
            ENGINE: partial(model.predict, rows.values),
            BOOSTED: partial(ours.run, "/score", {"model": "boosted", "dataset": "rows"}),
            SINGLE: partial(ours.run, "/score", {"model": "single", "dataset": "rows"}),
        }
        seconds = {
            name: [each.seconds for each in rounds] for name, rounds in race(entrants, n_rounds).items()
        }
    times = {name: ratios(each, seconds[PEER]) for name, each in seconds.items()}
    print_table(
        ["", "Seconds", "Times YDF's time"],
        [[name, spread(seconds[name]), spread(times[name])] for name in times],
    )
    return [
        Target(f"{name}: at most {most} times YDF's time", median(times[name]) <= most)
        for name, most in MOST_TIMES.items()
    ]
