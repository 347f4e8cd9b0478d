import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.api.calls import answers_for, evaluate, refused, set_policy, store, train
from tests.loans import BANDS, NOT_FEATURES, loans
from whytree.engine.measure.groups import _ratio_interval
from whytree.engine.measure.intervals import share_interval
from whytree.operations.core.keys import create_key


@pytest.mark.parametrize("by", ["job", "sanctioned", "branch"])
def test_group_figures_equal_a_recount(client, by):
    train(client, rows=loans(1500, seed=1), ignore=NOT_FEATURES, cutoff=0.3)
    set_policy(client, bands=BANDS)
    rows = loans(1200, seed=2)
    pairs = list(zip(rows, answers_for(client, rows), strict=True))
    groups = evaluate(client, store(client, rows), by=by)["groups"]
    assert {each["value"] for each in groups} == {row[by] for row in rows}
    members = [[pair for pair in pairs if pair[0][by] == group["value"]] for group in groups]
    spared = [np.mean([answer["prediction"] == 0 for _, answer in own]) for own in members]
    for group, own, share in zip(groups, members, spared, strict=True):
        actual, risks = zip(*((row["y"], answer["probabilities"]["1"]) for row, answer in own), strict=True)
        declined = sum(answer["action"]["name"] == "decline" for _, answer in own)
        assert (group["rows"], group["actions"][-1]["rows"]) == (len(own), declined)
        assert [group["flagged"], group["ratio"], group["rate"], group["metrics"]["auc"]] == pytest.approx(
            [1 - share, share / max(spared), np.mean(actual), roc_auc_score(actual, risks)]
        )
        assert all(low <= group[name] <= high for name, (low, high) in group["intervals"].items())


def test_the_interval_of_a_ratio_holds_the_true_one_about_95_times_in_100():
    def group(share, n):
        flagged = draw.binomial(n, share) / n
        return {"flagged": flagged, "intervals": {"flagged": share_interval(flagged, n)}}

    draw = np.random.default_rng(0)
    intervals = [_ratio_interval(group(0.4, 60), group(0.2, 200)) for _ in range(4000)]
    assert np.mean([low <= 0.6 / 0.8 <= high for low, high in intervals]) == pytest.approx(0.95, abs=0.015)


def test_many_numbers_come_in_bands_and_many_categories_are_refused(client):
    dataset = store(client, rows := [row | {"name": f"P{at}"} for at, row in enumerate(loans(500, seed=1))])
    train(client, target="debt", dataset=dataset, algorithm="cart", ignore=["name"])
    *bands, gaps = evaluate(client, dataset, by="age")["groups"]
    edge, known = (
        int(bands[0]["value"].removeprefix("up to ")),
        [row for row in rows if row["debt"] is not None],
    )
    youngest = [row["debt"] for row in known if (row["age"] or 100) <= edge]
    assert (len(bands), bands[0]["rows"], bands[0]["mean"]) == (
        5,
        len(youngest),
        pytest.approx(np.mean(youngest)),
    )
    assert (gaps["value"], gaps["rows"], gaps["flagged"]) == (
        None,
        sum(row["age"] is None for row in known),
        None,
    )
    for by, code in (("name", "too_many_groups"), ("Age ", "unknown_column")):
        assert (
            refused(client.post("/evaluate", json={"model": "m", "dataset": dataset, "by": by}))["code"]
            == code
        )


def test_groups_are_kept_from_those_who_only_predict_and_small_ones_go_with_their_dataset(client, service):
    train(client, rows=loans(300, seed=1), algorithm="cart")
    dataset = store(
        client, [row | {"who": "Ann" if at else "Bob"} for at, row in enumerate(loans(50, seed=2))]
    )
    assert len(evaluate(client, dataset, by="who")["groups"]) == 2
    client.delete(f"/datasets/{dataset}").raise_for_status()
    (kept,) = client.get(address := "/models/m/versions/1/evaluations").json()["items"]
    assert [each["value"] for each in kept["groups"]] == ["Ann"]
    key = create_key(service, "shop", "predict")["key"]
    assert (
        "Ann" not in client.get(address, headers={"Authorization": f"Bearer {key}"}).raise_for_status().text
    )
