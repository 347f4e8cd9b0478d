"""An analyst sets a policy and edits a tree, and what the pages show is what the service then does."""

import re
from collections import Counter

import pytest
from playwright.sync_api import expect

from tests.api.calls import answers_for, store, train
from tests.loans import NOT_FEATURES, loans

ROWS, HELD_OUT = loans(600, seed=0), loans(300, seed=1)


@pytest.fixture
def page(console):
    client = console.client
    train(
        client,
        dataset=store(client, ROWS),
        validation=store(client, HELD_OUT, name="later"),
        ignore=NOT_FEATURES,
        params={"max_leaves": 8},
    )
    console.page.goto("console/models/m/versions/1")
    return console.page


def rows_by_action(page):
    rows = page.locator("#volumes tbody tr").all()
    return {row.locator("th").inner_text(): int(row.locator("td").first.inner_text()) for row in rows}


def test_dragging_an_edge_and_adding_a_rule_gives_the_policy_that_was_shown(console, page):
    page.get_by_role("link", name="Policy", exact=True).click()
    edge, approved = (
        page.get_by_role("slider", name="Edge 1"),
        page.locator("#bands tbody tr").first.locator("td").nth(1),
    )
    expect(page.locator("#volumes tbody tr")).to_have_count(2)
    before, knob = approved.inner_text(), edge.locator("circle").bounding_box()
    page.mouse.move(knob["x"] + 8, knob["y"] + 8)
    page.mouse.down()
    page.mouse.move(knob["x"] - 350, knob["y"], steps=4)
    while_held = approved.inner_text()
    assert int(while_held) < int(before)
    page.mouse.up()
    expect(page.locator("#volumes tbody tr").first).to_contain_text(f"approve{while_held}")
    held = float(edge.get_attribute("aria-valuenow"))
    edge.press("ArrowRight")
    assert float(page.get_by_label("Edge of band 1").input_value()) > held
    page.get_by_role("button", name="Add a band").click()
    expect(page.locator("#volumes tbody tr")).to_have_count(3)

    console.allow_refusals()
    form = page.locator("#add-rule")
    form.get_by_label(re.compile("^Column")).select_option(label="age")
    form.get_by_label("Value", exact=True).fill("young")
    form.get_by_label("Then the action is").fill("<b>stop")
    form.get_by_label("Name of the rule").fill("minor")
    form.get_by_role("button", name="Add the rule").click()
    expect(form).to_contain_text("'young' is not a number")
    form.get_by_label("Value", exact=True).fill("18")
    form.get_by_role("button", name="Add the rule").click()
    expect(page.locator("#policy-rules li")).to_contain_text("<b>stop if age < 18")
    page.get_by_text("Labels, units and reason codes").click()
    page.get_by_label("Label of debt").fill("Debt ratio")
    for width in (380, 1400):
        page.set_viewport_size({"width": width, "height": 900})
        console.check_page()
    shown = rows_by_action(page)
    page.get_by_role("button", name="Save as a new version").click()
    expect(page.locator("#policy")).to_contain_text("<b>stop if age < 18")
    assert Counter(shown) == Counter(each["action"]["name"] for each in answers_for(console.client, HELD_OUT))

    for name, value in {"age": "17", "debt": "0.8", "income": "10000"}.items():
        page.locator(f"#try [data-field={name}]").fill(value)
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#action")).to_contain_text("<b>stop by the policy rule “minor”")
    expect(page.locator("#reason-codes")).to_contain_text("Debt ratio >")
    console.check_page()
    page.goto("console/models/m/diff?from=1&to=2&dataset=later")
    expect(page.locator("#actions")).to_contain_text("to <b>stop")
    console.check_page()


def test_clicking_a_node_edits_it_and_the_child_stands_beside_its_parent(console, page):
    page.get_by_role("link", name="Edit", exact=True).click()
    page.locator("#node-1").click()
    expect(page.locator("#node h2")).to_contain_text("Node 1")
    page.get_by_role("button", name="Use the split on income").click()
    page.locator("#node-2").click()
    split = page.locator("#split")
    split.get_by_label("Feature").select_option(label="age")
    split.get_by_label("Above").fill("30")
    split.get_by_label("At most").fill("55")
    split.get_by_role("button", name="Split").click()
    page.get_by_label("Most leaves").fill("3")
    page.get_by_role("button", name="Grow").click()
    expect(page.locator("#save li")).to_have_count(3)
    for width in (380, 1400):
        page.set_viewport_size({"width": width, "height": 900})
        console.check_page()
    page.get_by_role("button", name="Save as a new version").click()
    expect(page.locator("#editing")).to_contain_text("Split node 2 on 30 < age <= 55")
    expect(page.locator("#editing")).to_contain_text("AUC on validation rows")
    assert console.client.get("/models/m/versions/2").json()["size"]["leaves"] == 5
    console.check_page()


def test_a_file_with_a_renamed_column_and_a_bad_row_is_scored_with_reasons(console, page):
    page.get_by_role("link", name="Score a table").click()
    form, content = page.locator("#sent"), b"age,pay,debt,job\n30,10000,0.8,clerk\n30,lots,0.1,nurse\n"
    form.get_by_label("File").set_input_files({"name": "rows.csv", "mimeType": "text/csv", "buffer": content})
    form.get_by_label("Add reason codes").check()
    form.get_by_label("Answer the good rows").check()
    form.get_by_text("Columns that have a new name").click()
    form.get_by_label("income is now").fill("pay")
    with page.expect_download() as download:
        form.get_by_role("button", name="Download the answers").click()
    header, good, bad = download.value.path().read_text().splitlines()
    assert (
        header.endswith("reason_codes,error"),
        '""code"":""income""' in good,
        "'lots' is not a number" in bad,
    ) == (True, True, True)
