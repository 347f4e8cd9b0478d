"""A web worker's memory over 200,000 requests that go round 500 versions. One long round."""

from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory

from benchmarks.harness import Target, print_table
from benchmarks.http.load import load, one_by_one, whytree
from benchmarks.tables import numeric_frame

N_REQUESTS, N_VERSIONS, N_STAGES = 200_000, 500, 5
ROWS_PER_VERSION = 40
MOST_GROWTH = 1.05


def run(_n_rounds: int) -> list[Target]:
    table = numeric_frame(2_000)
    singles = one_by_one("tree", table)[:ROWS_PER_VERSION]
    requests = [each | {"version": version + 1} for version in range(N_VERSIONS) for each in singles]
    n_requests, stages = 0.0, []
    with TemporaryDirectory() as home:
        with whytree(home) as ours:
            ours.store("table", table)
            ours.train("tree", "table", algorithm="cart", params={"pruning": "none"})
            exported = ours.get("/models/tree/versions/1/export?format=json").raise_for_status().content
            with ThreadPoolExecutor(8) as pool:
                copies = [
                    pool.submit(ours.post, "/models/tree/import", content=exported)
                    for _ in range(N_VERSIONS - 1)
                ]
            for copy in copies:
                copy.result().raise_for_status()
        with whytree(home) as ours:
            for stage in range(1, N_STAGES + 1):
                while n_requests < N_REQUESTS * stage / N_STAGES:
                    n_sent = int(load(ours, requests, seconds=5).n_requests)
                    n_requests += n_sent
                    turn = n_sent % len(requests)
                    requests = requests[turn:] + requests[:turn]
                stages.append((n_requests, ours.web_worker.memory_info().rss / 1e6))
    print_table(["Requests", "Resident MB"], [[f"{count:,.0f}", f"{mb:.1f}"] for count, mb in stages])
    return [
        Target("memory grows by under 5% after the first fifth", stages[-1][1] < MOST_GROWTH * stages[0][1])
    ]
