"""The rule that an answer leads with never names another answer, nor a value that the row lacks."""

import csv
import io

from tests.api.calls import noisy_rows, predict, train

PLANS = [
    {"plan": plan, "y": y}
    for plan, y, n in [("gold", "stay", 45), ("gold", "leave", 31), ("basic", "leave", 24)]
    for _ in range(n)
]


def as_table(client, *rows):
    answer = client.post("/predict", json={"model": "m", "rows": rows}, headers={"Accept": "text/csv"})
    return [
        (row["prediction"], row["rule"], row["explanation"])
        for row in csv.DictReader(io.StringIO(answer.text))
    ]


def test_a_split_row_leads_with_a_leaf_that_gives_its_answer(client):
    train(client, rows=PLANS, algorithm="c45")
    answer = predict(client, row={"plan": None})
    assert (answer["prediction"], answer["explanation"]["rule"]["text"]) == (
        "leave",
        "IF plan = basic THEN y = leave",
    )
    assert as_table(client, {"plan": None}, {"plan": "basic"}, {"plan": "new"}) == [
        ("leave", "R1", "IF plan = basic (assumed) THEN y = leave"),
        ("leave", "R1", "IF plan = basic THEN y = leave"),
        ("leave", "R1", "IF plan = basic (assumed) THEN y = leave"),
    ]


def test_where_no_leaf_gives_the_answer_the_blend_is_shown(client):
    counts = [("p", "a", 33), ("p", "c", 27), ("q", "b", 22), ("q", "c", 18)]
    train(client, rows=[{"x": x, "y": y} for x, y, n in counts for _ in range(n)], algorithm="c45")
    text = (
        "No single rule gives this answer. A missing value split the row, and the blend of R1 (60%) and "
        "R2 (40%) gives y = c"
    )
    explanation = predict(client, row={"x": None})["explanation"]
    assert explanation["rule"] == {"id": "blend", "text": text, "support": 100, "confidence": None}
    assert explanation["leading_rule"] == explanation["branches"][0]["rule"]
    assert as_table(client, {"x": None}) == [("c", "blend", text)]


def test_a_forests_number_is_a_blend(client):
    rows = [row | {"y": row["a"] + row["b"]} for row in noisy_rows(80, seed=0)]
    train(client, rows=rows, algorithm="random_forest", params={"n_trees": 5})
    answer = predict(client, row={"a": 0.5, "b": 0.5})
    explanation = answer["explanation"]
    assert explanation["rule"]["text"].endswith(f"The blend of all trees gives y = {answer['prediction']}")
    assert (
        f"{explanation['leading_rule']['id']} of tree {explanation['tree']} " in explanation["rule"]["text"]
    )
    assert as_table(client, {"a": 0.5, "b": 0.5})[0][1:] == ("blend", explanation["rule"]["text"])


def test_a_table_marks_a_value_as_assumed_unless_the_rule_says_or_missing(client):
    rows = [{"a": a, "y": "high" if a > 2 else "low"} for a in range(10)]
    train(client, rows=rows, algorithm="id3")
    assert as_table(client, {"a": None}) == [("high", "R2", "IF a > 2.5 (assumed) THEN y = high")]
    train(client, rows=[*rows, {"a": None, "y": "high"}], algorithm="id3")
    assert as_table(client, {"a": None}) == [("high", "R2", "IF a > 2.5 (or missing) THEN y = high")]
