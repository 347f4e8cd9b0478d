"""How soon a started service answers, and what its web worker then holds."""

import time
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import Target, print_table, spread
from benchmarks.http.load import load, one_by_one, whytree
from benchmarks.tables import numeric_frame


def run(n_rounds: int) -> list[Target]:
    table = numeric_frame(20_000)
    requests = one_by_one("tree", table)
    seconds, resident, own = [], [], []
    with TemporaryDirectory() as home:
        with whytree(home) as ours:
            ours.store("table", table)
            ours.train("tree", "table", algorithm="cart")
        for _ in range(n_rounds):
            started = time.perf_counter()
            with whytree(home) as ours:
                ours.post("/predict", json=requests[0]).raise_for_status()
                seconds.append(time.perf_counter() - started)
                load(ours, requests)
                memory = ours.web_worker.memory_full_info()
                resident.append(memory.rss / 1e6)
                own.append(memory.uss / 1e6)
    print_table(
        ["Seconds to the first answer", "Resident MB", "Of those, not shared"],
        [[spread(seconds), spread(resident, 0), spread(own, 0)]],
    )
    return [
        Target("the first answer comes within 3 s", median(seconds) <= 3),
        Target("a web worker holds under 130 MB", median(resident) < 130),
    ]
