"""Records all that later releases must keep to: python -m tests.stored.record NAME

NAME.sql.xz is a database with a model of each kind. NAME.json.xz has what the service answered about it, each
model's export, the OpenAPI file and the signatures. Add a line to MODELS with each new kind of model.
"""

import io
import lzma
import sqlite3
import sys
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson
import pandas as pd
from lightgbm import LGBMClassifier

from tests.api.calls import (
    PENGUINS,
    SUNNY,
    edit,
    predict,
    prune,
    set_policy,
    store,
    succeeded,
    train,
    train_tennis,
    upload,
)
from tests.servers import Server
from tests.stored import interfaces

FOLDER = Path(__file__).parent
MODELS = {
    "id3": {"algorithm": "id3", "params": {"max_depth": 3}},
    "c45": {"algorithm": "c45", "validation_fraction": 0.25},
    "stump": {"algorithm": "stump", "class_weights": "balanced"},
    "cart": {"algorithm": "cart", "target": "sex"},
    "regression": {"algorithm": "cart", "target": "body_mass_g", "params": {"max_leaves": 8}},
    "rule-list": {"algorithm": "c45", "params": {"pruning": "rule"}},
    "intervals": {"algorithm": "id3", "params": {"numeric": "intervals", "max_depth": 2}},
    "ranges": {"algorithm": "cart", "params": {"numeric": "range", "max_leaves": 6, "pruning": "none"}},
    "oblique": {"algorithm": "oblique", "target": "sex", "costs": {"male": {"female": 3}}},
    "model-tree": {"algorithm": "model_tree", "target": "body_mass_g"},
    "compact": {"algorithm": "compact", "target": "body_mass_g"},
    "bagging": {"algorithm": "bagging", "target": "body_mass_g", "params": {"n_trees": 2, "max_depth": 3}},
    "forest": {"algorithm": "random_forest", "params": {"n_trees": 3}},
    "adaboost": {"algorithm": "adaboost", "target": "sex", "cutoff": 0.4, "params": {"n_trees": 3}},
    "adaboost-r2": {
        "algorithm": "adaboost",
        "target": "body_mass_g",
        "params": {"n_trees": 3, "max_depth": 3},
    },
    "boosting": {"algorithm": "gradient_boosting", "params": {"n_trees": 2}},
    "boosting-two-classes": {"algorithm": "gradient_boosting", "target": "sex", "params": {"n_trees": 2}},
    "boosting-regression": {
        "algorithm": "gradient_boosting",
        "target": "body_mass_g",
        "monotone": {"flipper_length_mm": 1},
        "params": {"n_trees": 2},
    },
    "dates-and-booleans": {
        "algorithm": "cart",
        "dataset": "visits",
        "target": "is_late",
        "params": {"pruning": "none"},
    },
    "missing-or-not": {
        "algorithm": "cart",
        "dataset": "undated-visits",
        "target": "is_late",
        "params": {"pruning": "none"},
    },
    "auto": {"algorithm": "auto", "target": "sex", "validation_fraction": 0.25},
    "auto-classes": {"algorithm": "auto"},
    "auto-regression": {"algorithm": "auto", "target": "body_mass_g", "params": {"max_leaves": 8}},
    "card": {
        "algorithm": "scorecard",
        "target": "sex",
        "validation_fraction": 0.25,
        "params": {"even_odds": 600, "points_to_double_odds": -40},
    },
    "card-regression": {"algorithm": "scorecard", "target": "bill_depth_mm", "params": {"max_rules": 6}},
    "ordered": {
        "algorithm": "cart",
        "features": ["island", "bill_length_mm"],
        "ordered": {"island": ["Torgersen", "Biscoe", "Dream"]},
    },
    "groups-and-counts": {
        "algorithm": "cart",
        "dataset": "counted-visits",
        "target": "is_late",
        "group": "customer",
        "weight": "n",
        "weight_is_count": True,
        "folds": 3,
    },
}
POLICY = {
    "rules": [
        {"name": "far", "when": [{"feature": "island", "op": "=", "value": "Anvers"}], "action": "refer"},
        {"name": "late", "when": [{"feature": "day", "op": ">=", "value": "2024-03-20"}], "action": "refer"},
        {"rule": "R1", "action": "ring"},
    ],
    "bands": [{"action": "release", "below": 0.4}, {"action": "ring"}],
    "columns": {"day": "date"},
    "dictionary": {"body_mass_g": {"label": "Mass", "unit": "g"}},
}
# The penguins have no dates and no booleans.
VISITS = [
    {"day": f"2024-03-{day:02}", "is_new": day % 3 == 0, "is_late": day > 14 and day % 3 != 0}
    for day in range(1, 29)
]
COUNTED_VISITS = [visit | {"customer": f"c{at // 2}", "n": 1 + at % 5} for at, visit in enumerate(VISITS)]
UNDATED_VISITS = [visit | {"day": None} if visit["is_late"] else visit for visit in VISITS]


def releases():
    return sorted(path.name.removesuffix(".sql.xz") for path in FOLDER.glob("*.sql.xz"))


@cache
def recorded(name):
    return orjson.loads(lzma.decompress((FOLDER / f"{name}.json.xz").read_bytes()))


def _rows(client):
    """Rows that every model can answer, with a category that training never saw and a missing value."""
    penguins = client.get("/datasets/penguins/rows?limit=400").json()["items"][3::34]
    rows = [penguin | visit for penguin, visit in zip(penguins, VISITS[::2], strict=False)]
    return rows + [row | {"island": "Anvers", "flipper_length_mm": None, "day": None} for row in rows[1::4]]


def observe(client, rows):
    """All that a caller can read, by path."""
    paths = ["/datasets", "/datasets/penguins/rows?limit=400", "/datasets/visits/rows", "/jobs", "/models"]
    paths += ["/decisions", "/models/tennis/monitoring"]
    seen = {}
    for model in client.get("/models").json()["items"]:
        own = f"/models/{model['name']}"
        paths += [f"{own}/versions", f"{own}/rules", f"{own}/history", f"{own}/versions/latest/evaluations"]
        if not model["record_decisions"]:  # or looking would change what there is to see
            for number in range(1, model["latest"] + 1):
                seen[f"/predict {model['name']} {number}"] = predict(
                    client, model["name"], version=number, rows=rows
                )
    seen |= {path: client.get(path).json() for path in paths}
    scores = [job["result"]["url"] for job in seen["/jobs"]["items"] if job["kind"] == "score"]
    return seen | {url: client.get(url).text for url in scores}


def _import_booster(client):
    penguins = pd.read_csv(io.BytesIO(PENGUINS), dtype={"island": "category"})
    booster = LGBMClassifier(n_estimators=2, verbose=-1)
    booster.fit(penguins[["island", "flipper_length_mm"]], penguins["species"])
    fields = {"target": "species", "classes": list(booster.classes_)}
    files = {"file": booster.booster_.model_to_string()}
    client.post("/models/imported/import", data=fields, files=files).raise_for_status()


def _fill(client):
    upload(client, PENGUINS, name="penguins")
    store(client, VISITS, name="visits")
    store(client, COUNTED_VISITS, name="counted-visits")
    store(client, UNDATED_VISITS, name="undated-visits")
    for model, fields in MODELS.items():
        train(client, model, **{"dataset": "penguins", "target": "species", **fields})
    succeeded(client.post("/prune", json={"model": "c45", "method": "reduced_error"}))
    succeeded(client.post("/prune", json={"model": "cart", "method": "log_loss"}))
    succeeded(client.post("/prune", json={"model": "card", "params": {"tolerance": 0.02}}))
    edit(
        client, {"op": "split", "node": 1, "feature": "body_mass_g", "between": [3500, 4200]}, model="ranges"
    )
    prune(client, "ranges", method="rule")
    set_policy(client, "auto", **POLICY)
    comparison = {
        "dataset": "penguins",
        "target": "sex",
        "candidates": [{"algorithm": "stump"}, {"algorithm": "c45"}],
    }
    succeeded(client.post("/compare", json=comparison))
    succeeded(client.post("/distill", json={"model": "forest", "into": "distilled", "max_leaves": 4}))
    succeeded(client.post("/evaluate", json={"model": "c45", "dataset": "penguins"}))
    succeeded(client.post("/score", json={"model": "dates-and-booleans", "dataset": "visits"}))
    _import_booster(client)
    client.put("/models/c45/aliases/production", json={"version": 1}).raise_for_status()
    train_tennis(client, algorithm="c45", positive_class="No")
    client.patch("/models/tennis", json={"record_decisions": True}).raise_for_status()
    predict(client, "tennis", row=SUNNY, reference="first")
    outcomes = [{"reference": "first", "actual": "No"}]
    client.post("/outcomes", json={"model": "tennis", "outcomes": outcomes}).raise_for_status()
    succeeded(client.post("/score", json={"model": "tennis", "dataset": "weather", "reference": "Outlook"}))
    succeeded(client.post("/monitor", json={"model": "tennis"}))
    succeeded(client.post("/evaluate", json={"model": "cart", "dataset": "penguins", "by": "island"}))


def _exports(client, seen):
    """By the path of their recorded answers."""
    asked = [path for path in seen if path.startswith("/predict")]
    urls = {path: "/models/{1}/versions/{2}/export".format(*path.split()) for path in asked}
    return {path: client.get(url).raise_for_status().text for path, url in urls.items()}


def record(name):
    with TemporaryDirectory() as home:
        server = Server(home)
        try:
            _fill(server.client)
            rows = _rows(server.client)
            seen = observe(server.client, rows)
            exports = _exports(server.client, seen)
        finally:
            server.stop()
        with closing(sqlite3.connect(Path(home, "whytree.db"))) as database:
            dump = "\n".join(database.iterdump())
    promises = {
        "rows": rows,
        "seen": seen,
        "exports": exports,
        "openapi": interfaces.openapi(),
        "signatures": interfaces.signatures(),
    }
    (FOLDER / f"{name}.sql.xz").write_bytes(lzma.compress(dump.encode()))
    (FOLDER / f"{name}.json.xz").write_bytes(lzma.compress(orjson.dumps(promises)))
    interfaces.write_openapi()


if __name__ == "__main__":
    record(sys.argv[1])
