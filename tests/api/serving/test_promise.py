"""The stored rules, evaluated independently, give /predict's answer, and every step of a path is true."""

import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.api.calls import predict, rules_of, train
from tests.conditions import holds, matching, observe
from tests.engine.samples import labelled_rows, random_sample
from whytree.engine.learn.growth import MISSING_POLICIES


def check_route(route, row, rules):
    shown = route.get("leading_rule", route["rule"])
    rule = rules[shown["id"]]
    assert shown.items() <= rule.items()
    for step in route["path"]:
        assert step["observed"] == observe(step, row)
        assert step["observed"] is None if step.get("assumed") else holds(step, row)
    return rule


@pytest.mark.parametrize("missing", MISSING_POLICIES)
@settings(
    max_examples=settings().max_examples // 6, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(seed=st.integers(0, 10**6))
def test_the_stored_rules_give_the_answer(client, missing, seed):
    draw = random.Random(seed)
    algorithm, n_classes = draw.choice([("id3", 3), ("c45", 2), ("cart", 2), ("cart", 0)])
    rows = labelled_rows(random_sample(seed, n_classes=n_classes, kinds="nnccbd", gaps=0.2))
    client.delete("/models/m")  # an earlier example's, which may have another task
    train(client, rows=rows, algorithm=algorithm, params={"missing": missing, "pruning": "none"})
    rules = {rule["id"]: rule for rule in rules_of(client)}
    probes = [
        {name: draw.choice(rows)[name] if draw.random() < 0.9 else None for name in row} for row in rows
    ]
    answered = "probabilities" if n_classes else "prediction"
    for row, answer in zip(probes, predict(client, rows=probes)["predictions"], strict=True):
        rule = check_route(answer["explanation"], row, rules)
        if (branches := answer["explanation"].get("branches")) is None:
            assert matching(rules.values(), row) == [rule]
            assert (rule["prediction"], rule[answered]) == (answer["prediction"], answer[answered])
            continue
        parts = [(branch["weight"], check_route(branch, row, rules)[answered]) for branch in branches]
        if rest := answer["explanation"].get("other_branches"):
            parts.append((rest["weight"], rest[answered]))
        assert sum(weight for weight, _ in parts) == pytest.approx(1)
        if n_classes:
            blend = {key: sum(weight * part[key] for weight, part in parts) for key in answer[answered]}
        else:
            blend = sum(weight * part for weight, part in parts)
        assert blend == pytest.approx(answer[answered])


def test_an_oblique_rule_is_served_with_its_weights_and_found_by_each_feature(client):
    rows = [{"b": b, "a": a, "y": b + 2 * a > 20} for a in range(11) for b in range(21)]
    train(client, rows=rows, algorithm="oblique")
    rules = rules_of(client)
    assert list(rules[0]["conditions"][0]["weights"].items()) == [("b", 1), ("a", 2)]
    assert rules_of(client, feature="a") == rules_of(client, feature="b") == rules
    probes = [{"a": 3, "b": 14.25}, {"a": 9, "b": 9}, {"a": None, "b": 1}]
    for row, answer in zip(probes, predict(client, rows=probes)["predictions"], strict=True):
        rule = check_route(answer["explanation"], row, {each["id"]: each for each in rules})
        assert (matching(rules, row), rule["prediction"]) == ([rule], answer["prediction"])
