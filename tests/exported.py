"""Versions to export, each with rows to try and the answers that /predict gives them."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from random import Random

import polars as pl
import pytest

from tests.api.calls import answers_for, rules_of, train
from tests.engine.samples import data_folder, labelled_rows, random_sample, real_sample
from whytree.engine.model.columns import DAY, MINUTE, show_time
from whytree.operations.registry.catalog import Catalog

NAMES = ["a (b)", "a-b", 'say "x", it\'s', "é\\ <&> %s ? :x;--", "true"]
WORDS = ["it's", 'a "b"', "x, y", "end\\", "'); DROP TABLE data; --", "<&>", "Ünï 東", "a", "A", "01", "%s"]
COSTS = {"0": {"1": 1, "2": 1}, "1": {"0": 6, "2": 6}, "2": {"0": 1, "1": 2}}


def mixed(n_classes):
    return labelled_rows(random_sample(3, n_rows=200, n_classes=n_classes, kinds="nnccbdnd", gaps=0.2))


def awkward():
    draw = Random(0)
    numbers = [[draw.uniform(-1, 1) * scale for _ in range(150)] for scale in (1, 1e-30, 1e25)]
    columns = [*numbers, *(draw.choices([*WORDS, None], k=150) for _ in range(2)), draw.choices(WORDS, k=150)]
    return [dict(zip([*NAMES, "y"], cells, strict=True)) for cells in zip(*columns, strict=True)]


def sloped():
    """`y` follows a line through two numbers, a date and a category. Gaps matter too."""
    draw, rows = Random(1), []
    for _ in range(300):
        a, b, days, c = draw.uniform(-1, 1), draw.uniform(-1, 1), draw.uniform(0, 2), draw.choice("pqr")
        moment = (datetime(1969, 12, 31) + timedelta(days)).isoformat(timespec="milliseconds") + "Z"
        row = {"a": a, "b": b, "d": moment, "c": c, "y": 3 * abs(a + b) + days + (c == "q")}
        rows.append(row | {draw.choice("abdc"): None, "y": 9} if draw.random() < 0.1 else row)
    return rows


def sides():
    return [row | {"y": (row["a"] or 0) + (row["b"] or 0) > 0.1 or row["y"] == 9} for row in sloped()]


def bands():
    return [row | {"y": int(2 * (row["a"] or 0) + 2)} for row in sloped()]


def ringed():
    """`y` is true near the middle of `a`, and near that of `b`."""
    return [row | {"y": abs(row["a"] or 1) < 0.3 or abs(row["b"] or 0) < 0.2} for row in sloped()]


def timed():
    """`y` follows a time of day, and a duration that may be negative or last for days."""
    draw, rows = Random(2), []
    for _ in range(300):
        at, took = draw.randrange(1440) * MINUTE, draw.randrange(-DAY, 3 * DAY)
        row = {"at": show_time(at), "took": show_time(took), "y": abs(took) / DAY + (at > DAY / 2)}
        rows.append(row | {draw.choice(["at", "took"]): None, "y": 9} if draw.random() < 0.1 else row)
    return rows


def milliseconds(kind, text):
    """A date or a time as PMML and ONNX take it."""
    if kind == "date":
        return round(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() * 1000)
    parts = zip(text.lstrip("-").split(":"), (3_600_000, 60_000, 1000), strict=False)
    return sum(round(float(part) * unit) for part, unit in parts) * (-1 if text.startswith("-") else 1)


def request(algorithm="cart", fields=None, **params):
    return {"algorithm": algorithm, "params": {"pruning": "none"} | params, **(fields or {})}


# By name: the rows, the training request, and words that the version's rules must hold.
CASES = {
    "classes": (lambda: mixed(3), request(), "d5 "),
    "regression": (lambda: mixed(0), request(), "b4 = true"),
    "times": (timed, request(max_leaves=40), "took <= -"),
    "multiway": (lambda: mixed(2), request("id3"), "c2 = "),
    "costs": (lambda: mixed(3), request(fields={"costs": COSTS}, min_leaf=15), " AND "),
    "cutoff": (sides, request(fields={"cutoff": 0.1}, max_depth=2), " AND "),
    "intervals": (bands, request(numeric="intervals", max_depth=1), " < "),
    "ranges": (ringed, request(numeric="range", max_leaves=12), " or a > "),
    "range rule list": (ringed, request("c45", numeric="range", pruning="rule"), " or "),
    "oblique": (sides, request("oblique"), " * "),
    "awkward": (awkward, request(), "DROP"),
    "awkward rule list": (awkward, request("c45", pruning="rule"), "IF TRUE"),
    "rule list": (lambda: mixed(3), request("c45", pruning="rule"), "IF TRUE"),
    "oblique rule list": (sides, request("oblique", pruning="rule"), " * "),
    "one leaf": (lambda: mixed(2), request(max_leaves=1), "IF TRUE"),
}
MODEL_TREE = (sloped, request("model_tree", min_leaf=30), "days(")
REAL_CASES = {
    name: (lambda name=name: labelled_rows(real_sample(name)), request(algorithm, **params), " AND ")
    for name, algorithm, params in [
        ("credit-a", "c45", {"pruning": "rule"}),
        ("titanic", "cart", {"max_leaves": 40}),
        ("auto-mpg", "cart", {"max_leaves": 40}),
    ]
}
ENSEMBLES = [
    (2, "gradient_boosting", {"params": {"n_trees": 230, "max_leaves": 3, "early_stopping": False}}),
    (2, "random_forest", {"params": {"n_trees": 10, "max_leaves": 8}, "cutoff": 0.3}),
    (2, "bagging", {"params": {"n_trees": 6, "max_leaves": 8, "voting": "soft"}, "positive_class": 0}),
    (2, "adaboost", {"params": {"n_trees": 8}}),
    (3, "gradient_boosting", {"params": {"n_trees": 6, "early_stopping": False}}),
    (3, "random_forest", {"params": {"n_trees": 4}, "costs": COSTS}),
    (3, "adaboost", {"params": {"n_trees": 8}}),
    (0, "gradient_boosting", {"params": {"n_trees": 12}}),
    (0, "random_forest", {"params": {"n_trees": 5, "max_leaves": 8}}),
]


@dataclass
class Trial:
    types: dict
    rows: list
    answers: list

    @property
    def expected(self):
        return [(answer["prediction"], answer["explanation"]["rule"]["id"]) for answer in self.answers]


def trial(client, service, case):
    """Trains the model `m`. Tries its own rows, then rows with gaps, unseen words and values at each edge."""
    make_rows, fields, words = case
    rows = make_rows()
    train(client, rows=rows, **fields)
    rules = rules_of(client)
    assert any(words in rule["text"] for rule in rules)
    types = {column.name: column.type for column in service.part(Catalog).get("m", "latest").model.features}
    rows = [{name: row[name] for name in types} for row in rows]
    draw, probes = Random(0), []
    for row in rows[:80]:
        name = draw.choice(list(types))
        probes.append(row | {name: None})
        if types[name] == "categorical":
            probes.append(row | {name: "never seen"})
    own = answered(client, types, rows)
    reached = {rule: row for row, (_, rule) in zip(rows, own.expected, strict=True)}
    for rule in rules[:40]:
        row = reached.get(rule["id"], rows[0])
        probes += [row | edge for condition in rule["conditions"] for edge in edges(condition, row)]
    probed = answered(client, types, [*probes, dict.fromkeys(types)])
    return Trial(types, own.rows + probed.rows, own.answers + probed.answers)


def answered(client, types, rows):
    return Trial(types, rows, answers_for(client, rows))


def edges(condition, row):
    """Changes to a row that put it on a condition's bounds, and as near as can be on either side."""
    if condition["op"] not in ("<=", ">", "between", "not between"):
        return
    (name, weight), *others = condition.get("weights", {condition.get("feature"): 1}).items()
    for bound in condition["value"] if condition["op"].endswith("between") else [condition["value"]]:
        if isinstance(bound, str) and ":" in bound[:4]:
            yield from ({name: show_time(milliseconds("time", bound) + step)} for step in (-1, 0, 1))
        elif isinstance(bound, str):
            moment = datetime.fromisoformat(bound.removesuffix("Z"))
            near = [moment + timedelta(milliseconds=step) for step in (-1, 0, 1)]
            yield from ({name: each.isoformat(timespec="milliseconds") + "Z"} for each in near)
        else:
            value = (bound - sum(factor * (row[other] or 0) for other, factor in others)) / weight
            yield from ({name: math.nextafter(value, toward)} for toward in (-math.inf, value, math.inf))


def export(client, format, **params):
    return client.get("/models/m/versions/latest/export", params={"format": format, **params})


def exported(client, format, **params):
    answer = export(client, format, **params)
    assert answer.status_code == 200, answer.text
    return answer.text


def boosted_on_gaps(client):
    """A version of 100 trees on the home equity loans, and every fifth of its rows."""
    table = pl.read_csv(data_folder() / "risk/hmeq.csv", infer_schema_length=None)
    rows = table.drop("fold").rename({"BAD": "y"}).to_dicts()
    params = {"n_trees": 100, "early_stopping": False}
    version = train(client, rows=rows, algorithm="gradient_boosting", params=params)
    assert version["size"]["trees"] == 100
    assert sum(None in row.values() for row in rows[::5]) > 400
    return version, rows[::5]


def check_sql(client, database, version, rows, **params):
    """The query gives /predict's very predictions, and its probabilities to 1e-9."""
    types = {each["name"]: each["type"] for each in version["features"]}
    answers = answers_for(client, rows)
    assert len({answer["prediction"] for answer in answers}) > 1
    names, found = database.answers(exported(client, "sql", dialect=database.dialect, **params), types, rows)
    columns = dict(zip(names, zip(*found, strict=True), strict=True))
    assert list(columns["prediction"]) == [answer["prediction"] for answer in answers]
    for key in answers[0].get("probabilities", ()):
        expected = [answer["probabilities"][key] for answer in answers]
        assert list(columns[f"probability_{key}"]) == pytest.approx(expected, rel=0, abs=1e-9)
