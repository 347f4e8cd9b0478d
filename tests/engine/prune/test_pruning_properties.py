"""What must hold of pruning on any table."""

from itertools import pairwise, product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conditions import matching
from tests.engine.samples import fit, from_frame, predictions, pruned, random_sample, rows_of
from whytree.engine.kinds.stored import fingerprint
from whytree.engine.kinds.table import rule_book
from whytree.engine.measure.metrics import evaluate
from whytree.engine.model.rules import TreeRules
from whytree.engine.prune.methods import METHODS
from whytree.engine.prune.sequence import Sequence, alphas, row_losses

seeds = st.integers(0, 10**6)
tasks = st.sampled_from([0, 2, 3])


def grown(seed, n_classes, missing, **params):
    whole = random_sample(seed, n_rows=160, n_classes=n_classes, gaps=0.3, weighted=seed % 2)
    training, validation = whole.take(np.arange(80)), whole.take(np.arange(80, 160))
    kind = ("subset", "multiway")[seed // 2 % 2]
    return (
        fit(training, "cart", pruning="none", missing=missing, categorical=kind, **params),
        training,
        validation,
    )


def badness(model, sample):
    metrics = evaluate(model, sample)
    return metrics["rmse"] if model.is_regression else 1 - metrics["accuracy"]


@given(seeds, tasks, st.sampled_from(["fractional", "learned"]), st.sampled_from([0, 0.01, 0.1]))
def test_reduced_error_never_loses_more_than_its_tolerance(seed, n_classes, missing, tolerance):
    model, training, validation = grown(seed, n_classes, missing)
    result = pruned(model, training, "reduced_error", validation, tolerance=tolerance).model
    assert badness(result, validation) <= badness(model, validation) + tolerance + 1e-9


@given(seeds, tasks)
def test_reduced_error_is_the_best_pruning_and_changes_nothing_twice(seed, n_classes):
    model, training, validation = grown(seed, n_classes, "learned", max_leaves=7)
    tests = np.flatnonzero(~model.tree.is_leaf)
    every = [
        Sequence(model, tests[list(chosen)]).at(len(tests))
        for chosen in product((False, True), repeat=len(tests))
    ]
    best = min((round(badness(each, validation), 9), each.tree.n_nodes) for each in every)
    result = pruned(model, training, "reduced_error", validation).model
    assert (round(badness(result, validation), 9), result.tree.n_nodes) == best
    assert fingerprint(pruned(result, training, "reduced_error", validation).model) == fingerprint(result)


@given(seeds, tasks)
def test_the_losses_along_a_sequence_are_those_of_predicting_with_each_tree(seed, n_classes):
    model, _, validation = grown(seed, n_classes, "fractional", max_leaves=15)
    sequence = Sequence.by_strength(model, alphas(model))
    trees = [sequence.at(step) for step in range(len(sequence.order) + 1)]
    assert sequence.losses(validation) == pytest.approx(
        [row_losses(each, validation) @ validation.weights for each in trees]
    )
    assert sequence.n_nodes().tolist() == [each.tree.n_nodes for each in trees]


@given(seeds, tasks)
def test_a_larger_alpha_gives_a_subtree(seed, n_classes):
    model, training, _ = grown(seed, n_classes, "fractional")
    paths = []
    for alpha in (0, 0.002, 0.01, 0.05, 100):
        book = TreeRules(pruned(model, training, "cost_complexity", alpha=alpha).model)
        paths.append({tuple(book.steps(node)) for node in range(book.tree.n_nodes)})
    assert all(smaller <= larger for larger, smaller in pairwise(paths))
    assert paths[-1] == {()}


@given(seeds, st.sampled_from(["fractional", "learned"]), st.booleans())
def test_the_first_matching_rule_is_the_prediction(seed, missing, validated):
    tree, training, validation = grown(seed, 3, missing)
    model = pruned(tree, training, "rule", validation if validated else None).model
    rules = list(rule_book(model).rules())
    assert rules[-1]["conditions"] == []
    assert all(
        len({each["feature"] for each in rule["conditions"]}) == len(rule["conditions"]) for rule in rules
    )
    assert [matching(rules, row)[0]["prediction"] for row in rows_of(validation)] == predictions(
        model, validation
    )
    firsts = np.array([matching(rules, row)[0]["id"] for row in rows_of(training)])
    assert [rule["support"] for rule in rules] == [
        training.weights[firsts == rule["id"]].sum() for rule in rules
    ]


@pytest.fixture(scope="module")
def noisy_concept():
    random = np.random.default_rng(0)
    cells = random.random((9000, 5))
    labels = ((cells[:, 0] > 0.5) & (cells[:, 1] > 0.3)) | (cells[:, 2] > 0.8)
    labels[:4000] ^= random.random(4000) < 0.2
    whole = from_frame(pl.DataFrame(cells).with_columns(y=labels), "y")
    training, validation, fresh = map(whole.take, np.split(np.arange(9000), [3000, 4000]))
    return fit(training, "cart", pruning="none"), training, validation, fresh


@pytest.mark.parametrize("method", METHODS)
def test_with_noisy_labels_every_method_shrinks_the_tree_and_does_better_on_fresh_rows(noisy_concept, method):
    full, training, validation, fresh = noisy_concept
    trained = pruned(full, training, method, validation)
    assert trained.model.size()["leaves"] < 0.9 * full.size()["leaves"]
    assert badness(trained.model, fresh) < badness(full, fresh) - 0.01
    report = trained.pruning()
    by_size = {point["nodes"]: point["validation"] for point in report["curve"]}
    assert 20 < len(by_size) == len(report["curve"]) <= 200
    for stage, model in (("before", full), ("after", trained.model)):
        found = evaluate(model, validation)
        assert report[stage]["score"] == pytest.approx(found[report["metric"]])
        assert report[stage]["auc"] == found["auc"]
        # Under log loss, the curve is of the grown tree with its probabilities smoothed.
        assert (report[stage]["score"] == by_size[model.size()["nodes"]]) != (
            (method, stage) == ("log_loss", "before")
        )


@pytest.mark.parametrize("method", METHODS)
def test_pruning_later_gives_what_pruning_while_training_gives(method):
    model, training, validation = grown(4, 2, "learned")
    validation = validation if METHODS[method].needs_validation else None
    at_once = fit(training, "cart", validation=validation, pruning=method)
    assert fingerprint(pruned(model, training, method, validation).model) == fingerprint(at_once)
