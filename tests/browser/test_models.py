"""A model's pages and pruning, as an analyst uses them."""

import itertools
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests import makers
from tests.api.calls import predict, prune
from whytree.display.wording import figure

MARKUP = "<img src=x onerror=alert(1)>"
YES, NO = "<b>yes</b>", "<i>no</i>"


def rows(n_rows, *, noise):
    """The class follows the first column, except in every `noise`th row."""
    return [
        {MARKUP: row % 10, "other": row * 7 % 23, "y": YES if (row % 10 < 5) != (row % noise == 0) else NO}
        for row in range(n_rows)
    ]


@pytest.fixture
def page(console):
    """Version 1 of `m` is overgrown, and version 2 is a stump."""
    for name, table in (("noisy", rows(200, noise=7)), ("clean", rows(100, noise=1000))):
        console.client.post("/datasets", params={"name": name}, json={"rows": table}).raise_for_status()
    for params in ({"pruning": "none"}, {"pruning": "none", "max_depth": 1}):
        asked = {"model": "m", "dataset": "noisy", "target": "y", "algorithm": "cart", "params": params}
        assert console.client.post("/train", params={"wait": 30}, json=asked).status_code == 201
    return console.page


def test_pruning_leads_to_the_child_with_its_curve_and_says_that_its_score_flatters(console, page):
    console.allow_refusals()
    page.goto("console/models/m/versions/1/prune")
    page.get_by_role("radio", name="reduced_error").check()
    page.get_by_role("button", name="Prune").click()
    expect(page.locator(".field .error")).to_contain_text("needs a validation set")
    page.locator("[name=validation]").select_option(label="clean (100 rows)")
    page.locator("[data-param=tolerance]").fill("0.01")
    page.get_by_label("Description").fill(MARKUP)
    page.get_by_role("button", name="Prune").click()
    page.wait_for_url("**/versions/3*")

    child = console.client.get("/models/m/versions/3").json()
    assert (child["parent"], child["params"]["tolerance"]) == (1, 0.01)
    before, after = (child["pruning"][stage]["leaves"] for stage in ("before", "after"))
    leaves = page.locator("#pruning-report tbody tr").first.locator("td")
    expect(leaves).to_have_text([str(before), str(after), str(after - before)])
    expect(page.locator(".curve g text")).to_have_text(["training", "validation"])
    drawn = page.locator(".validation polyline").get_attribute("points").split()
    places = [float(point.split(",")[0]) for point in drawn]
    assert len(places) == len(child["pruning"]["curve"])
    assert all(left <= right for left, right in itertools.pairwise(places))

    page.goto("console/models/m")
    newest = page.locator("#versions tbody tr").first
    for text in ("Pruned from version 1", "flatters: tuned on these rows", MARKUP):
        expect(newest).to_contain_text(text)


def test_pruning_goes_by_log_loss_unless_told_otherwise_and_shows_auc_before_and_after(console, page):
    page.goto("console/models/m/versions/1/prune")
    expect(page.locator("[name=method]:checked")).to_have_value("log_loss")
    page.get_by_role("button", name="Prune").click()
    page.wait_for_url("**/versions/3*")
    report = console.client.get("/models/m/versions/3").json()["pruning"]
    for name, key in (("AUC", "auc"), ("Log loss", "score")):
        cells = page.locator("#pruning-report tr", has_text=f"{name} on training rows").locator("td")
        expect(cells).to_contain_text([figure(report[stage][key]) for stage in ("before", "after")])
    expect(page.locator(".curve figcaption")).to_have_text("Log loss by the size of the model")


def test_promoting_and_rolling_back_keep_reasons_and_never_overwrite_an_unseen_move(console, page):
    console.allow_refusals()
    page.goto("console/models/m")

    def move(button, reason):
        page.get_by_label("Reason").fill(reason)
        page.get_by_role("button", name=button, exact=True).click()

    for version, reason in (("1", "first"), ("2", MARKUP)):
        page.locator("[name=version]").select_option(version)
        with page.expect_navigation():
            move("Promote", reason)
        expect(page.locator("#history li").first).to_contain_text(reason)
    page.get_by_role("button", name="Roll back to version 1").click()
    with page.expect_navigation():
        move("Roll back", "too blunt")
    expect(page.locator("#history li").first).to_contain_text("from version 2 to version 1")

    expect(page.get_by_role("button", name="Roll back to")).to_have_count(0)
    expect(page.locator("#promote output")).to_have_text("production is version 1 already.")
    page.locator("[name=version]").select_option("2")
    expect(page.locator("#promote output")).to_have_text(
        "Version 2 goes live at once, in place of version 1."
    )

    console.client.delete("/models/m/aliases/production").raise_for_status()
    move("Promote", "unaware")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was changed")
    assert console.client.get("/models/m").json()["aliases"] == {}


def test_the_diff_counts_the_rows_that_the_api_counts(console, page):
    page.goto("console/models/m")
    page.get_by_role("link", name="Compare").click()
    page.locator("[name=dataset]").select_option(label="noisy (200 rows)")
    page.get_by_role("button", name="Compare").click()
    diff = console.client.get("/models/m/diff", params={"from": 1, "to": 2, "dataset": "noisy"}).json()
    assert diff["rows"]["changed"] > 0
    counts = [str(diff["rows"][key]) for key in ("total", "changed", "better", "worse")]
    expect(page.locator("#rows dd")).to_have_text(counts)
    expect(page.locator("#regions td.num")).to_have_text([str(each["rows"]) for each in diff["regions"]])
    expect(page.locator("#rows")).to_contain_text("Version 1 was trained or tuned on rows of this dataset")
    expect(page.locator("#regions")).to_contain_text(YES)
    expect(page.locator("#rules")).to_contain_text(MARKUP)
    page.goto("console/models/m/diff?from=9")
    expect(page.get_by_role("alert")).to_contain_text("no version '9'")


def test_a_recorded_decision_is_found_by_reference_or_id_replayed_and_erased(console, page):
    page.goto("console/models/m/decisions")
    page.get_by_label("Reason for switching it").fill("audit")
    page.get_by_role("button", name="Switch recording on").click()
    expect(page.get_by_role("heading", name="Recording is on")).to_be_visible()
    asked = {"model": "m", "rows": [{MARKUP: 1}, {MARKUP: 9}], "references": [f"a&{MARKUP}", "b"]}
    console.client.post("/predict", json=asked).raise_for_status()
    [other] = console.client.get("/decisions", params={"reference": "b"}).json()["items"]

    def find(text):
        page.get_by_label("Id or reference").fill(text)
        with page.expect_navigation():
            page.get_by_role("button", name="Find").click()

    for text, answer in ((f"a&{MARKUP} ", YES), (other["id"], NO)):
        find(text)
        expect(page.locator(".input dt")).to_have_text([MARKUP])
        page.get_by_role("button", name="Replay").click()
        expect(page.locator("output")).to_contain_text(f"The same: version 2 answers {answer}")
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.get_by_role("button", name="Erase").click()
    find("b")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Erase").click()
    expect(page.locator("#decisions h2")).to_contain_text("Found: 0")
    expect(page.get_by_label("Id or reference")).to_have_value("b")
    find(other["id"])
    expect(page.locator(".decision")).to_contain_text("were erased")


def test_a_key_that_only_predicts_sees_the_versions_and_nothing_to_change(console, page):
    console.allow_refusals()
    issued = console.client.post("/keys", json={"name": "reader", "role": "predict"}).json()
    page.context.clear_cookies()
    console.sign_in(issued["key"])
    page.goto("console/models/m")
    expect(page.locator("#versions tbody tr")).to_have_count(2)
    expect(page.locator("main form[data-operation]")).to_have_count(0)
    page.get_by_role("link", name="Compare").click()
    expect(page.locator("#regions")).to_be_visible()
    expect(page.locator("[name=dataset]")).to_have_count(0)
    page.goto("console/models/m/diff?dataset=noisy")
    expect(page.get_by_role("alert")).to_contain_text("needs the role 'train'")
    for path in ("decisions", "versions/1/prune"):
        assert page.goto(f"console/models/m/{path}").status == 403


def test_distilling_leads_to_the_tree_with_its_fidelity_and_both_scores(console, page):
    console.allow_refusals()
    asked = {"model": "m", "dataset": "noisy", "target": "y", "algorithm": "bagging", "validation": "clean"}
    assert console.client.post("/train", json=asked).status_code == 201
    page.goto("console/models/m/versions/3")
    page.route("**/calls.js", lambda route: (page.wait_for_timeout(500), route.continue_()))  # a slow network
    page.get_by_role("link", name="Distil").click()
    page.locator("[name=into]:enabled").fill("two words")
    page.get_by_role("button", name="Distil").click()
    expect(page.locator(".field .error")).to_contain_text("Into the model: Not a valid name.")
    page.locator("[name=into]:enabled").fill("small")
    expect(page.locator("[name=validation]")).to_have_value("clean")
    page.locator("[name=validation]").select_option("")
    page.get_by_label("Most leaves").fill("2")
    page.get_by_role("button", name="Distil").click()
    page.wait_for_url("**/small/versions/1*")

    student = console.client.get("/models/small/versions/1").json()
    teacher = student["distillation"]["teacher"]
    assert student["distillation"]["scored_on"] == "cross_validation"
    expect(page.locator("#distillation")).to_contain_text(f"Fidelity {figure(student['fidelity'])}")
    expect(page.locator("#distillation tbody td.num").nth(3)).to_have_text(figure(teacher["score"]))
    expect(page.locator("#distillation tbody th").nth(1)).to_have_text("AUC")
    expect(page.locator("#distillation")).to_contain_text("the share of rows that get the ensemble's")
    page.get_by_role("link", name="m version 3").click()
    page.wait_for_url("**/m/versions/3")


def test_what_is_in_use_is_refused_and_what_is_deleted_leaves_no_dead_link(console, page):
    console.allow_refusals()
    prune(console.client, version=1)
    console.client.put("/models/m/aliases/production", json={"version": 1}).raise_for_status()
    page.goto("console/models/m/diff")
    expect(page.locator("#compare option:checked")).to_contain_text(
        ["Version 1, cart, production", "Version 3"]
    )

    def delete(button):
        console.accept()
        page.get_by_role("button", name=button, exact=True).click()

    page.goto("console/models/m/versions/1")
    delete("Delete")
    expect(page.get_by_role("alert")).to_contain_text("Move or delete the alias first.")
    page.goto("console/models/m")
    page.get_by_label("Reason").fill("typo")
    page.locator("#promote [name=alias]").fill("Production")
    page.get_by_role("button", name="Promote").click()
    expect(page.locator("#promote .error")).to_contain_text(
        "Alias: 'Production' differs from 'production' only in case"
    )
    delete("Delete the model")
    expect(page.locator("#settings .error")).to_contain_text("still has the aliases")
    with page.expect_navigation():
        delete("Remove production")
    assert "Version 3, the latest, is then live." in console.questions[-1]

    page.goto("console/models/m/versions/1")
    delete("Delete")
    page.get_by_role("link", name="Version 3", exact=True).click()
    page.get_by_role("link", name="version 1").click()
    expect(page.locator("main")).to_contain_text("This version was deleted")
    page.goto("console/models/m/versions/3")
    delete("Delete")
    page.wait_for_url("console/models/m")
    assert "Version 2 is then live." in console.questions[-1]
    delete("Delete the model")
    expect(page.locator("h1")).to_have_text("m deleted")
    page.goto("./")
    page.locator("#deleted").get_by_role("link", name="m").click()
    expect(page.locator("#history li").first).to_contain_text("Deleted the model")


def test_a_replay_whose_answer_differs_says_so(console, page):
    console.client.patch("/models/m", json={"record_decisions": True}).raise_for_status()
    decision = predict(console.client, row={MARKUP: 1})
    with closing(sqlite3.connect(console.home / "whytree.db")) as database, database:
        database.execute("UPDATE decisions SET answer = json_set(answer, '$.prediction', ?)", [NO])
    page.goto(f"console/models/m/decisions?find={decision['decision_id']}")
    page.get_by_role("button", name="Replay").click()
    said = f"Not the same: version 2 now answers {YES}. It differs in: prediction."
    expect(page.locator("output")).to_have_text(said, use_inner_text=True)


def test_a_booster_is_imported_and_distilled(console, page):
    console.expects_refusals = True
    table = makers.table()
    frame = makers.numbers(table).assign(outcome=table["y"].map({0: "repaid", 1: "defaulted"}))
    console.client.post("/datasets?name=past", content=frame.to_csv(index=False)).raise_for_status()
    content = makers.saved(makers.fit_xgboost(makers.numbers(table), table["y"]))
    page.goto("./")
    page.locator("#import [name=file]").set_input_files(
        {"name": "model.ubj", "mimeType": "", "buffer": content}
    )
    page.get_by_label("Into the model").fill("theirs")
    page.get_by_text("What a LightGBM or XGBoost file leaves out").click()
    page.get_by_label("Target").fill("outcome")
    page.get_by_label("Classes").first.fill("repaid")
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("alert")).to_contain_text("The model has 2 classes")
    page.get_by_label("Classes").first.fill("repaid, defaulted")
    page.get_by_role("button", name="Import").click()
    page.get_by_role("link", name="Distil").click()
    page.get_by_label("Learn from").select_option("past")
    page.get_by_label("Most leaves").fill("3")
    page.get_by_role("button", name="Distil").click()
    expect(page.get_by_role("heading", name="Distillation from xgboost")).to_be_visible()


def test_an_export_is_imported_and_a_file_is_answered(console, page):
    page.goto("console/models/m/versions/2")
    with page.expect_download() as exported:
        page.get_by_role("button", name="JSON").click()
    page.goto("./")
    page.locator("#import [name=file]").set_input_files(exported.value.path())
    page.get_by_label("Into the model").fill("copy")
    page.get_by_role("button", name="Import").click()
    page.get_by_role("link", name="Score a table").click()
    page.get_by_label("File").set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": f"{MARKUP},x\n1,\n".encode()}
    )
    with page.expect_download() as answers:
        page.get_by_role("button", name="Download the answers").click()
    assert answers.value.path().read_text().splitlines()[1].startswith(f"1,,{YES},")
