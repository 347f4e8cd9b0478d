import csv
import random
import re

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.api.calls import PENGUINS, WEATHER, graded_rows, postcode_rows, rules_of
from whytree.display import wording

GENTOO = {"flipper_length_mm": "220", "bill_length_mm": "48", "bill_depth_mm": "15", "body_mass_g": "5000"}


def open_version(console, table, target, **options):
    fields = {"model": "shown", "target": target, **options}
    job = console.client.post("/train", data=fields, files={"file": ("table.csv", table)}).json()
    assert job.get("state") == "succeeded", job
    console.page.goto("console/models/shown/versions/1")
    expect(console.page.locator("#rules [role=status]")).to_contain_text("1 to")
    return console.page


def try_row(page, row):
    """The service's answer. Features that the form does not ask for are passed over."""
    for field in page.locator("#try .fields .field").all():
        value, control = row.get(field.locator("span").inner_text()), field.locator("[data-feature]")
        if value and field.locator("select").count():
            control.select_option(label=value)
        elif value:
            control.fill(value)
    with page.expect_response("**/predict") as answered:
        page.locator("#try button").click()
    return answered.value.json()


def expect_lit(console, rules, tree=0):
    nodes = console.client.get(f"/models/shown/versions/1/tree?tree={tree}").json()["nodes"]
    way = {node["id"] for node in nodes if node["rule"] in rules}
    for node in reversed(nodes[1:]):
        if node["id"] in way:
            way.add(node["parent"])
    console.page.get_by_role("button", name="Fit").click()
    for node in way:
        expect(console.page.locator(f"#node-{node}.lit")).to_have_count(1)
    expect(console.page.locator(".node.lit")).to_have_count(len(way))


def test_a_tried_row_lights_its_path_and_a_split_row_every_branch(console):
    page = open_version(console, WEATHER, "Play", algorithm="c45")
    try_row(page, {"Outlook": "Sunny", "Humidity": "High", "Wind": "Weak"})
    expect(page.locator(".answer")).to_have_text("Play = No")
    expect(page.locator("#rule")).to_contain_text("IF Outlook = Sunny AND Humidity = High THEN Play = No")
    expect(page.locator("#reason tr")).to_have_count(2)
    expect(page.locator("#counterfactuals")).to_contain_text("Humidity: High → Normal")
    expect_lit(console, ["R4"])

    try_row(page, {"Humidity": "(missing)"})
    expect(page.locator("#branches tr")).to_have_text([re.compile("R4: No.*60%"), re.compile("R5: Yes.*40%")])
    expect_lit(console, ["R4", "R5"])
    expect(page.locator("#rules .tag")).to_have_count(2)


def test_counterfactuals_aim_for_a_class_and_leave_fixed_features_alone(console):
    page = open_version(console, PENGUINS, "species", algorithm="cart")
    page.locator("#goal summary").click()
    page.get_by_label("Aim for").select_option("Chinstrap")
    found = try_row(page, GENTOO)["explanation"]["counterfactuals"]
    assert {each["prediction"] for each in found} == {"Chinstrap"}
    changed = next(iter(found[0]["changes"]))
    expect(page.locator("#counterfactuals")).to_contain_text(changed)
    page.locator("#goal").get_by_label(changed).check()
    try_row(page, GENTOO)
    expect(page.locator("#explanation")).not_to_contain_text(f"{changed}: ")


def test_the_tree_and_the_rules_answer_to_mouse_and_keyboard(console):
    page = open_version(console, WEATHER, "Play")
    nodes, rules = page.locator(".node"), page.locator("#rules tbody th")
    expect(nodes).to_have_count(8)
    page.locator("#node-0 .fold").click()
    expect(nodes).to_have_count(1)
    page.keyboard.press("ArrowRight")
    expect(nodes).to_have_count(8)
    expect(page.locator("#rules .chosen th")).to_have_text("R1")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(nodes).to_have_count(6)
    page.get_by_role("button", name="R3").click()
    expect(page.locator(".node[aria-selected]")).to_contain_text("R3")

    root = page.locator("#node-0 .box")
    before = root.bounding_box()
    page.mouse.move(before["x"] + 20, before["y"] + 20)
    page.mouse.down()
    page.mouse.move(before["x"] + 70, before["y"] + 20, steps=2)
    page.mouse.up()
    page.evaluate("new Promise(requestAnimationFrame)")
    assert root.bounding_box()["x"] == pytest.approx(before["x"] + 50, abs=2)
    page.keyboard.press("+")
    page.evaluate("new Promise(requestAnimationFrame)")
    assert root.bounding_box()["width"] > 1.2 * before["width"]

    page.get_by_role("button", name="Rows").click()
    expect(rules).to_have_text(["R1", "R3", "R4", "R2", "R5"])
    page.get_by_label("Search the rules").fill("sunny high")
    expect(rules).to_have_text(["R4"])


def test_a_tree_of_thousands_of_leaves_draws_only_what_is_in_sight(console):
    draw = random.Random(0)
    rows = [f"{draw.random():.5f},{draw.random():.5f},{draw.random():.5f}" for _ in range(5000)]
    page = open_version(
        console, "\n".join(["a,b,y", *rows]), "y", algorithm="cart", params='{"pruning": "none"}'
    )
    leaves = console.client.get("/models/shown/versions/1").json()["size"]["leaves"]
    assert leaves > 4900
    expect(page.locator("#rules [role=status]")).to_have_text(f"1 to 15 of {leaves:,}")
    page.get_by_role("button", name="Unfold all").click()
    page.get_by_label("Search the rules").fill("R4321")
    page.get_by_role("button", name="R4321").click()
    expect(page.locator(".node[aria-selected]")).to_contain_text("R4321")
    expect(page.locator(".node[aria-selected]")).to_be_in_viewport()
    assert page.locator(".node").count() < 100


def test_an_ensemble_shows_contributions_and_the_path_in_any_tree(console):
    page = open_version(console, PENGUINS, "species", algorithm="random_forest")
    explanation = try_row(page, GENTOO)["explanation"]
    moves = [value for value in explanation["contributions"]["values"].values() if value]
    expect(page.locator("#contributions tr")).to_have_count(len(moves))
    expect(page.locator("#member")).to_have_value(str(explanation["tree"]))
    expect_lit(console, [explanation["rule"]["id"]], explanation["tree"])
    with page.expect_response("**/rules?tree=7*"):
        page.locator("#member").fill("7")
        page.keyboard.press("Tab")
    expect_lit(console, [explanation["paths"][7]["rule"]["id"]], 7)
    expect(page.get_by_role("link", name="rules as CSV")).to_have_attribute("href", re.compile("tree=7"))


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("species", {"algorithm": "c45", "params": '{"pruning": "rule"}'}),
        ("species", {"algorithm": "oblique"}),
        ("species", {"algorithm": "gradient_boosting"}),
        ("body_mass_g", {"algorithm": "model_tree"}),
    ],
    ids=["rule list", "oblique", "boosting", "model tree"],
)
def test_every_kind_of_model_shows_the_answer_and_marks_its_rule(console, target, options):
    page = open_version(console, PENGUINS, target, **options)
    answer = try_row(page, GENTOO)
    rule = answer["explanation"]["rule"]
    expect(page.locator(".answer")).to_have_text(f"{target} = {wording.answer(answer['prediction'])}")
    expect(page.locator(".rule-text")).to_have_text(wording.rule_text(rule["text"]))
    expect(page.locator("#rules .chosen")).to_have_attribute("data-rule", rule["id"])


def test_markup_in_names_and_values_stays_text(console):
    name, value, label = "<img src=x onerror=alert(1)>", "</script><b>'&amp;", "<i>yes</i>"
    table = "\n".join([f"{name},<u>y</u>", *[f"{value},{label}", "plain,no"] * 5])
    page = open_version(console, table, "<u>y</u>")
    try_row(page, {name: value})
    expect(page.locator(".answer")).to_have_text(f"<u>y</u> = {label}")
    expect(page.locator("#rules")).to_contain_text(f"{name} = {value}")
    expect(page.locator("main :is(img, i, u, script)")).to_have_count(0)


def test_recording_is_announced_and_a_refused_row_clears_the_answer(console):
    console.allow_refusals()
    page = open_version(console, PENGUINS, "species", algorithm="c45")
    expect(page.locator("#try")).not_to_contain_text("records decisions")
    console.client.patch("/models/shown", json={"record_decisions": True}).raise_for_status()
    page.reload()
    expect(page.locator("#try")).to_contain_text("records decisions")
    answer = try_row(page, GENTOO)
    expect(page.locator("#verdict")).to_contain_text(answer["decision_id"])
    try_row(page, {"flipper_length_mm": "long"})
    expect(page.locator("#try .field .error")).to_contain_text("flipper_length_mm: 'long' is not a number.")
    expect(page.locator(".answer, .node.lit")).to_have_count(0)


def test_an_export_that_cannot_be_exact_says_so_and_needs_consent(console):
    console.allow_refusals()
    page = open_version(console, WEATHER, "Play", algorithm="c45")
    page.get_by_role("button", name="PMML").click()
    expect(page.locator("#export .error")).to_contain_text("cannot do exactly")
    page.get_by_role("checkbox", name="Approximate").check()
    with page.expect_download() as download:
        page.get_by_role("button", name="PMML").click()
    assert download.value.suggested_filename == "shown-1.pmml"
    assert "<PMML" in download.value.path().read_text()


def test_sql_is_for_the_chosen_database(console):
    page = open_version(console, WEATHER, "Play")
    page.get_by_label("Database").select_option(label="Spark SQL")
    page.get_by_label("With probabilities").check()
    with page.expect_download() as download:
        page.get_by_role("button", name="SQL").click()
    query = download.value.path().read_text()
    assert query.startswith("-- For Spark SQL.")
    assert "`probability_Yes`" in query


def test_a_long_set_links_to_its_categories_in_a_rule_and_in_a_path(console):
    table = pl.DataFrame(postcode_rows(4000, seed=0)).drop("amount").write_csv()
    page = open_version(console, table, "y", algorithm="bagging", params='{"n_trees": 3, "max_depth": 1}')
    try_row(page, {"postcode": "AB7 X"})
    for place in ("#rules", "#rule"):
        link = page.locator(f"{place} a").first
        expect(link).to_contain_text("categories)")
        categories = console.client.get(link.get_attribute("href")).json()["categories"]
        assert f"({len(categories)} categories)" in link.inner_text()
    expect(page.get_by_role("link", name="their long sets of categories")).to_be_visible()


def test_a_row_that_is_split_widely_shows_the_weight_of_the_rest(console):
    table = pl.DataFrame(graded_rows(500, seed=0)).write_csv()
    page = open_version(console, table, "y", algorithm="c45", params='{"pruning": "none"}')
    rest = try_row(page, {})["explanation"]["other_branches"]
    expect(page.locator("#branches tr")).to_have_count(21)
    expect(page.locator("#branches tr").last).to_contain_text(f"{rest['count']} more")


def test_the_download_has_the_rules_that_the_page_shows_in_their_order(console):
    params = '{"pruning": "none", "max_leaves": 14}'
    page = open_version(console, PENGUINS, "body_mass_g", algorithm="cart", params=params)
    rules = rules_of(console.client, "shown")
    page.get_by_label("Search the rules").fill("sex = male")
    male = [rule["id"] for rule in rules if "sex = male" in rule["text"]]
    assert 1 < len(male) < sum("male" in rule["text"] for rule in rules)
    expect(page.locator("#rules tbody th")).to_have_text(male)
    page.get_by_label("Search the rules").fill("")
    page.get_by_label("Tests").select_option("bill_depth_mm")
    page.get_by_label("Least rows").fill("10")
    page.get_by_role("button", name="RMSE").click()
    wanted = [rule for rule in rules if "bill_depth_mm" in rule["text"] and rule["support"] >= 10]
    wanted.sort(key=lambda rule: -rule["rmse"])
    assert 1 < len(wanted) < len(rules)
    expect(page.locator("#rules tbody th")).to_have_text([rule["id"] for rule in wanted])
    with page.expect_download() as download:
        page.get_by_role("button", name="Download these").click()
    lines = csv.DictReader(download.value.path().read_text().splitlines())
    assert [(line["id"], float(line["rmse"])) for line in lines] == [
        (rule["id"], rule["rmse"]) for rule in wanted
    ]


def test_an_answer_names_its_cutoff_and_goes_when_a_field_changes(console):
    page = open_version(console, PENGUINS, "sex", algorithm="cart", cutoff="0.2", positive_class="male")
    page.get_by_label("Answer").select_option("female")
    expect(page.locator("#rules [data-label=Then]", has_text=re.compile("^male"))).to_have_count(0)
    page.locator("#goal summary").click()
    page.get_by_label("Aim for").select_option(try_row(page, GENTOO)["prediction"])
    expect(page.locator(".answer, .node.lit, #explanation > *")).to_have_count(0)
    try_row(page, GENTOO)
    expect(page.locator("#verdict")).to_contain_text("The cutoff decides: male from 20% up.")
    expect(page.locator("#counterfactuals")).to_contain_text("Nothing needs to change")


def test_a_boosted_tree_says_where_it_pushes_and_a_contribution_has_the_colour_of_its_class(console):
    page = open_version(console, PENGUINS, "sex", algorithm="gradient_boosting")
    expect(page.locator("#direction")).to_have_text(
        "A leaf above 0 pushes toward male, and one below 0 toward female."
    )
    for mass, sex, colour in (("3000", "female", "class-0"), ("4700", "male", "class-1")):
        assert try_row(page, {"body_mass_g": mass, "bill_depth_mm": "18"})["prediction"] == sex
        expect(page.locator("#contributions tr", has_text="+").first.locator("rect")).to_have_class(colour)


def test_a_tree_of_a_hundred_leaves_fits_and_a_chosen_rule_shows_its_whole_path(console):
    draw, grades = random.Random(0), [f"grade number {n}" for n in range(12)]
    rows = [f"{draw.choice(grades)},{draw.random():.3f},{draw.random():.3f}" for _ in range(3000)]
    params = '{"pruning": "none", "max_leaves": 100}'
    page = open_version(console, "\n".join(["g,a,y", *rows]), "y", algorithm="cart", params=params)
    rule = max(rules_of(console.client, "shown"), key=lambda rule: len(rule["text"]))
    page.get_by_label("Search the rules").fill(rule["id"])
    page.get_by_role("button", name=rule["id"]).click()
    nodes = console.client.get("/models/shown/versions/1/tree").json()["nodes"]
    depth = next(node["depth"] for node in nodes if node["rule"] == rule["id"])
    expect(page.locator("#node-path li")).to_have_count(depth)
    for node in page.locator(".node text.strong").all_text_contents():
        assert not node.endswith("…")
    (merged,) = [each["text"] for each in rule["conditions"] if each["feature"] == "g"]

    def named(text):
        return {grade for grade in grades if re.search(rf"{grade}\b", text)}

    def admitted(text):
        return {*grades} - named(text) if "not in" in text else named(text)

    reaching = {*grades}
    steps = [step for step in page.locator("#node-path li").all_inner_texts() if step.startswith("g ")]
    for step in steps:
        assert named(step) <= reaching
        reaching &= admitted(step)
    assert (len(steps) > 1, reaching) == (True, admitted(merged))
    for button in ("Unfold all", "Fit"):
        page.get_by_role("button", name=button).click()
    expect(page.locator(".node")).to_have_count(199)
    expect(page.locator(".node.on-way")).to_have_count(depth + 1)
    frame, drawing = (page.locator(part).bounding_box() for part in (".tree", ".boxes"))
    assert frame["y"] <= drawing["y"] < drawing["y"] + drawing["height"] <= frame["y"] + frame["height"]
