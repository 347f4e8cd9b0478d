"""What an auditor reads: decisions by filter, their table, and the report."""

import csv
import io
import json
import re
from html.parser import HTMLParser

import pytest

from tests.api.calls import (
    decide,
    evaluate,
    monitor,
    pages_of,
    refused,
    rules_of,
    send_outcomes,
    set_policy,
    store,
    succeeded,
    train,
)
from tests.loans import BANDS, NOT_FEATURES, RULES, loans
from whytree.engine.algorithms import ALGORITHMS
from whytree.operations.serving import decisions

MARKUP = '<script>alert(1)</script>"><img src=x>'


def found(client, **filters):
    ids, cursor = [], {}
    while True:
        page = client.get("/decisions", params={"limit": 7, **filters, **cursor}).raise_for_status().json()
        ids += [each["id"] for each in page["items"]]
        if page["next"] is None:
            return ids
        cursor = {"cursor": page["next"]}


@pytest.mark.parametrize("algorithm", ["cart", "scorecard"])
def test_filters_find_what_a_reading_of_every_decision_finds(client, algorithm, monkeypatch):
    train(client, rows=loans(1000, seed=1), algorithm=algorithm, ignore=NOT_FEATURES)
    set_policy(client, rules=RULES, bands=BANDS)
    client.patch("/models/m", json={"record_decisions": True})
    rows = loans(120, seed=2)
    decide(client, rows[:20], version=1)
    succeeded(client.post("/score", json={"model": "m", "dataset": store(client, rows[20:70])}))
    decide(client, rows[70:])
    (every,) = pages_of(client, "/decisions")

    def rules_in(each):
        explanation = each["explanation"]
        return {
            each.get("action", {}).get("rule"),
            *(rule["id"] for rule in [explanation["rule"], *explanation.get("items", ())]),
        }

    largest = max(rules_of(client), key=lambda rule: rule["support"])["id"]
    wanted = [
        ({"version": 1}, lambda each: each["version"] == 1),
        ({"prediction": "1"}, lambda each: each["prediction"] == 1),
        ({"action": "refer"}, lambda each: each.get("action", {}).get("name") == "refer"),
        ({"rule": "listed"}, lambda each: "listed" in rules_in(each)),
        ({"rule": largest, "version": 2}, lambda each: largest in rules_in(each) and each["version"] == 2),
    ]
    for seconds in (3, 0.0001):  # the second makes a search give up often
        monkeypatch.setattr(decisions, "_SEARCH_SECONDS", seconds)
        for filters, admits in wanted:
            assert found(client, **filters) == [each["id"] for each in every if admits(each)] != []


def test_the_table_has_every_match_and_no_formula(client, recording):
    rows = loans(2100, seed=2)
    answers = decide(client, rows, stem="=cmd")
    send_outcomes(client, rows[:5], stem="=cmd")
    client.delete(f"/decisions/{answers[1]['decision_id']}")
    table = list(csv.DictReader(io.StringIO(client.get("/decisions?model=m&format=csv").text)))[::-1]
    assert [each["decision_id"] for each in table] == [each["decision_id"] for each in answers]
    first, answer = table[0], answers[0]
    assert (first["reference"], first["actual"], first["rule"]) == (
        "'=cmd-0",
        str(rows[0]["y"]),
        answer["explanation"]["rule"]["id"],
    )
    assert float(first["probability_1"]) == answer["probabilities"]["1"]
    assert json.loads(first["input"]) | {"y": rows[0]["y"]} == rows[0]
    assert [bool(table[1][name]) for name in ("input", "actual", "erased_at", "prediction")] == [
        False,
        False,
        True,
        True,
    ]
    flagged = client.get("/decisions?model=m&format=csv&prediction=1").text.splitlines()
    assert len(flagged) - 1 == sum(each["prediction"] == 1 for each in answers)
    refused(client.get("/decisions?format=csv"))


class Page(HTMLParser):
    """`sections` has the text of each that is directly in the report."""

    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.sections, self._own = set(), set(), {}, None
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= dict(attributes).keys()
        if tag == "section" and "class" not in dict(attributes):
            self._own = dict(attributes)["id"]

    def handle_data(self, data):
        self.sections[self._own] = re.sub(r"\s+", " ", f"{self.sections.get(self._own, '')} {data}")


def test_the_report_has_every_part_no_row_and_only_text_of_its_users(client):
    def marked(rows):
        return [{MARKUP if name == "debt" else name: cell for name, cell in row.items()} for row in rows]

    rows = marked(loans(1500, seed=1))
    rows[3]["income"], rows[4]["income"], rows[5]["branch"] = "Ann Example", 987654, "Bob's shed"
    store(client, rows, name="loans")
    train(client, dataset="loans", ignore=NOT_FEATURES, description=MARKUP, validation_fraction=0.25)
    version = set_policy(client, rules=RULES[:1], bands=[BANDS[0], {"action": MARKUP}])
    client.patch("/models/m", json={"record_decisions": True, "description": "Who gets a loan."})
    client.put("/models/m/aliases/approved", json={"version": 2, "reason": f"By the committee {MARKUP}"})
    evaluation = evaluate(client, "loans", by="branch")
    decide(client, [row | {"job": "pilot"} for row in marked(loans(300, seed=2))])
    alert = monitor(client)["alerts"][-1]["message"]

    answer = client.get("/models/m/versions/2/report")

    page = Page(answer.text)
    assert answer.headers["Content-Type"].startswith("text/html")
    assert page.tags.isdisjoint({"script", "img", "link", "a", "iframe"})
    assert page.attributes.isdisjoint({"src", "href"})
    assert not re.search(r"url\(|@import|Ann Example|987,?654|Bob|case-", answer.text)
    parts = {
        "purpose": ["Who gets a loan.", version["fingerprint"], f"{version['headline']['value']:.3f}"],
        "data": ["1,500 rows", "Unreadable cells in 'income'", MARKUP],
        "settings": ["algorithm auto", "validation_fraction 0.25"],
        "rules": [each["text"] for each in rules_of(client)],
        "policy": ["decline if age < 18", MARKUP],
        "scores": ["Validation, 375 rows", "Gains", "Calibration"],
        "groups": [
            "By branch",
            "HQ",
            f"{evaluation['groups'][1]['ratio']:.3f}".replace("1.000", "1"),
            "too small",
        ],
        "lineage": ["Given a policy, from version 1", MARKUP],
        "approvals": ["Made approved", f"By the committee {MARKUP}"],
        "monitoring": [alert],
    }
    assert [
        (name, text) for name, texts in parts.items() for text in texts if text not in page.sections[name]
    ] == []


@pytest.mark.parametrize("target", ["y", "job", "debt"])
def test_every_kind_of_version_has_a_report(client, target):
    dataset, task = store(client, loans(200, seed=1)), "regression" if target == "debt" else "classification"
    for name in ("c45", "scorecard", "model_tree", "adaboost"):
        if task in ALGORITHMS[name].tasks and ALGORITHMS[name].takes_classes(
            {"y": 2, "job": 4}.get(target, 0)
        ):
            params = {"pruning": "rule"} if name == "c45" else {}
            train(client, name, target, dataset=dataset, algorithm=name, params=params, folds=2)
            evaluate(client, dataset, name, by="age")
            monitor(client, name, dataset=dataset)
            client.post(
                f"/models/{name}/import", content=client.get(f"/models/{name}/versions/1/export").content
            )
            own, imported = (
                Page(client.get(f"/models/{name}/versions/{n}/report").raise_for_status().text)
                for n in (1, 2)
            )
            assert "By age" in own.sections["groups"]
            assert "imported: measured by another service" in imported.sections["scores"]
