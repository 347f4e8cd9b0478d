"""An analyst adds outcomes and finds the rule that drifted, and an auditor reads it all."""

import pytest
from playwright.sync_api import expect

from tests.api.calls import decide, rules_of, store, train
from tests.conditions import holds
from tests.loans import NOT_FEATURES, loans


@pytest.mark.parametrize("width", [1400, 380])
def test_from_a_file_of_outcomes_to_the_drifting_rule_on_the_tree(console, tmp_path, width):
    page, client = console.page, console.client
    page.set_viewport_size({"width": width, "height": 900})
    train(
        client,
        dataset=store(client, loans(1500, seed=1), name="loans"),
        ignore=NOT_FEATURES,
        params={"max_leaves": 6},
    )
    client.patch("/models/m", json={"record_decisions": True})
    rule, rows = max(rules_of(client), key=lambda each: each["support"]), loans(600, seed=2)
    decide(client, rows)
    actuals = [1 if all(holds(each, row) for each in rule["conditions"]) else row["y"] for row in rows]
    lines = ["Reference,y", *(f"case-{at},{actual}" for at, actual in enumerate(actuals)), "<b>stray,0"]
    (file := tmp_path / "outcomes.csv").write_text("\n".join(lines))

    page.goto("console/models/m")
    page.get_by_role("link", name="Monitoring").click()
    page.get_by_label("File of outcomes").set_input_files(file)
    page.get_by_role("button", name="Add outcomes").click()
    expect(page.locator("#outcomes output")).to_contain_text("Matched: 600.")
    expect(page.locator("#outcomes output")).to_contain_text("No decision was found for <b>stray.")
    page.get_by_role("button", name="Monitor", exact=True).click()
    expect(page.locator("[data-alert=rule_decay]")).to_contain_text(f"Rule {rule['id']} no longer holds")
    expect(page.locator(".timeline")).to_have_count(4)
    console.check_page()
    page.get_by_role("button", name="Set the schedule").click()
    expect(page.locator("#schedule")).to_contain_text("every 7 days")
    page.get_by_role("button", name="End the schedule").click()
    expect(page.locator("#schedule")).to_contain_text("There is none")
    page.locator("#as-dataset").get_by_label("Name", exact=True).fill("month")
    page.get_by_role("button", name="Make the dataset").click()
    expect(page.locator("h1")).to_contain_text("month")
    page.goto("console/datasets")
    page.get_by_label("Datasets to join").select_option(["loans", "month"])
    page.get_by_label("Call the result").fill("so-far")
    page.get_by_role("button", name="Append").click()
    expect(page.locator("h1")).to_contain_text("so-far")
    page.get_by_label("Or take the earliest first").select_option("applied")
    page.get_by_label("Or cut that after").fill("2024-09-30")
    page.get_by_role("button", name="Split").click()
    expect(page.locator("#parts a")).to_have_text(["so-far-train", "so-far-test"])
    page.goto("console/models/m/versions/1/evaluations")
    page.get_by_label("Dataset").select_option("month")
    page.get_by_label("Compare the groups of").fill("job")
    page.get_by_role("button", name="Evaluate").click()
    expect(page.locator(".evaluation")).to_contain_text("By job")
    console.check_page()

    console.sign_in(client.post("/keys", json={"name": "eve", "role": "audit"}).json()["key"])
    page.goto("console/models/m/decisions")
    page.get_by_text("Filter", exact=True).click()
    page.get_by_label("Rule", exact=True).fill(rule["id"])
    page.get_by_role("button", name="Find").click()
    expect(page.locator("#decisions h2")).to_contain_text("Found: 50 or more")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download these").click()
    n_own = sum(all(holds(each, row) for each in rule["conditions"]) for row in rows)
    assert len(download.value.path().read_text().splitlines()) == n_own + 1
    assert set(
        page.locator("main [data-operation]").evaluate_all("all => all.map(each => each.dataset.operation)")
    ) == {"replay_decision"}
    page.goto("console/models/m/versions/1")
    expect(page.locator("#alerts")).to_contain_text("no longer holds")
    if width > 380:  # a narrow window draws only a part of the tree
        expect(page.locator(".node.decayed")).to_contain_text(rule["id"])
    console.check_page()
    page.get_by_role("link", name="Report").click()
    expect(page.locator("#monitoring")).to_contain_text(f"Rule {rule['id']} no longer holds")
