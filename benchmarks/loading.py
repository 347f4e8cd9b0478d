"""A 100-tree forest on the Adult table, from the database to a web worker's first explained answer."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import orjson
import polars as pl
from sqlalchemy import select

from benchmarks.harness import Target, print_table, race, spread
from benchmarks.http.load import whytree
from benchmarks.quality.accuracy import data_folder
from whytree.operations.core.context import Service
from whytree.operations.registry.catalog import LoadedVersion
from whytree.settings import Settings
from whytree.store.versions import Version


def _train(home: str, table: pl.DataFrame, target: str) -> int:
    """Returns the number of nodes."""
    with whytree(home) as ours:
        ours.store("adult", table)
        version = ours.train("forest", "adult", target, algorithm="random_forest", params={"n_trees": 100})
    return int(version["size"]["nodes"])


def run(n_rounds: int) -> list[Target]:
    entry = orjson.loads((data_folder() / "tables/index.json").read_bytes())["adult"]
    table = pl.read_csv(data_folder() / "tables" / entry["file"]).drop("fold")
    with TemporaryDirectory() as home:
        n_nodes = _train(home, table, entry["target"])
        database = Service(Settings(home=Path(home))).database

        def first_answer() -> None:
            with database.read() as session:
                version = LoadedVersion.load(session, session.scalars(select(Version.id)).one())
            bound = version.inputs.binder.bind(table.head(1).to_dicts())
            version.answerer.answers(bound.values, bound.unseen, explain=True).documents()

        rounds = race({"forest": first_answer}, n_rounds)["forest"]
        database.disconnect()
    seconds, cpu_seconds = [each.seconds for each in rounds], [each.cpu_seconds for each in rounds]
    print_table(
        ["Rows", "Nodes", "Seconds", "CPU seconds"],
        [[f"{table.height:,}", f"{n_nodes:,}", spread(seconds), spread(cpu_seconds)]],
    )
    return [Target("the forest loads and answers in under a second", median(seconds) < 1)]
