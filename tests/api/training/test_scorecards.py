"""A scorecard through the API: what is listed is what is applied, wherever the answer goes."""

import csv
import io
from copy import deepcopy

import pytest

from tests.api.calls import (
    PENGUINS,
    answers_for,
    codes,
    evaluate,
    predict,
    prune,
    refused,
    store,
    succeeded,
    train,
    upload,
)
from tests.cards import LOAN_TYPES, added_up, card_of, loans, risk_at
from tests.conditions import matching
from tests.engine.samples import data_folder

ROWS = loans(900)
FEATURES = [{name: row[name] for name in LOAN_TYPES} for row in ROWS]
LENDERS = {"even_odds": 487.5, "points_to_double_odds": -30}
SETTINGS = {
    "default": {},
    "lenders": {"params": LENDERS, "cutoff": 0.2},
    "costs": {"costs": {"bad": {"good": 5}}, "positive_class": "good"},
    "always": {"cutoff": 0},
    "number": {"target": "loss"},
}


def train_card(client, model="m", rows=ROWS, **fields):
    """With a validation set, since cross-validating takes several times as long."""
    fields.setdefault("validation", store(client, loans(300, seed=2)))
    fields = {"algorithm": "scorecard", "features": list(LOAN_TYPES), "dataset": store(client, rows)} | fields
    return train(client, model, **fields)


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize("case", SETTINGS)
def test_a_pencil_the_service_and_sql_agree(client, database, case):
    version, card = train_card(client, **SETTINGS[case]), card_of(client)
    assert (version["kind"], version["size"]["rules"]) == ("scorecard", card["total"])
    rows = [*FEATURES[:300], dict.fromkeys(LOAN_TYPES), FEATURES[0] | {"age": None, "owns": None}]
    answers = answers_for(client, rows)
    for row, answer in zip(rows, answers, strict=True):
        explanation, held = answer["explanation"], matching(card["items"], row)
        assert answer["score"] == added_up(card, row)
        assert explanation["base"] == card["base"]
        assert explanation["items"] == [
            {key: rule[key] for key in ("id", "conditions", "points", "support", "text")} for rule in held
        ]
        if case == "number":
            assert answer["prediction"] == answer["score"]
            upward = answer["score"] >= card["base"]
        else:
            event, threshold = version["positive_class"], card["threshold"]
            assert type(answer["score"]) is int
            assert answer["probabilities"][event] == risk_at(card, answer["score"])
            sign = 1 if card["scale"]["points_to_double_odds"] > 0 else -1
            is_event = case == "always" or sign * answer["score"] >= sign * threshold["score"]
            assert (answer["prediction"] == event) == is_event
            upward = is_event == (sign > 0)
        pushing = [rule for rule in held if (rule["points"] > 0) == upward]
        leader = max(pushing, key=lambda rule: abs(rule["points"]), default={"id": "base", "conditions": []})
        assert explanation["rule"]["id"] == leader["id"]
        assert [step["text"] for step in explanation["path"]] == [
            each["text"] for each in leader["conditions"]
        ]
    query = client.get("/models/m/versions/1/export", params={"format": "sql", "dialect": database.dialect})
    assert database.run(query.text, LOAN_TYPES, rows, added=["prediction", "rule", "score"]) == [
        (answer["prediction"], answer["explanation"]["rule"]["id"], answer["score"]) for answer in answers
    ]


@pytest.mark.real_tables
def test_the_listed_card_adds_up_to_every_score_of_a_real_table_with_gaps(client):
    content = (data_folder() / "risk/hmeq.csv").read_bytes()
    dataset = upload(client, content).json()["id"]
    train(
        client,
        target="BAD",
        validation_fraction=0.1,
        task="classification",
        dataset=dataset,
        ignore=["fold"],
        algorithm="scorecard",
    )
    rows = [
        {
            name: (cell if name in ("BAD", "REASON", "JOB") else float(cell)) if cell else None
            for name, cell in row.items()
        }
        for row in table(content.decode())
    ]
    card, answers = card_of(client), answers_for(client, rows)
    assert sum(None in row.values() for row in rows) > 2000
    assert any(each["or_missing"] for rule in card["items"] for each in rule["conditions"])
    assert [answer["score"] for answer in answers] == [added_up(card, row) for row in rows]
    assert [answer["probabilities"]["yes"] for answer in answers] == [
        risk_at(card, added_up(card, row)) for row in rows
    ]


def test_it_reads_like_a_card(client):
    version = train_card(client, validation=store(client, later := loans(400, seed=1)), params=LENDERS)
    card, address = card_of(client), "/models/m/rules"
    rules, groups = card["items"], [rule["feature"] for rule in card["items"]]
    assert groups == sorted(groups, key=groups.index)
    assert card["scale"] == LENDERS
    figures = evaluate(client, version["validation"])["rules"]
    for rule, evaluated in zip(rules, figures, strict=True):
        own, unseen = ([row["y"] for row in rows if matching([rule], row)] for rows in (ROWS, later))
        assert (rule["support"], rule["rate"]) == (len(own), pytest.approx(own.count("bad") / len(own)))
        assert rule["held_out"] == {
            "support": len(unseen),
            "rate": pytest.approx(unseen.count("bad") / len(unseen)),
        }
        assert evaluated.items() >= rule["held_out"].items()
        assert rule["favours"] == ("bad" if rule["points"] < 0 else "good")
    assert 8 < len(card["risks"]) <= 25
    assert all(each["probability"] == risk_at(card, each["score"]) for each in card["risks"])

    text = client.get(address, params={"format": "text"}).text
    assert text.startswith(f"Start from {card['base']} points, and add each rule that holds.\n")
    assert "P(bad) = 1 / (1 + 2 ^ ((score - 487.5) / 30)).\nThe answer is bad where score <= 487," in text
    assert f"\n\n{groups[0]}\n  R1: {rules[0]['text']}  [support {rules[0]['support']}, rate " in text
    assert f"\n{card['risks'][0]['score']:5}  {card['risks'][0]['probability']:#.4g}\n" in text
    on_age = [
        rule
        for rule in rules
        for each in rule["conditions"]
        if each["feature"] == "age" and each["or_missing"]
    ]
    assert (f"\nage in {', '.join(rule['id'] for rule in on_age)}.\n" in text) == bool(on_age)
    lines = table(client.get(address, params={"format": "csv"}).text)
    assert [(line["id"], int(line["points"])) for line in lines] == [
        ("base", card["base"]),
        *((rule["id"], rule["points"]) for rule in rules),
    ]
    risks = table(client.get(address, params={"format": "risks"}).text)
    assert risks == [{name: str(cell) for name, cell in each.items()} for each in card["risks"]]
    found = client.get(address, params={"prediction": "bad", "feature": "debt", "sort": "rate"}).json()[
        "items"
    ]
    wanted = [rule for rule in rules if rule["points"] < 0 and "debt" in rule["text"]]
    assert found == sorted(wanted, key=lambda rule: -rule["rate"]) != []


def test_the_parts_of_an_explanation_are_exact(client):
    train_card(client)
    parts = ["contributions", "reason", "counterfactuals"]
    answers = predict(client, rows=FEATURES[:40], explain=parts, fixed=["age"])["predictions"]
    assert sum(bool(answer["explanation"]["counterfactuals"]) for answer in answers) > 20
    for row, answer in zip(FEATURES, answers, strict=False):
        credit, reason, offers = map(answer["explanation"].get, parts)
        assert credit["base"] + sum(credit["values"].values()) == credit["output"] == answer["score"]
        assert matching([{"conditions": reason}], row)
        for offer in offers:
            changed = predict(client, row=row | offer["changes"])
            assert "age" not in offer["changes"]
            assert changed["prediction"] == offer["prediction"] != answer["prediction"]
            assert (changed["score"], changed["explanation"]["rule"]) == (offer["score"], offer["rule"])


def test_a_feature_that_could_change_the_score_must_be_sent(client):
    train_card(client)
    row = {name: cell for name, cell in FEATURES[0].items() if name != "debt"}
    assert refused(client.post("/predict", json={"model": "m", "row": row}))["code"] == "absent_feature"


def test_decisions_and_runs_keep_the_score_and_replay_the_same(client):
    dataset = train_card(client)["dataset"]
    client.patch("/models/m", json={"record_decisions": True}).raise_for_status()
    answer = predict(client, row=FEATURES[0])
    scored = table(
        client.get(succeeded(client.post("/score", json={"model": "m", "dataset": dataset}))["url"]).text
    )
    assert int(scored[0]["score"]) == answer["score"]
    for decision in (answer["decision_id"], scored[0]["decision_id"]):
        kept, again = (
            client.get(f"/decisions/{decision}").json(),
            client.post(f"/decisions/{decision}/replay").json(),
        )
        assert again["same"]
        assert kept["score"] == again["score"] == answer["score"]
        assert kept["explanation"] == answer["explanation"]


@pytest.mark.parametrize("target", ["y", "loss"])
def test_pruning_drops_the_rules_that_the_validation_set_does_without(client, target):
    """In the later rows, `opened` no longer tells anything."""
    later = loans(1500, seed=1)
    later = [row | {"opened": other["opened"]} for row, other in zip(later, later[::-1], strict=True)]
    train_card(client, target=target, params={"max_rules": 20}, monotone={"debt": 1})
    assert (
        refused(client.post("/prune", json={"model": "m", "validation": None}))["code"] == "no_validation_set"
    )
    child = prune(client, validation=store(client, later))
    before, after, report = card_of(client, version=1), card_of(client), child["pruning"]
    n_on_dates = [
        sum(abs(rule["points"]) for rule in each["items"] if "opened" in rule["text"])
        for each in (before, after)
    ]
    assert n_on_dates[1] < n_on_dates[0] / 2
    assert (
        report["after"]["score"]
        == min(point["validation"] for point in report["curve"])
        < report["before"]["score"]
    )
    assert "tuned_on_this_data" in codes(child)
    assert [each["score"] for each in answers_for(client, FEATURES)] == [
        added_up(after, row) for row in FEATURES
    ]
    assert all(rule["support"] == sum(bool(matching([rule], row)) for row in ROWS) for rule in after["items"])

    diff = client.get("/models/m/diff", params={"from": 1, "to": 2}).json()["rules"]
    assert (diff["added"], len(diff["removed"])) == ([], before["total"] - after["total"])
    assert len(diff["changed"]) + diff["unchanged"] == after["total"]
    assert diff["base"] == {"from": before["base"], "to": after["base"]}
    for pair in diff["changed"]:
        assert pair["from"]["conditions"] == pair["to"]["conditions"]
        assert pair["from"]["points"] * pair["to"]["points"] > 0

    assert prune(client, params={"tolerance": 0.05})["size"]["rules"] < after["total"]
    client.post(
        "/models/copy/import", content=client.get("/models/m/versions/2/export").content
    ).raise_for_status()
    assert (
        prune(client, "copy", validation=child["validation"], params={"tolerance": 100})["size"]["rules"] == 0
    )
    assert predict(client, "copy", row={})["explanation"]["items"] == []
    assert train(client, target=target, like=2, dataset=child["dataset"])["kind"] == "scorecard"


def test_without_a_validation_set_a_card_is_cross_validated(client):
    version = train(client, rows=ROWS[:300], ignore=["loss"], algorithm="scorecard")
    assert (version["headline"]["scored_on"], version["headline"]["rows"]) == ("cross_validation", 300)
    assert "no_held_out_score" not in codes(version)


def test_an_ensemble_is_distilled_into_a_card(client):
    validation = store(client, loans(600, seed=1))
    train_card(client, "boosted", algorithm="gradient_boosting", validation=validation, cutoff=0.3)
    asked = {"model": "boosted", "into": "m", "algorithm": "scorecard"}
    student = succeeded(client.post("/distill", json=asked | {"params": {"max_rules": 8, **LENDERS}}))
    report = student["distillation"]
    assert (student["kind"], student["cutoff"], card_of(client)["scale"]) == ("scorecard", 0.3, LENDERS)
    assert 4 <= student["size"]["rules"] <= 8
    assert student["fidelity"] > 0.85
    assert report["student"]["score"] > report["teacher"]["score"] - 0.02
    assert refused(client.post("/distill", json=asked | {"max_leaves": 4}))["code"] == "unknown_parameter"


def test_more_classes_are_refused_at_once_and_left_out_of_a_comparison(client):
    upload(client, PENGUINS, name="penguins")
    asked = {"dataset": "penguins", "target": "species"}
    problem = refused(client.post("/train", json=asked | {"model": "m", "algorithm": "scorecard"}))
    assert "has 3 classes. Choose 'auto'" in problem["detail"]
    assert client.get("/jobs").json()["items"] == []
    for target, added in (("species", set()), ("sex", {"scorecard"})):
        found = succeeded(client.post("/compare", json=asked | {"target": target, "folds": 2}))["candidates"]
        assert {each["algorithm"] for each in found} == {"auto", "gradient_boosting"} | added


@pytest.mark.parametrize("params", [{"points_to_double_odds": 0}, {"max_rules": 201}, {"max_conditions": 0}])
def test_parameters_out_of_range_are_refused(client, params):
    asked = {"model": "m", "target": "y", "rows": ROWS[:20], "algorithm": "scorecard", "params": params}
    assert refused(client.post("/train", json=asked))["code"] == "invalid_parameter"


def test_an_import_that_is_no_sound_card_is_refused(client):
    train_card(client, monotone={"debt": 1})
    file = client.get("/models/m/versions/1/export").json()
    del file["fingerprint"]
    faults = [
        lambda card, _: card["points"].pop(),
        lambda card, _: card.update(points=[0] * len(card["points"])),
        lambda card, _: card.update(points=[-each for each in card["points"]]),
        lambda card, _: card.update(base=0.5),
        lambda card, _: card.update(base=10**15),
        lambda card, _: card.update(exponent=1),
        lambda card, _: card["shares"].pop(),
        lambda card, _: card.update(scale=None),
        lambda card, _: card["scale"].update(points_to_double_odds=0),
        lambda card, _: card["total_range"].reverse(),
        lambda _, premises: premises[0].clear(),
        lambda _, premises: premises[0].append(premises[0][0]),
        lambda _, premises: premises[0][0].update(feature=99),
    ]
    for fault in faults:
        broken = deepcopy(file)
        fault(broken["card"], broken["premises"])
        refused(client.post("/models/copy/import", json=broken))
    client.post("/models/copy/import", json=file).raise_for_status()
    assert answers_for(client, FEATURES, "copy") == answers_for(client, FEATURES)
