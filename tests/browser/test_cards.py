"""A scorecard in the console: reading it, ticking it, printing it, and making others from it."""

from playwright.sync_api import expect

from tests.api.calls import PENGUINS, predict, store, train, upload
from tests.cards import card_of, loans
from whytree.display.wording import percent

JOB = "<img src=x onerror=alert(1)>"
RENAMED = [{JOB if name == "job" else name: cell for name, cell in row.items()} for row in loans(1300)]
ROWS, LATER = RENAMED[:900], RENAMED[900:]
FEATURES = ["age", "debt", JOB, "owns"]


def trained(console, **fields):
    fields = {"algorithm": "scorecard", "features": FEATURES, "dataset": store(console.client, ROWS)} | fields
    return train(console.client, **fields)


def says(label, name, cell):
    """Whether a band's label is true of a cell, read as a person would."""
    text = label.strip().replace(name, "x")
    if cell is None or "is missing" in text:
        return cell is None and "missing" in text
    text = text.removesuffix(" (or missing)")
    if isinstance(cell, bool | str):
        named = text.split(" ", 3 if "not in" in text else 2)[-1].strip("{}").split(", ")
        return text == "x is present" or (str(cell).lower() in named) != ("not in" in text)
    return text == "x is present" or eval(text, {"x": cell})


def test_ticking_a_rows_values_adds_up_to_the_answer_of_the_service(console):
    trained(console, params={"even_odds": 600, "points_to_double_odds": -25}, cutoff=0.3)
    page = console.page
    page.goto("console/models/m/versions/1")
    page.get_by_role("link", name="Tick or print").click()
    expect(page.get_by_role("status")).to_contain_text("still to tick")
    for row in ROWS[:8]:
        for question in page.locator("#values fieldset").all():
            name = question.locator("legend").inner_text()
            (label,) = [
                each for each in question.locator("label").all() if says(each.inner_text(), name, row[name])
            ]
            label.click()
        answer = predict(console.client, row=row)
        risk = percent(answer["probabilities"]["bad"])
        expect(page.get_by_role("status")).to_have_text(
            f"Score {answer['score']} · P(bad) {risk} · answer {answer['prediction']}"
        )
        marked = page.locator(".holds[data-rule]").evaluate_all("rows => rows.map((row) => row.dataset.rule)")
        assert marked == [item["id"] for item in answer["explanation"]["items"]]
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("#score")).to_have_text(str(card_of(console.client)["base"]))
    assert b"/Count 1\n" in page.pdf(format="A4")


def test_a_card_is_tried_pruned_and_compared_with_its_child(console):
    trained(console, validation=store(console.client, LATER), params={"max_rules": 20})
    page = console.page
    page.goto("console/models/m/versions/1")
    page.locator("#try").get_by_label("age", exact=True).first.fill("22")
    page.get_by_role("button", name="Predict").click()
    answer = predict(console.client, row=dict.fromkeys(FEATURES) | {"age": 22})
    expect(page.locator("#items tr").last).to_have_text(f"Score{answer['score']}")
    expect(page.locator(".holds[data-rule]")).to_have_count(len(answer["explanation"]["items"]))
    page.get_by_role("link", name="Prune").click()
    page.get_by_label("tolerance").fill("0.01")
    page.get_by_role("button", name="Prune").click()
    expect(page.locator("#pruning-report tbody tr").first).to_contain_text("Rules")
    page.goto("console/models/m/diff")
    expect(page.locator("#points")).to_contain_text("Base")
    expect(page.locator("#rules")).to_contain_text("points")


def test_an_ensemble_is_distilled_into_a_card(console):
    trained(console, algorithm="gradient_boosting", validation_fraction=0.2)
    page = console.page
    page.goto("console/models/m/versions/1/distill")
    page.locator("[name=algorithm]").select_option("scorecard")
    page.get_by_label("Most rules").fill("4")
    page.get_by_role("button", name="Distil").click()
    expect(page.locator("#distillation")).to_contain_text("This card")
    assert card_of(console.client, "m-card")["total"] == 4


def test_a_card_is_a_candidate_only_where_it_takes_the_target(console):
    upload(console.client, PENGUINS, name="penguins")
    page = console.page
    page.goto("console/compare?dataset=penguins&target=species")
    expect(page.locator(".candidate")).to_have_count(2)
    page.locator("[name=target]").select_option("sex")
    expect(page.locator("[name='candidates.1']")).to_have_value("scorecard")
