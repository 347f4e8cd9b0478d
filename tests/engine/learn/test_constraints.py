"""Class weights, costs, cutoffs and monotone features."""

from dataclasses import replace

import numpy as np
import pytest

from tests.engine.samples import config_for, from_rows, predictions, random_sample, real_sample, rule_texts
from whytree.engine.constraints import Constraints
from whytree.engine.kinds.stored import dumps, loads
from whytree.engine.kinds.table import rule_book
from whytree.engine.learn.monotone import made_monotone
from whytree.engine.measure.metrics import evaluate
from whytree.engine.prune.methods import METHODS, child_params
from whytree.engine.prune.sequence import Sequence, alphas, metric_of, score
from whytree.engine.train import prune, train

# Of group p, 3 in 10 are bad; of group q, 1 in 10.
LOANS = from_rows(
    "group y",
    [("p", "bad" if n < 3 else "good") for n in range(10)]
    + [("q", "bad" if n < 1 else "good") for n in range(10)],
)


def constrained(sample, algorithm, constraints, validation=None, **params):
    config = replace(config_for(sample, algorithm, **params), constraints=Constraints(**constraints))
    return train(sample, config, validation=validation)


@pytest.mark.parametrize(
    "constraints",
    [
        {"costs": {"bad": {"good": 5}}},
        {"class_weights": {"bad": 5}},
        {"class_weights": "balanced"},
        {"cutoff": 0.3},
    ],
)
def test_the_answer_moves_and_the_facts_do_not(constraints):
    model = loads(dumps(constrained(LOANS, "id3", constraints).model))
    assert rule_texts(model) == ["IF group = p THEN y = bad", "IF group = q THEN y = good"]
    rule = rule_book(model).rule(1)
    assert (rule["support"], rule["confidence"], rule["lift"]) == (10, 0.3, pytest.approx(1.5))
    assert rule["probabilities"] == {"bad": 0.3, "good": 0.7}


def test_the_cutoff_speaks_of_the_class_named():
    model = constrained(LOANS, "id3", {"cutoff": 0.8, "positive_class": "good"}).model
    assert rule_texts(model) == ["IF group = p THEN y = bad", "IF group = q THEN y = good"]


def test_mean_cost_is_a_metric_and_the_score_of_pruning():
    trained = constrained(LOANS, "id3", {"costs": {"bad": {"good": 5}}}, LOANS, pruning="reduced_error")
    assert evaluate(trained.model, LOANS)["mean_cost"] == pytest.approx((7 * 1 + 1 * 5) / 20)
    assert (trained.pruning()["metric"], trained.pruning()["after"]["score"]) == (
        "mean_cost",
        pytest.approx(0.6),
    )


@pytest.mark.parametrize("method", ["none", "pessimistic", "mdl"])
def test_a_class_weight_changes_tests_and_pruning_as_row_weights_would(method):
    sample = random_sample(5, n_rows=300)
    by_class = constrained(sample, "cart", {"class_weights": {"1": 3}}, pruning=method).model
    by_row = constrained(
        replace(sample, weights=np.where(sample.targets, 1.5, 0.5)), "cart", {}, pruning=method
    ).model
    assert (
        rule_texts(by_class)
        == rule_texts(by_row)
        != rule_texts(constrained(sample, "cart", {}, pruning=method).model)
    )


@pytest.mark.parametrize(
    "constraints",
    [{"costs": {"0": {"1": 4}}, "class_weights": {"1": 2}}, {"class_weights": {"0": 3}}, {"cutoff": 0.3}],
)
def test_the_curve_scores_split_rows_as_prediction_does(constraints):
    sample = random_sample(7, n_rows=120, gaps=0.4)
    model = constrained(
        sample, "cart", constraints, pruning="none", missing="fractional", max_leaves=12
    ).model
    sequence = Sequence.by_strength(model, alphas(model))
    losses = sequence.losses(sample) / model.decision_rule.weights(sample).sum()
    scores = [score(sequence.at(step), metric_of(model), sample) for step in range(len(losses))]
    assert (model.predict(sample.values)[1] < 0).any()
    assert (losses if "costs" in constraints else 1 - losses) == pytest.approx(scores)
    log_losses = [score(sequence.at(step), "log_loss", sample) for step in range(len(losses))]
    assert sequence.losses(sample, log_loss=True) / sample.weights.sum() == pytest.approx(log_losses)


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        ("cart", {}),
        ("c45", {}),
        ("c45", {"pruning": "rule"}),
        ("random_forest", {}),
        ("adaboost", {"max_depth": 1}),
    ],
)
def test_heeding_costs_lowers_the_cost_of_held_out_loans(algorithm, params):
    whole = real_sample("credit-g")
    training, held = map(whole.take, np.split(np.arange(1000), [700]))
    actual = np.array([held.target.show(label) for label in held.targets])

    def mean_cost(constraints):
        predicted = np.array(predictions(constrained(training, algorithm, constraints, **params).model, held))
        return np.mean((predicted != actual) * np.where(actual == "bad", 5, 1))

    assert mean_cost({"costs": {"bad": {"good": 5}}}) < mean_cost({}) - 0.05


def falls(model, sample, feature):
    """The largest step down, and up, as the feature rises in each probe."""
    probes, answers = np.random.default_rng(0).permuted(sample.values, axis=1), []
    for cell in np.linspace(-3, 5, 40):
        probes[feature] = cell
        answers.append(model.predict(probes)[0][:, model.positive_class if sample.n_classes else 0])
    steps = np.diff(answers, axis=0)
    return -steps.min(), steps.max()


MONOTONE = [("random_forest", {"n_trees": 5}), ("cart", {"pruning": "none", "missing": "fractional"})]
MONOTONE += [("cart", {"pruning": name}) for name in ("reduced_error", "cost_complexity")]
MONOTONE += [("auto", {}), ("auto", {"max_leaves": 30})]


@pytest.mark.parametrize(("algorithm", "params"), MONOTONE)
@pytest.mark.parametrize("n_classes", [0, 2])
def test_a_monotone_model_is_monotone_on_random_probes(algorithm, params, n_classes):
    free_fall = 0
    for seed in range(6):
        sample = random_sample(seed, n_rows=200, n_classes=n_classes, kinds="nncn", gaps=0.2)
        constraints = {"monotone": {"n0": 1, "n1": -1}} | ({"positive_class": seed % 2} if n_classes else {})
        model = constrained(sample, algorithm, constraints, sample, **params).model
        assert max(falls(model, sample, 0)[0], falls(model, sample, 1)[1]) < 1e-12
        free_fall = max(
            free_fall, falls(constrained(sample, algorithm, {}, sample, **params).model, sample, 0)[0]
        )
    assert free_fall > 0.1


@pytest.mark.parametrize(
    ("algorithm", "params"), [("auto", {"max_leaves": 30}), ("cart", {"pruning": "none"})]
)
@pytest.mark.parametrize("method", [name for name, method in METHODS.items() if method.keeps_monotone])
def test_a_pruned_child_is_still_monotone(algorithm, params, method):
    for seed in range(3):
        whole = random_sample(seed, n_rows=900, kinds="nncn", gaps=0.2)
        sample, validation = map(whole.take, np.split(np.arange(900), [500]))
        constraints = Constraints(monotone={"n0": 1, "n1": -1})
        config = replace(config_for(sample, algorithm, **params), constraints=constraints)
        parent = train(sample, config).model
        pruning = child_params(config.params, method, {}, task="classification")
        child = prune(parent, replace(config, params=pruning), training=sample, validation=validation).model
        assert max(falls(child, sample, 0)[0], falls(child, sample, 1)[1]) < 1e-12


def test_leaves_are_pooled_only_where_a_row_could_pass_from_one_to_the_other():
    """The risk rises with x in both towns, though the north's lowest is above the south's highest."""
    events = {("north", 0): 6, ("north", 1): 8, ("south", 0): 1, ("south", 1): 3}
    sample = from_rows("town x y", [(*cell, n < k) for cell, k in events.items() for n in range(10)])
    tree = constrained(sample, "cart", {}, pruning="none").model.tree
    assert made_monotone(tree, sample.features, np.array([0, 1])) is tree
    pooled = made_monotone(tree, sample.features, np.array([0, -1]))
    assert sorted(pooled.output[pooled.is_leaf, 1]) == pytest.approx([0.2, 0.7])


@pytest.mark.parametrize(
    ("classes", "event"),
    [((0, 1), 1), (("no", "yes"), "yes"), (("N", "Y"), "Y"), ((False, True), True), (("bad", "good"), "bad")],
)
def test_the_event_is_1_yes_or_true_however_common_and_else_the_rarer_class(classes, event):
    sample = from_rows("x y", [(x, classes[x > 2]) for x in range(20)])
    model = constrained(sample, "cart", {}).model
    assert model.target.categories[model.positive_class] == event


def test_every_method_that_accepts_a_monotone_tree_only_cuts_it():
    sample = random_sample(1, n_rows=200)
    for name in (name for name, method in METHODS.items() if method.keeps_monotone):
        _, _, pruned, _ = constrained(sample, "cart", {"monotone": {"n0": 1}}, sample, pruning=name)._pruning
        assert pruned.cut is not None


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        *((algorithm, {}) for algorithm in ("auto", "cart", "compact", "oblique")),
        *((algorithm, {"n_trees": 20}) for algorithm in ("random_forest", "adaboost", "gradient_boosting")),
        *(("id3", {"pruning": method}) for method in METHODS),
        ("cart", {"early_stopping": True, "pruning": "none"}),
        ("cart", {"one_se": True}),
    ],
)
def test_a_cutoff_changes_nothing_but_the_answer(algorithm, params):
    rows = random_sample(4, n_rows=600, kinds="nnc", gaps=0.1)
    sample, validation = rows.take(np.arange(300)), rows.take(np.arange(300, 600))
    plain, cut = (
        constrained(sample, algorithm, each, validation, **params).model for each in ({}, {"cutoff": 0.15})
    )
    assert dumps(replace(cut, decision_rule=plain.decision_rule)) == dumps(plain)
    assert cut.decision_rule.cutoff == 0.15


@pytest.mark.parametrize("missing", ["learned", "fractional", "most_common", "probabilistic"])
@pytest.mark.parametrize("pruning", ["none", "cost_complexity"])
@pytest.mark.parametrize("seed", range(3))
def test_a_monotone_tree_answers_as_each_rules_own_rows_do(seed, pruning, missing):
    sample = random_sample(seed, n_rows=1500, kinds="nnncb", gaps=0.1)
    constraints = {"monotone": {"n0": 1, "n1": -1}, "class_weights": {"1": 2} if seed else None}
    model = constrained(sample, "cart", constraints, pruning=pruning, missing=missing).model
    rules = list(rule_book(model).rules())
    assert len(rules) > 2
    for rule in rules:
        assert rule["confidence"] == pytest.approx(rule["probabilities"][str(rule["prediction"])])
        assert rule["confidence"] > 0.33
    for feature, direction in enumerate((1, -1)):
        risks, values = [], sample.values.copy()
        for cell in np.unique(values[feature][~np.isnan(values[feature])]):
            values[feature] = cell
            risks.append(model.predict(values)[0][:, 1])
        assert (direction * np.diff(risks, axis=0) >= -1e-15).all()


@pytest.mark.parametrize("monotone", [None, {"n0": 1, "n1": -1}])
@pytest.mark.parametrize(
    ("algorithm", "params"), [("auto", {"max_leaves": 40}), ("cart", {"pruning": "log_loss"})]
)
def test_shrinkage_and_pooling_never_turn_a_rule_against_its_rows(algorithm, params, monotone):
    sample = random_sample(1, n_rows=400, kinds="nnncb", gaps=0.1)
    rules = list(rule_book(constrained(sample, algorithm, {"monotone": monotone}, **params).model).rules())
    assert len(rules) > 2
    assert min(rule["confidence"] for rule in rules) >= 0.5
