import csv

import numpy as np
import pytest

from tests.engine.samples import data_folder, fit, from_rows, pruned, real_sample, rule_texts
from whytree.engine.model.models import TreeModel
from whytree.engine.model.tree import NODE, assemble
from whytree.engine.model.tree import Test as Kind

J48_OPTIONS = {"default": {}, "-S": {"subtree_raising": False}, "-U": {"pruning": "none"}}


@pytest.mark.real_tables
def test_c45_has_j48s_root_leaves_size_and_hits_on_every_reference_tree():
    expected, found = {}, {}
    for line in csv.DictReader((data_folder() / "j48-whole-table.csv").read_text().splitlines()):
        sample, key = real_sample(line["table"]), (line["table"], line["options"])
        model = fit(sample, "c45", **J48_OPTIONS[line["options"]])
        hits = int((model.decide(model.predict(sample.values)[0]) == sample.labels).sum())
        root = model.features[model.tree.nodes["feature"][0]].name
        found[key] = (root, model.tree.n_leaves, model.tree.n_nodes, hits)
        expected[key] = (
            line["root_column"],
            *(int(line[n]) for n in ("leaves", "tree_size", "training_correct")),
        )
    assert len(found) == 39
    assert found == expected


def test_a_column_that_gains_nothing_still_lowers_the_average_gain():
    """`rare` has the better ratio (0.23 to 0.19) and the smaller gain (0.11 to 0.19)."""
    half = [("a", "r", "yes")] * 2 + [("a", "s", "yes")] * 5 + [("b", "s", "yes")] * 3
    half += [("a", "s", "no")] * 2 + [("b", "s", "no")] * 8
    rows = [(idle, *row) for idle in "pq" for row in half]

    def root(sample):
        return rule_texts(fit(sample, "c45", pruning="none", max_depth=1))[0].split()[1]

    assert root(from_rows("broad rare y", [row[1:] for row in rows])) == "broad"
    assert root(from_rows("idle broad rare y", rows)) == "rare"


def test_of_two_equally_heavy_children_the_last_is_raised():
    """Both children test a copy of the target, so either would do as the root."""
    rows = [(side, label, label, label) for side in "lr" for label in "ny"] * 10
    sample = from_rows("side first last y", rows)
    nodes = np.zeros(7, NODE)
    for node in range(3):
        nodes[node] = (0, Kind.MULTIWAY, node, 2 * node + 1, 2, 0, 0, 0, 0)
    counts = np.array([[20, 20], [10, 10], [10, 10], [10, 0], [0, 10], [10, 0], [0, 10]], dtype=float)
    model = TreeModel(
        features=sample.features,
        target=sample.target,
        priors=sample.priors(),
        impurity="entropy",
        tree=assemble(nodes, np.zeros(0), counts, regression=False),
    )
    raised = pruned(model, sample, "pessimistic").model
    assert rule_texts(raised) == ["IF last = n THEN y = n", "IF last = y THEN y = y"]
    assert raised.tree.weight.tolist() == [40, 20, 20]


def test_c45_sees_a_column_on_a_tiny_scale():
    sample = from_rows("x y", [(step * 1e-9, step > 9) for step in range(20)])
    assert fit(sample, "c45").tree.nodes["threshold"][0] == pytest.approx(9.5e-9, abs=0)


def test_lower_confidence_prunes_harder():
    sizes = [
        fit(real_sample("credit-g"), "c45", confidence=level).tree.n_leaves for level in (0.01, 0.25, 0.5)
    ]
    assert sizes[0] < sizes[1] < sizes[2]
