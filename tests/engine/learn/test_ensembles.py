from math import exp, log

import numpy as np
import pytest

from tests.engine.samples import config_for, fit, from_rows, predictions, random_sample, rule_texts
from whytree.engine.kinds.stored import dumps, fingerprint, loads
from whytree.engine.kinds.table import importances
from whytree.engine.measure.metrics import evaluate
from whytree.engine.train import train

ENSEMBLES = ["bagging", "random_forest", "adaboost"]


def test_three_rounds_of_adaboost_match_a_hand_calculation():
    # The stumps miss x = 6, 7, 8, then x = 3, 4, 5, then x = 0, 1, 2, 9: errors 3/10, 3/14 and 2/11.
    labels = [1, 1, 1, 0, 0, 0, 1, 1, 1, 0]
    sample = from_rows("x y", enumerate(labels))
    model = fit(sample, "adaboost", n_trees=3, max_depth=1)
    first, second, third = (log((1 - error) / error) / 2 for error in (3 / 10, 3 / 14, 2 / 11))
    assert [tree.nodes["threshold"][0] for tree in model.trees] == [2.5, 8.5, 5.5]
    assert model.tree_weights.tolist() == pytest.approx([first, second, third])
    assert predictions(model, sample) == labels
    assert model.predict(sample.values)[0][0, 1] == pytest.approx(
        1 / (1 + exp(-2 * (first + second - third)))
    )
    assert model.trees[2].stats.tolist() == [[4, 6], [3, 3], [1, 3]]  # the rows as they are


def test_samme_credits_a_tree_for_beating_chance_among_many_classes():
    model = fit(from_rows("x y", enumerate("aabbcc")), "adaboost", n_trees=1, max_depth=1)
    assert model.tree_weights.tolist() == pytest.approx([log(2) + log(3 - 1)])


def test_adaboost_stops_at_a_flawless_tree_and_at_a_useless_one():
    easy = from_rows("x y", enumerate("aabb"))
    assert (len(fit(easy, "adaboost").trees), predictions(fit(easy, "adaboost"), easy)) == (1, list("aabb"))
    parity = from_rows("a b y", [(a, b, a ^ b) for a in (0, 1) for b in (0, 1)])
    trained = train(parity, config_for(parity, "adaboost", max_depth=1))
    assert [warning["code"] for warning in trained.warnings] == ["no_better_than_chance"]
    assert trained.model.predict(parity.values)[0].tolist() == [[0.5, 0.5]] * 4


def test_adaboost_r2_answers_with_the_weighted_median_of_its_trees():
    sample = random_sample(1, n_rows=200, n_classes=0)
    model = fit(sample, "adaboost", n_trees=7, max_depth=2)
    answers = np.array(
        [model.member(tree).predict(sample.values)[0][:, 0] for tree in range(len(model.trees))]
    ).T
    for row, predicted in zip(answers, predictions(model, sample), strict=True):
        assert predicted in row
        sides = [model.tree_weights[flags].sum() for flags in (row < predicted, row > predicted)]
        assert max(sides) <= model.tree_weights.sum() / 2


def test_a_forests_probabilities_are_its_trees_votes_and_its_value_their_mean():
    for n_classes in (3, 0):
        sample = random_sample(2, n_rows=100, n_classes=n_classes, gaps=0.2)
        model = fit(sample, "random_forest", n_trees=9, **({"voting": "hard"} if n_classes else {}))
        answers = np.array([predictions(model.member(tree), sample) for tree in range(9)])
        expected = (
            (answers[:, :, None] == np.arange(3)).mean(axis=0) if n_classes else answers.mean(axis=0)[:, None]
        )
        assert model.predict(sample.values)[0] == pytest.approx(expected)
        assert {tree.weight[0] for tree in model.trees} == {100}
        assert len({tuple(rule_texts(model.member(tree))) for tree in range(9)}) == 9


def test_the_out_of_bag_score_is_close_to_one_on_fresh_rows_and_importances_find_the_signal():
    random = np.random.default_rng(0)
    rows = [
        (a, b, c, (a > 0) ^ (flip < 0.2))
        for (a, b, c), flip in zip(
            random.normal(size=(4000, 3)).tolist(), random.random(4000).tolist(), strict=True
        )
    ]
    training, fresh = map(from_rows("a b c y", rows).take, np.split(np.arange(4000), [1000]))
    trained = train(training, config_for(training, "random_forest", n_trees=40))
    assert evaluate(trained.model, training)["accuracy"] > 0.99
    assert trained.out_of_bag["accuracy"] == pytest.approx(
        evaluate(trained.model, fresh)["accuracy"], abs=0.04
    )
    assert (next(iter(importances(trained.model))), trained.params) == ("a", {"max_features": 2})


def test_a_forest_tries_only_some_features_at_a_node_and_bagging_all():
    sample = from_rows("a b c y", [(x, x * 7 % 5, x * 3 % 4, x > 20) for x in range(40)])

    def roots(algorithm, **params):
        return {int(tree.nodes["feature"][0]) for tree in fit(sample, algorithm, n_trees=20, **params).trees}

    assert (roots("bagging"), roots("random_forest", max_features=1)) == ({0}, {0, 1, 2})


@pytest.mark.parametrize("algorithm", ENSEMBLES)
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_one_thread_and_two_give_the_same_model_and_it_is_stored_whole(algorithm, n_classes, monkeypatch):
    sample = random_sample(3, n_rows=150, n_classes=n_classes, kinds="nncdb", gaps=0.2, weighted=True)
    models = []
    for n_threads in (1, 2):
        monkeypatch.setattr("whytree.engine.threads.n_cores", lambda n=n_threads: n)
        models.append(fit(sample, algorithm, n_trees=8, missing="probabilistic"))
    again = loads(dumps(models[0]))
    assert len({fingerprint(model) for model in (*models, again)}) == 1
    assert np.array_equal(again.predict(sample.values)[0], models[0].predict(sample.values)[0])
