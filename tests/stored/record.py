"""Records a database with a model of each kind, and its answers: python -m tests.stored.record NAME

Record one for each release, and never change it afterwards. Add a line to MODELS with each new kind of model.
"""

import lzma
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from tests.api.calls import PENGUINS, SUNNY, predict, succeeded, train, train_tennis, upload
from tests.servers import Server

FOLDER = Path(__file__).parent
MODELS = {
    "id3": {"algorithm": "id3", "params": {"max_depth": 3}},
    "c45": {"algorithm": "c45", "validation_fraction": 0.25},
    "cart": {"algorithm": "cart", "target": "sex"},
    "regression": {"algorithm": "cart", "target": "body_mass_g", "params": {"max_leaves": 8}},
    "rule-list": {"algorithm": "c45", "params": {"pruning": "rule"}},
    "intervals": {"algorithm": "id3", "params": {"numeric": "intervals", "max_depth": 2}},
    "oblique": {"algorithm": "oblique", "target": "sex", "costs": {"male": {"female": 3}}},
    "model-tree": {"algorithm": "model_tree", "target": "body_mass_g"},
    "compact": {"algorithm": "compact", "target": "body_mass_g"},
    "forest": {"algorithm": "random_forest", "params": {"n_trees": 3}},
    "adaboost": {"algorithm": "adaboost", "target": "sex", "cutoff": 0.4, "params": {"n_trees": 3}},
    "adaboost-r2": {
        "algorithm": "adaboost",
        "target": "body_mass_g",
        "params": {"n_trees": 3, "max_depth": 3},
    },
    "boosting": {"algorithm": "gradient_boosting", "params": {"n_trees": 2}},
}


def observe(client):
    """All that a caller can read, by path."""
    rows = client.get("/datasets/penguins/rows?limit=8").json()["items"]
    rows += [row | {"island": "Anvers", "flipper_length_mm": None} for row in rows[:2]]
    paths = ["/datasets", "/datasets/penguins/rows?limit=400", "/jobs", "/models", "/decisions"]
    seen = {}
    for model in client.get("/models").json()["items"]:
        own = f"/models/{model['name']}"
        paths += [f"{own}/versions", f"{own}/rules", f"{own}/history", f"{own}/versions/latest/evaluations"]
        if not model["record_decisions"]:  # or looking would change what there is to see
            seen[f"/predict {model['name']}"] = predict(client, model["name"], rows=rows)
    return seen | {path: client.get(path).json() for path in paths}


def record(name):
    with TemporaryDirectory() as home:
        server = Server(home)
        try:
            client = server.client
            upload(client, PENGUINS, name="penguins")
            for model, fields in MODELS.items():
                train(client, model, **{"dataset": "penguins", "target": "species", **fields})
            succeeded(client.post("/prune", json={"model": "c45"}))
            succeeded(client.post("/evaluate", json={"model": "c45", "dataset": "penguins"}))
            client.put("/models/c45/aliases/production", json={"version": 1}).raise_for_status()
            train_tennis(client)
            client.patch("/models/tennis", json={"record_decisions": True}).raise_for_status()
            predict(client, "tennis", row=SUNNY, reference="first")
            seen = observe(client)
        finally:
            server.stop()
        with closing(sqlite3.connect(Path(home, "whytree.db"))) as database:
            dump = "\n".join(database.iterdump())
    (FOLDER / f"{name}.sql.xz").write_bytes(lzma.compress(dump.encode()))
    (FOLDER / f"{name}.json.xz").write_bytes(lzma.compress(orjson.dumps(seen)))


if __name__ == "__main__":
    record(sys.argv[1])
