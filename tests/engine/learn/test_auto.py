"""The default learner, and the default ways to prune and distil."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tests.engine.samples import (
    PROJECT,
    config_for,
    fit,
    from_frame,
    from_rows,
    predictions,
    pruned,
    random_sample,
    real_sample,
    rule_texts,
    weather,
    with_weights,
)
from whytree.engine import threads
from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.constraints import Constraints
from whytree.engine.distill import distill, sized
from whytree.engine.kinds.stored import fingerprint
from whytree.engine.learn.auto import student
from whytree.engine.measure.metrics import evaluate
from whytree.engine.model.tally import node_stats
from whytree.engine.train import train


def rare_risk(seed, n_rows):
    """The risk is 20% where `debt` is above 0.7, and else 2%. So the event is never the likelier class."""
    random = np.random.default_rng(seed)
    debt, *noise = random.random((4, n_rows)).round(2)
    is_bad = random.random(n_rows) < np.where(debt > 0.7, 0.2, 0.02)
    columns = {"debt": debt} | {f"noise{at}": each for at, each in enumerate(noise)}
    return from_frame(pl.DataFrame(columns | {"y": is_bad}), "y")


RISK, FRESH = rare_risk(0, 4000), rare_risk(1, 20_000)
BEST_AUC = 0.776  # of the true risks


def test_a_rare_risk_is_ranked_with_sound_probabilities_and_the_score_claimed_is_borne_out():
    trained = train(RISK, config_for(RISK, "auto"))
    found = evaluate(trained.model, FRESH)
    assert trained.model.tree.n_leaves <= 8
    assert found["auc"] > BEST_AUC - 0.02
    assert trained.cross_validation["auc"] == pytest.approx(found["auc"], abs=0.03)
    assert trained.cross_validation["rows"] == 4000
    assert all(abs(band["predicted"] - band["observed"]) < 0.04 for band in found["calibration"])
    assert fit(RISK, "c45").tree.n_leaves == 1


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_noise_gives_one_leaf_and_claims_nothing(n_classes):
    sample = random_sample(3, n_rows=600, n_classes=n_classes)
    noise = replace(sample, targets=np.random.default_rng(0).permutation(sample.targets))
    trained = train(noise, config_for(noise, "auto"))
    assert trained.model.tree.n_leaves == 1
    assert trained.cross_validation["auc" if n_classes else "r2"] <= (0.5 if n_classes else 0)


@pytest.mark.parametrize("seed", range(6))
def test_the_limits_hold_each_row_has_one_path_and_no_class_is_impossible(seed):
    n_classes, max_leaves, min_leaf = (0, 2, 4)[seed % 3], (3, 12)[seed % 2], (1, 15)[seed // 3]
    sample = random_sample(seed, n_rows=300, n_classes=n_classes, kinds="ncbdc", gaps=0.2, weighted=seed % 2)
    tree = fit(sample, "auto", max_leaves=max_leaves, max_depth=3, min_leaf=min_leaf).tree
    outputs, leaves = tree.router.predict(sample.values)
    assert 1 < tree.n_leaves <= max_leaves
    assert tree.depth.max() <= 3
    assert tree.weight.min() >= (min_leaf if min_leaf > 1 else 0.5)
    assert np.bincount(leaves, sample.weights, tree.n_nodes) == pytest.approx(tree.weight * tree.is_leaf)
    if n_classes:
        assert outputs.min() > 0
        assert outputs.sum(axis=1) == pytest.approx(1)


def test_steps_without_noise_are_answered_exactly():
    steps = from_rows("x y", [(x, 0.1 if x < 20 else 7.3) for x in range(40)] * 5, regression=True)
    assert rule_texts(fit(steps, "auto")) == ["IF x <= 19.5 THEN y = 0.1", "IF x > 19.5 THEN y = 7.3"]


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_row_order_weightless_rows_threads_and_a_validation_set_change_nothing(n_classes, monkeypatch):
    sample = random_sample(5, n_rows=200, n_classes=n_classes, gaps=0.1, weighted=True)
    expected = fit(sample, "auto")
    assert expected.tree.n_leaves > 2
    other = sample.take(np.append(np.random.default_rng(0).permutation(200), np.arange(20)))
    other = with_weights(other, other.weights * (np.arange(220) < 200))
    monkeypatch.setattr(threads, "n_cores", lambda: 1)
    trained = train(other, config_for(other, "auto"), validation=sample)
    assert (rule_texts(trained.model), trained.tuned) == (rule_texts(expected), False)
    assert trained.model.tree.output == pytest.approx(expected.tree.output)


def test_a_cutoff_only_chooses_the_answer_and_costs_change_it_but_not_the_probabilities():
    def constrained(**constraints):
        return train(RISK, replace(config_for(RISK, "auto"), constraints=Constraints(**constraints))).model

    plain, at_cutoff, costly = (
        constrained(),
        constrained(cutoff=0.1),
        constrained(costs={"true": {"false": 9}}),
    )
    assert np.array_equal(at_cutoff.tree.output, plain.tree.output)
    assert not any(predictions(plain, FRESH))
    for model in (at_cutoff, costly, constrained(class_weights="balanced")):
        assert np.mean(np.array(predictions(model, FRESH)) == (FRESH.values[0] > 0.7)) > 0.97
        assert model.predict(FRESH.values)[0][:, 1].mean() == pytest.approx(RISK.targets.mean(), abs=0.01)


def test_a_table_too_small_to_cross_validate_gets_the_c45_tree_with_one_path_for_each_row():
    trained = train(weather(), config_for(weather(), "auto"))
    assert rule_texts(trained.model) == rule_texts(fit(weather(), "c45"))
    assert ([each["code"] for each in trained.warnings], trained.cross_validation) == (["few_rows"], None)
    assert trained.model.predict(np.full((4, 1), np.nan))[1] >= 0
    assert fit(weather(), "auto", max_depth=1).tree.depth.max() <= 1


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("rows", [[(1, 5)], [(x, 5) for x in range(80)], [(1, 5), (1, 6)] * 40])
def test_a_table_with_nothing_to_learn_gives_one_leaf(rows, regression):
    assert fit(from_rows("x y", rows, regression=regression), "auto").tree.n_leaves == 1


def test_many_classes_need_no_teacher():
    sample = from_rows("x y", [(x, f"c{x}") for x in range(40)] * 10)
    model = fit(sample, "auto")
    assert evaluate(model, sample)["accuracy"] > 0.95
    assert model.tree.output.min() > 0


def test_of_a_large_table_a_draw_with_every_event_is_searched_and_all_rows_are_counted(monkeypatch):
    monkeypatch.setattr(student, "MOST_ROWS", 3000)
    drawn, n_events = student.search_rows(FRESH, 0)[0], FRESH.targets.sum()
    assert (drawn.n_rows, drawn.targets.sum()) == (3000, n_events)
    assert drawn.priors() == pytest.approx(FRESH.priors())
    done = []
    trained = train(FRESH, config_for(FRESH, "auto", min_leaf=500), progress=done.append)
    tree = trained.model.tree
    assert np.array_equal(tree.stats, node_stats(tree.nodes, trained.model.predict(FRESH.values)[1], FRESH))
    assert tree.weight.min() >= 500
    assert trained.cross_validation["rows"] == 20_000
    assert trained.cross_validation["auc"] > BEST_AUC - 0.02
    assert (len(done) > 5, done) == (True, sorted(done))


@pytest.mark.parametrize("validation", [None, rare_risk(2, 2000)])
def test_pruning_by_log_loss_keeps_a_split_that_changes_no_class(validation):
    full = fit(RISK, "cart")
    by_loss, by_mistakes = (pruned(full, RISK, method, validation) for method in ("log_loss", "pessimistic"))
    assert by_loss.model.tree.n_leaves <= 8
    assert evaluate(by_loss.model, FRESH)["auc"] > BEST_AUC - 0.02
    assert by_loss.model.tree.output.min() > 0
    assert (by_loss.cross_validation is None) == by_loss.tuned == (validation is not None)
    assert by_mistakes.pruning()["after"]["auc"] < by_loss.pruning()["after"]["auc"] or validation is None


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [("cart", {"pruning": "log_loss"}), ("cart", {"pruning": "cost_complexity"}), ("gradient_boosting", {})],
)
@pytest.mark.parametrize("n_rows", [15, 150])
def test_too_few_held_out_rows_or_events_do_not_size_a_model(algorithm, params, n_rows):
    sample, config = rare_risk(0, 800), config_for(RISK, algorithm, **params)
    trained = train(sample, config, validation=rare_risk(2, n_rows))
    assert (fingerprint(trained.model), trained.tuned) == (fingerprint(train(sample, config).model), False)


def test_a_distilled_tree_ranks_as_its_teacher_does_though_that_predicts_one_class():
    teacher = fit(RISK, "gradient_boosting")
    model = distill(teacher, RISK, sized(teacher, RISK, config_for(RISK, "auto")))
    assert not any(predictions(teacher, FRESH))
    assert evaluate(model, FRESH)["auc"] > BEST_AUC - 0.02


def test_chi_square_prunes_pure_noise_to_nearly_nothing():
    random = np.random.default_rng(0)
    sample = from_frame(pl.DataFrame(random.random((2000, 8))).with_columns(y=random.random(2000) < 0.3), "y")
    full = fit(sample, "cart")
    assert pruned(full, sample, "chi_square").model.tree.n_leaves < 0.1 * full.tree.n_leaves


@pytest.mark.real_tables
def test_chi_square_halves_a_full_tree_of_adult_at_no_cost():
    whole = real_sample("adult")
    sample, held = map(whole.take, np.split(np.arange(whole.n_rows), [26_000]))
    full = fit(sample, "cart")
    child = pruned(full, sample, "chi_square").model
    assert child.tree.n_leaves < full.tree.n_leaves / 2
    assert evaluate(child, held)["accuracy"] >= evaluate(full, held)["accuracy"]


def test_the_manual_lists_the_parameters():
    page = (PROJECT / "docs/learners.md").read_text()
    for each in ALGORITHMS["auto"].parameters_for("classification"):
        assert (
            f"| `{each.name}` | {each.meaning} | {'null' if each.default is None else each.default} |" in page
        )
