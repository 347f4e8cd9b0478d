"""A diff agrees with what the two versions predict."""

from collections import Counter
from itertools import product
from random import Random

import polars as pl
import pytest

from tests.api.calls import codes, noisy_rows, predict, refused, store, train
from tests.conditions import matching
from tests.engine.samples import fit, from_frame
from whytree.engine.explain.diff import TreeDiff
from whytree.tables.binding.rows import CategoryCodes, RowBinder

GRID = {
    "n": [None, *(step / 2 for step in range(-1, 10))],
    "m": [None, 0, 0.5, 1, 1.5, 2],
    "c": [None, "new", "a", "A", "b", "c", "d", "e"],
    "b": [None, False, True],
}
EVERY_ROW = [dict(zip(GRID, cells, strict=True)) for cells in product(*GRID.values())]


def random_tree(random, regression):
    """With its own columns in its own order, and its own categories and classes."""
    pools = {"n": range(5), "m": range(3), "c": random.sample(GRID["c"][2:], 4), "b": [False, True]}
    columns = {}
    for name in random.sample(list(pools), random.choice([3, 4])):
        columns[name] = random.choices([*pools[name], *[None] * random.randrange(2)], k=30)
    columns["y"] = random.choices(
        [1, 2, 4] if regression else random.sample("xyz", random.choice([2, 3])), k=30
    )
    return fit(
        from_frame(pl.DataFrame(columns), "y", regression=regression),
        "cart",
        categorical=random.choice(["multiway", "subset"]),
        missing=random.choice(["learned", "learned", "most_common", "fractional"]),
        numeric="binary" if regression else random.choice(["binary", "intervals"]),
        max_depth=random.randrange(1, 5),
    )


def diff_of(models):
    return TreeDiff(models, [lambda column: CategoryCodes(column).find] * 2)


@pytest.mark.parametrize("seed", range(16))
def test_a_row_on_one_path_changes_its_answer_exactly_when_it_lies_in_a_region(seed):
    random = Random(seed)
    models = [random_tree(random, regression=seed % 5 == 0) for _ in range(2)]
    regions = diff_of(models).regions(10**6).listed
    answered = [model.predict(RowBinder(model.features).bind(EVERY_ROW).values) for model in models]
    answers = zip(*(model.labels(each[0]) for model, each in zip(models, answered, strict=True)), strict=True)
    on_one_path = (answered[0][1] >= 0) & (answered[1][1] >= 0)
    tested = [model.features[place] for model in models for place in model.used_features()]
    known = [label for column in tested if column.name == "c" for label in column.categories]
    # A category that neither knows is missing, unless only its case is new.
    spelt = {label.swapcase(): label for label in known} | {label: label for label in known}
    visited = set()
    for row, (old, new), is_single in zip(EVERY_ROW, answers, on_one_path, strict=True):
        found = matching(regions, row | {"c": spelt.get(row["c"])})
        assert [(each["from"], each["to"]) for each in found] == [(old, new)] * int(is_single and old != new)
        visited.update(map(id, found))
    assert len(visited) == len(regions), "no region is empty"


def test_a_tree_does_not_differ_from_itself():
    model = random_tree(Random(1), regression=False)
    same = diff_of([model, model])
    assert same.rules() == {"added": [], "removed": [], "unchanged": model.tree.n_leaves}
    assert same.regions(10) == ([], 0, {})


def ask(client, **params):
    return client.get("/models/m/diff", params={"from": 1, "to": 2, **params})


def answers_of(client, rows, version):
    return [each["prediction"] for each in predict(client, rows=rows, version=version)["predictions"]]


def test_counts_of_rows_are_those_of_predict_and_the_fullest_regions_come_first(client):
    for seed, algorithm in enumerate(["id3", "id3", "random_forest"]):
        train(client, rows=noisy_rows(80, seed=seed), algorithm=algorithm, params={"max_depth": 4})
    rows = noisy_rows(200, seed=9)
    rows[0]["y"], rows[1]["y"] = None, "maybe"
    dataset = store(client, rows)
    for to in (3, 2):
        found = ask(client, to=to, dataset=dataset).json()
        triples = zip(answers_of(client, rows, 1), answers_of(client, rows, to), rows, strict=True)
        changed = [(old, new, row["y"]) for old, new, row in triples if old != new]
        counted = found["rows"]
        assert (counted["total"], counted["labelled"], counted["changed"]) == (200, 199, len(changed))
        assert counted["better"] == sum(new == label for _, new, label in changed)
        assert counted["worse"] == sum(old == label for old, _, label in changed)
        changes = {(each["from"], each["to"]): each["rows"] for each in counted["changes"]}
        assert changes == Counter(each[:2] for each in changed)
        assert ("regions_not_offered" in codes(found)) == (found["regions"] is None) == (to == 3)
    counts = [each["rows"] for each in found["regions"]]
    assert counts == [sum(bool(matching([each], row)) for row in rows) for each in found["regions"]]
    assert counts == sorted(counts, reverse=True)
    capped = ask(client, dataset=dataset, limit=2).json()
    assert (found["truncated"], capped["truncated"]) == (False, True)
    assert (capped["regions"], capped["n_regions"]) == (found["regions"][:2], len(counts))
    assert "'to' is not a single tree" in refused(ask(client, to=3))["detail"]
    assert "'b'" in refused(ask(client, dataset=store(client, [{"a": 0.5}])))["detail"]


def test_regression_says_which_rules_changed_and_how_far_answers_move(client):
    for top in (10.5, 14.5):
        rows = [{"x": x, "y": top if x > 1 else 0.5} for x in range(4)]
        train(client, rows=rows, algorithm="cart", params={"pruning": "none"})
    found = ask(client, dataset=store(client, rows)).json()
    assert [[rule["prediction"] for rule in found["rules"][each]] for each in ("removed", "added")] == [
        [10.5],
        [14.5],
    ]
    assert found["rules"]["unchanged"] == 1
    expected = {"changed": 2, "better": 2, "worse": 0, "raised": 2, "lowered": 0, "mean_change": 2}
    assert expected.items() <= found["rows"].items()
    assert "better" not in ask(client, dataset=store(client, [{"x": 3}])).json()["rows"]


def test_a_column_that_changed_its_type_is_named(client):
    for cells in ([1, 2, 3, 4], ["p", "p", "q", "q"]):
        train(client, rows=[{"x": x, "y": y} for x, y in zip(cells, "aabb", strict=True)], algorithm="id3")
    assert "'x' is numeric in one version" in refused(ask(client))["detail"]
