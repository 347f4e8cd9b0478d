"""For every learner and kind, the prediction, the rule that leads it and every export give one answer."""

import csv
import io
import json
import sqlite3
import unicodedata
from contextlib import closing
from functools import partial
from random import Random

import pytest
from pypmml import Model

from tests.api.calls import answers_for, store, succeeded, train
from tests.databases import Database
from tests.exported import export
from tests.onnx_runs import run_onnx
from tests.respelt import MARKERS, TYPES, marked_rows, respelt_rows
from whytree.engine.algorithms import ALGORITHMS
from whytree.tables.spelling import narrow, widen

LEARNERS = [
    *(
        (name, {"n_trees": 7} if each.takes("classification", "n_trees") else {})
        for name, each in ALGORITHMS.items()
    ),
    ("c45", {"missing": "learned"}),
    ("c45", {"pruning": "rule"}),
    ("cart", {"missing": "fractional"}),
    ("random_forest", {"n_trees": 7, "voting": "soft", "min_leaf": 20}),
]
CONSTRAINTS = {
    0: [{}],
    2: [{"cutoff": 0.15}, {"costs": {"p": {"q": 6}}}, {"cutoff": 0.8, "class_weights": {"q": 3}}],
    3: [{}, {"costs": {"p": {"q": 5, "r": 5}, "r": {"p": 2}}}],
}


@pytest.fixture(scope="module", autouse=True)
def java():
    yield
    Model.close()


def by_sql(file, rows):
    with closing(sqlite3.connect(":memory:")) as connection:
        added, found = Database(connection, "sqlite").answers(file.decode(), TYPES, rows)
        return [(row[0], row[1] if "rule" in added else None) for row in found]


def by_pmml(file, rows):
    results = json.loads(Model.fromString(file.decode()).predict(json.dumps(rows)))
    return [(result["prediction"], result.get("rule")) for result in results]


def by_onnx(file, rows):
    found = run_onnx(file, rows)
    return list(zip(found["prediction"].tolist(), found.get("rule", [None] * len(rows)), strict=True))


def tables(client, rows):
    """The answers of /predict as a table, and of /score."""
    asked = client.post("/predict", json={"model": "m", "rows": rows}, headers={"Accept": "text/csv"})
    stored = store(client, rows, type=["code:categorical"], missing=MARKERS)
    scores = client.get(succeeded(client.post("/score", json={"model": "m", "dataset": stored}))["url"])
    return [list(csv.DictReader(io.StringIO(each.text))) for each in (asked, scores)]


@pytest.mark.parametrize("n_classes", CONSTRAINTS)
@pytest.mark.parametrize(("algorithm", "params"), LEARNERS)
def test_prediction_headline_rule_and_export_agree(client, algorithm, params, n_classes):
    task = "classification" if n_classes else "regression"
    if task not in ALGORITHMS[algorithm].tasks or not ALGORITHMS[algorithm].takes_classes(n_classes):
        pytest.skip(f"{algorithm} does not take this target")
    seed = 10 * LEARNERS.index((algorithm, params)) + n_classes
    params = {name: value for name, value in params.items() if n_classes or name != "voting"}
    training = marked_rows(seed, n_classes)
    dataset = store(client, training, missing=MARKERS, type=["code:categorical"])
    train(
        client,
        dataset=dataset,
        algorithm=algorithm,
        params=params,
        **Random(seed).choice(CONSTRAINTS[n_classes]),
    )
    rows = respelt_rows(seed, training[:200])
    answers = answers_for(client, rows)
    expected = [(answer["prediction"], answer["explanation"]["rule"]["id"]) for answer in answers]

    for answer, *lines in zip(answers, *tables(client, rows), strict=True):
        rule, prediction = answer["explanation"]["rule"], answer["prediction"]
        if "score" in answer:
            assert {type(answer["score"])(float(line["score"])) for line in lines} == {answer["score"]}
        elif " THEN change in " not in rule["text"] and "formula" not in rule:
            assert rule["text"].endswith(f" y = {prediction}")
        for line in lines:
            assert (type(prediction)(line["prediction"]), line["rule"]) == (prediction, rule["id"])
            assert line["explanation"].replace(" (assumed)", "") == rule["text"].replace(" (assumed)", "")

    client.post("/models/copy/import", content=export(client, "json").content).raise_for_status()
    assert answers_for(client, rows, "copy") == answers
    refusals = set()
    for format, run in {"sql": by_sql, "pmml": by_pmml, "onnx": by_onnx}.items():
        if (file := export(client, format)).status_code != 200:
            refusals.add(format)
            assert file.json()["code"] in ("not_exportable", "fractional_missing")
            continue
        for row, (prediction, rule), (ours, our_rule) in zip(
            rows, run(file.content, rows), expected, strict=True
        ):
            assert (prediction, rule or our_rule) == (ours, our_rule), (format, row)
    assert len(refusals) < 3 or any("branches" in answer["explanation"] for answer in answers)


ALIKE = [
    ["a", "A", "b", "B.", "ab", "AB", "Ab.", "a b"],
    ["New York", "St. Gall.", "Zürich", "zürich", "Straße", "other"],
    ["12", "1.5", "1.50", "007", "7", "x"],
    ["no", "unknown", "yes"],
    ["'low'", widen("top"), "k", widen("K")],
]


def all_respellings(labels):
    """Each change of spelling on top of each other."""
    texts = {*labels, "true", "N", "1", "0"}
    for changes in (
        ["{}.0".format, "{}.00".format, "{}.".format, lambda text: text.removesuffix(".")],
        [str.upper, str.lower, str.title],
        [" ".join, " {}\t".format, lambda text: text.replace(" ", "")],
        [partial(unicodedata.normalize, "NFD")],
    ):
        texts |= {change(text) for text in texts for change in changes}
    widths = (
        change(label) for label in labels for change in (widen, narrow, lambda text: widen(text.upper()))
    )
    return sorted({*texts, *widths, *(label.strip("'") for label in labels)})


@pytest.mark.parametrize(("labels", "singled_out"), [(labels, each) for labels in ALIKE for each in labels])
def test_an_export_that_needs_one_category_tells_it_from_those_spelt_alike(client, labels, singled_out):
    training = [{"town": each, "y": "pq"[each == singled_out]} for each in labels * 20]
    training += [{"town": None, "y": "p"}] * 20
    train(client, dataset=store(client, training, type=["town:categorical"]), algorithm="cart")
    rows = [dict.fromkeys(TYPES) | {"town": text} for text in all_respellings(labels)]
    expected = [answer["prediction"] for answer in answers_for(client, rows)]
    assert set(expected) == {"p", "q"}
    for format, run in {"sql": by_sql, "pmml": by_pmml, "onnx": by_onnx}.items():
        found = run(export(client, format).content, rows)
        differing = [
            row["town"] for row, each, ours in zip(rows, found, expected, strict=True) if each[0] != ours
        ]
        assert (format, differing) == (format, [])
