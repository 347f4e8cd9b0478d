"""A key that may only predict is given no more of the training rows than the rules show."""

import pytest

from tests.api.calls import answers_for, refused, rules_of, store, train
from whytree.engine.export.readings import WHITE_SPACE_PATTERN
from whytree.operations.core.keys import create_key


@pytest.fixture
def as_role(service):
    return lambda role: {"Authorization": f"Bearer {create_key(service, role, role)['key']}"}


def customers():
    """`town` decides, through two of its 40 values."""
    return [
        {"town": f"town{n % 40}", "email": f"user{n}@example.test", "salary": 70_123 + n % 9, "y": n % 40 < 2}
        for n in range(400)
    ]


def export(client, format, headers):
    return client.get("/models/m/versions/1/export", params={"format": format}, headers=headers)


def test_no_export_holds_a_value_that_no_rule_shows(client, as_role):
    rows = customers()
    train(client, rows=rows, algorithm="cart", features=["town", "salary", "email"])
    rules, answers = rules_of(client), answers_for(client, rows)
    assert [rule["conditions"][0]["value"] for rule in rules] == [["town0", "town1"]] * 2
    admin, shop = as_role("admin"), as_role("predict")
    for format in ("json", "sql", "pmml", "onnx"):
        file = export(client, format, shop).raise_for_status().content
        file = file.replace(f"{WHITE_SPACE_PATTERN}*".encode(), b"")  # ONNX has it after every letter
        assert b"town1" in file
        assert [secret for secret in (b"example", b"town27", b"70123", b"70131") if secret in file] == []
    client.headers.update(admin)
    assert b"user7@example.test" in export(client, "json", admin).content
    imported = client.post("/models/copy/import", content=export(client, "json", shop).content)
    assert imported.status_code == 201, imported.text
    assert [rule["text"] for rule in rules_of(client, "copy")] == [rule["text"] for rule in rules]
    for theirs, ours in zip(answers_for(client, rows, "copy"), answers, strict=True):
        assert (theirs["prediction"], theirs["probabilities"]) == (ours["prediction"], ours["probabilities"])


@pytest.mark.parametrize(("shown", "alike"), [("ab", "AB"), ("ab", "ab."), ("ab", "A b."), ("1.5", "1.50")])
def test_a_withheld_value_is_not_taken_for_a_shown_one_that_is_spelt_alike(client, as_role, shown, alike):
    rows = [{"town": town, "y": town == shown} for town in (shown, alike, "secret", "x", None) * 20]
    train(client, dataset=store(client, rows, type=["town:categorical"]), algorithm="cart")
    admin, shop = as_role("admin"), as_role("predict")
    file = export(client, "json", shop).raise_for_status().content
    assert b"secret" not in file
    client.headers.update(admin)
    client.post("/models/copy/import", content=file).raise_for_status()
    assert [each["prediction"] for each in answers_for(client, rows, "copy")] == [row["y"] for row in rows]


def test_an_export_that_must_list_such_values_needs_a_higher_role(client, as_role):
    rows = [{"email": row["email"] if n % 2 else None, "y": n % 2} for n, row in enumerate(customers())]
    train(client, rows=rows, algorithm="cart", features=["email"])
    assert rules_of(client)[0]["text"] == "IF email is present THEN y = 1"
    shop, analyst = as_role("predict"), as_role("train")
    for format in ("json", "sql", "pmml", "onnx"):
        assert "'email' that no rule shows" in refused(export(client, format, shop), 403)["detail"]
        assert export(client, format, analyst).status_code == 200


def test_a_versions_warnings_quote_no_cell(client, as_role):
    rows = customers()
    rows[3]["salary"] = "ask Jane Doe"
    train(client, rows=rows, algorithm="cart")
    analyst, shop = as_role("train"), as_role("predict")
    for path in ("/models/m/versions", "/models/m/versions/1"):
        assert "Jane Doe" in client.get(path, headers=analyst).text
        assert "Jane Doe" not in client.get(path, headers=shop).raise_for_status().text
