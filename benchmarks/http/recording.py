"""/predict under wrk, with and without `record_decisions`."""

from functools import partial
from statistics import median

from benchmarks.harness import Target, alternate, print_table, ratios, spread
from benchmarks.http.load import load, one_by_one, whytree
from benchmarks.tables import numeric_frame

N_CLIENTS = 8


def run(n_rounds: int) -> list[Target]:
    with whytree() as ours:
        table = numeric_frame(20_000)
        ours.store("table", table)
        contenders = {}
        for model in ("unrecorded", "recorded"):
            ours.train(model, "table", algorithm="cart")
            contenders[model] = partial(load, ours, one_by_one(model, table), N_CLIENTS)
        ours.patch("/models/recorded", json={"record_decisions": True}).raise_for_status()
        loads = alternate(contenders, n_rounds)
        if not ours.get("/decisions?model=recorded&limit=1").json()["items"]:
            raise RuntimeError("nothing was recorded")
    rates = {name: [each.rate for each in rounds] for name, rounds in loads.items()}
    shares = {name: ratios(rates[name], rates["unrecorded"]) for name in loads}
    print_table(
        ["", "Requests a second", "Share of the unrecorded rate", "p99, ms"],
        [
            [name, spread(rates[name], 0), spread(shares[name]), spread([each.p99_ms for each in rounds], 1)]
            for name, rounds in loads.items()
        ],
    )
    return [Target("recording keeps at least half of the rate", median(shares["recorded"]) >= 0.5)]
