import csv
import io

import pytest

from tests.api.calls import refused, rules_of, train, train_tennis


def test_a_rule_has_its_conditions_and_the_facts_of_its_rows(client):
    train_tennis(client)
    page = client.get("/models/tennis/rules").json()
    assert (page["ordered"], page["total"], page["next"]) == (False, 5, None)
    assert page["items"][3] == {
        "id": "R4",
        "conditions": [
            {
                "feature": "Outlook",
                "op": "=",
                "value": "Sunny",
                "or_missing": False,
                "text": "Outlook = Sunny",
            },
            {
                "feature": "Humidity",
                "op": "=",
                "value": "High",
                "or_missing": False,
                "text": "Humidity = High",
            },
        ],
        "prediction": "No",
        "probabilities": {"No": 1.0, "Yes": 0.0},
        "support": 3,
        "confidence": 1.0,
        "lift": pytest.approx(2.8),
        "text": "IF Outlook = Sunny AND Humidity = High THEN Play = No",
        "rate": 0,
        "interval": [0, pytest.approx(0.5615, abs=1e-4)],
        "share_of_rows": 3 / 14,
        "share_of_events": 0,
    }


def test_rules_are_filtered_sorted_and_paged(client):
    train_tennis(client)

    def ids(**params):
        return [rule["id"] for rule in rules_of(client, "tennis", **params)]

    assert ids(prediction="No") == ["R2", "R4"]
    assert ids(feature="Wind") == ["R2", "R3"]
    assert ids(min_support=3, sort="lift") == ["R4", "R1", "R3"]
    cursor = client.get("/models/tennis/rules?sort=support&limit=2").json()["next"]
    assert ids(sort="support", cursor=cursor) == ["R4", "R2", "R5"]
    assert "Did you mean 'Wind'" in refused(client.get("/models/tennis/rules?feature=wind"))["detail"]
    assert (
        "Did you mean 'No'" in refused(client.get("/models/tennis/rules?prediction=no&format=csv"))["detail"]
    )


def test_odd_values_keep_to_one_line_and_cannot_run_in_a_spreadsheet(client):
    train(client, rows=[{"=x": "a\nb", "y": "=1+1"}, {"=x": "c", "y": "ok"}], algorithm="id3")
    lines = client.get("/models/m/rules?format=text").text.splitlines()
    assert lines[0] == 'R1: IF =x = "a\\nb" THEN y = =1+1  [support 1, confidence 1.000]'
    first, second = csv.DictReader(io.StringIO(client.get("/models/m/rules?format=csv").text))
    assert (first["prediction"], second["conditions"], second["support"]) == ("'=1+1", "'=x = c", "1")


def test_the_tree_comes_as_nodes_and_as_text(client):
    train_tennis(client)
    root, overcast, *_ = client.get("/models/tennis/versions/1/tree").json()["nodes"]
    assert (root["feature"], root["counts"], root["children"]) == ("Outlook", {"No": 5, "Yes": 9}, [1, 2, 3])
    assert (root["impurity"], root["gain"]) == pytest.approx((0.9403, 0.2467), abs=1e-4)
    assert (overcast["condition"]["text"], overcast["rule"], overcast["gain"]) == (
        "Outlook = Overcast",
        "R1",
        None,
    )
    assert client.get("/models/tennis/versions/1/tree?format=text").text.splitlines()[:3] == [
        "Outlook = Overcast: Yes  [R1: support 4, confidence 1.000]",
        "Outlook = Rain",
        "|   Wind = Strong: No  [R2: support 2, confidence 1.000]",
    ]
