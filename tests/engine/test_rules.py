"""Rule documents, read by an evaluator that knows nothing of trees, against the model's predictions."""

import base64
import json
import re
import zlib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conditions import holds, matching
from tests.engine.samples import PROJECT, fit, from_rows, random_sample, rows_of, rule_texts, weather
from whytree.engine.kinds.stored import dumps, fingerprint, loads
from whytree.engine.kinds.table import rule_book
from whytree.engine.learn.growth import MISSING_POLICIES


@st.composite
def models_with_new_rows(draw):
    random = np.random.default_rng(seed := draw(st.integers(0, 10**6)))
    algorithm = str(random.choice(["id3", "c45", "cart"]))
    n_classes = random.choice([0, 2, 3] if algorithm == "cart" else [2, 3])
    sample = random_sample(seed, n_classes=n_classes, kinds="nccbd", gaps=0.25, weighted=random.integers(2))
    model = fit(
        sample,
        algorithm,
        missing=str(random.choice(MISSING_POLICIES)),
        categorical=str(random.choice(["multiway", "subset"])),
    )
    values = random.permuted(sample.values, axis=1)
    values[random.random(values.shape) < 0.1] = np.nan
    cuts = model.tree.nodes[model.tree.nodes["test"] == 1][:20]
    values[cuts["feature"], np.arange(len(cuts))] = cuts["threshold"]
    return model, replace(sample, values=values)


@given(models_with_new_rows())
def test_the_rules_give_the_prediction_and_every_step_is_true(case):
    model, sample = case
    book = rule_book(model)
    rules = json.loads(json.dumps(list(book.rules()), allow_nan=False))
    assert rules == [book.rule(decider) for decider in book.deciders()]
    outputs, deciders = model.predict(sample.values)
    for place, (row, label) in enumerate(zip(rows_of(sample), model.labels(outputs), strict=True)):
        matched = matching(rules, row)
        if (decider := int(deciders[place])) >= 0:
            assert [(rule["id"], rule["prediction"]) for rule in matched] == [(book.rule_id(decider), label)]
            assert all(holds(book.describe(step), row) for step in book.steps(decider))
            continue
        assert matched == []
        leaves, shares = model.tree.router.reach(sample.values, place)
        reached = [book.rule(leaf) for leaf in leaves.tolist()]
        conditions = [condition for rule in reached for condition in rule["conditions"]]
        assert all(row[condition["feature"]] is None or holds(condition, row) for condition in conditions)
        answers = [list(rule.get("probabilities", {"": rule["prediction"]}).values()) for rule in reached]
        assert shares.sum() == pytest.approx(1)
        assert shares @ np.array(answers) == pytest.approx(outputs[place])


@given(models_with_new_rows())
def test_a_stored_and_reloaded_model_is_the_same_model(case):
    model, sample = case
    reloaded = loads(dumps(model))
    assert (dumps(reloaded), fingerprint(reloaded)) == (dumps(model), fingerprint(model))
    assert np.array_equal(reloaded.tree.nodes, model.tree.nodes)
    assert list(rule_book(reloaded).rules()) == list(rule_book(model).rules())
    assert np.array_equal(reloaded.predict(sample.values)[0], model.predict(sample.values)[0])


def test_a_value_cannot_pass_for_part_of_the_sentence():
    model = fit(from_rows("c y", [("a THEN y = no", "yes"), ("b\nc", "no")]), "id3")
    assert rule_texts(model) == ['IF c = "a THEN y = no" THEN y = yes', 'IF c = "b\\nc" THEN y = no']


def test_the_stored_format_is_as_documented():
    document = json.loads(dumps(fit(weather(), "id3")))
    documented = set(re.findall(r"`(\w+)`", (PROJECT / "docs/model-format.md").read_text()))
    assert {*document, *document["target"], *document["tree"], *document["tree"]["stats"]} <= documented
    counts = np.frombuffer(zlib.decompress(base64.b64decode(document["tree"]["stats"]["data"])), "<f8")
    assert counts[:8].tolist() == [5, 9, 0, 4, 2, 3, 3, 2]
