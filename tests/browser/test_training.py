"""Training from the console's form."""

from playwright.sync_api import expect

TARGET = "<img src=x onerror=alert(1)>'"


def open_form(console, n_rows=60, rows=None):
    rows = rows or [
        {"size": n, "price": n * 37 % 101 + 0.5, "count": n % 3 + 1, TARGET: "<b>" if n % 7 < 3 else "no"}
        for n in range(n_rows)
    ]
    console.client.post("/datasets?name=shop", json={"rows": rows}).raise_for_status()
    console.page.goto("console/train?dataset=shop")
    expect(console.page.locator("#start")).to_be_enabled()
    for section in console.page.locator("summary:visible").all():
        section.click()
    return console.page


def trained(console, number):
    console.page.locator("#start").click()
    console.page.wait_for_url(f"console/models/shop/versions/{number}")
    return console.client.get(f"/models/shop/versions/{number}").json()


def test_every_choice_reaches_the_version_after_an_error_beside_its_field(console):
    page = open_form(console)
    console.allow_refusals()
    page.locator("[name=algorithm]").select_option("cart")
    page.locator("[name='params.pruning']").select_option("chi_square")
    page.locator("#pruning [name='params.significance']").fill("0.2")
    page.locator("[name=validation_fraction]").fill("25")
    page.locator("[name=weight]").select_option("count")
    page.locator(".features").get_by_label("price").uncheck()
    page.get_by_label("Cost of predicting no when it is <b>").fill("5")
    page.locator("[name='params.max_depth']").fill("2,5")
    page.locator("#start").click()
    expect(page.locator(".field:has([name='params.max_depth']) .error")).to_contain_text("whole number")
    expect(page.locator("main img, main b")).to_have_count(0)
    page.locator("[name='params.max_depth']").fill("3")
    version = trained(console, 1)
    assert [version[key] for key in ("target", "algorithm", "weight")] == [TARGET, "cart", "count"]
    assert [version["params"][key] for key in ("max_depth", "significance")] == [3, 0.2]
    assert [feature["name"] for feature in version["features"]] == ["size"]
    assert (version["validation_fraction"], version["costs"]["<b>"]["no"]) == (0.25, 5)


def test_a_cutoff_and_monotone_features_reach_the_version_and_like_repeats_them(console):
    page = open_form(console)
    expect(page.locator("[name=like]")).to_be_hidden()
    page.locator("[name=algorithm]").select_option("cart")
    page.locator("[name=positive_class]").select_option("no")
    page.locator("[name=cutoff]").fill("0.3")
    page.locator("#monotone").get_by_label("size").select_option("never rises")
    page.locator("#monotone").get_by_label("price").select_option("never falls")
    page.locator(".features").get_by_label("price").uncheck()
    asked = {"algorithm": "cart", "positive_class": "no", "cutoff": 0.3, "monotone": {"size": -1}}
    version = trained(console, 1)
    assert {key: version[key] for key in asked} == asked
    expect(page.locator("#provenance")).to_contain_text("cutoff: 0.3")

    open_form(console).locator("[name=like]").select_option("1")
    expect(page.locator("[name=algorithm]")).to_be_hidden()
    version = trained(console, 2)
    assert ({key: version[key] for key in asked}, version["like"]) == (asked, 1)

    open_form(console).locator("[name=algorithm]").select_option("compact")
    page.locator("[name='params.max_leaves']").fill("3")
    version = trained(console, 3)
    assert (version["algorithm"], version["size"]["leaves"], version["cutoff"]) == ("compact", 3, None)
    expect(page.locator(".node")).to_have_count(5)


def test_a_numeric_target_offers_regression_and_a_job_can_be_cancelled(console):
    page = open_form(console, n_rows=5000)
    page.locator("[name=target]").select_option("price")
    expect(page.locator("[name=algorithm]")).to_have_value("auto")
    expect(page.locator("[name=algorithm]")).not_to_contain_text("c45")
    expect(page.locator("[name=class_weights]")).to_be_hidden()
    expect(page.locator("[name=cutoff]")).to_be_hidden()
    page.locator("[name=algorithm]").select_option("bagging")
    page.locator("[name='params.n_trees']").fill("1000")
    page.locator("[name=folds]").fill("50")
    page.locator("#start").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".notice.error")).to_contain_text("ancelled")
    page.locator("[name=algorithm]").select_option("stump")
    page.locator("[name=folds]").fill("")
    assert trained(console, 1)["task"] == "regression"


def test_the_untouched_form_trains_auto_on_every_row_and_still_gets_a_held_out_score(console):
    open_form(console)
    version = trained(console, 1)
    assert [version[key] for key in ("algorithm", "validation", "folds")] == ["auto", None, None]
    expect(console.page.locator("#headline")).to_contain_text("Cross-validation, 60 held-out rows")


def test_a_group_ordered_levels_and_counts_reach_the_version(console):
    levels = ["G9", "G10", TARGET]
    rows = [
        {"customer": n // 2, "grade": levels[n % 3], "times": n % 4 + 1, "late": n % 3 == 0 or n % 11 == 0}
        for n in range(90)
    ]
    page = open_form(console, rows=rows)
    console.allow_refusals()
    page.locator("[name=group]").select_option("customer")
    expect(page.locator(".features").get_by_label("customer")).to_be_hidden()
    expect(page.locator("[name=weight_is_count]")).to_be_hidden()
    page.locator("[name=weight]").select_option("times")
    page.locator("[name=weight_is_count]").select_option("true")
    expect(page.locator("#monotone")).to_be_hidden()
    page.locator("#ordered").get_by_role("checkbox", name="grade").check()
    typed = page.get_by_label("Levels of grade")
    expect(typed).to_have_value(f"{TARGET}\nG9\nG10")
    page.locator("#monotone").get_by_label("grade").select_option("never rises")
    typed.fill("G9\nG10")
    page.locator("#start").click()
    expect(page.locator("#ordered .error")).to_contain_text("must list every level")
    typed.fill("\n".join(levels) + "\n\n")
    version = trained(console, 1)
    asked = {
        "group": "customer",
        "weight_is_count": True,
        "ordered": {"grade": levels},
        "monotone": {"grade": -1},
    }
    assert {key: version[key] for key in asked} == asked
    expect(page.locator("#provenance")).to_contain_text("group: customer")
    expect(page.locator("#drivers th")).to_have_text("grade ↓ A higher value lowers the probability of true")


def test_the_form_suggests_the_services_task_and_asks_about_a_toss_up(console):
    page = open_form(console, rows=[{"price": n % 18 * 25, "y": n % 30} for n in range(120)])
    expect(page.locator("[name=task]")).to_have_value("")
    expect(page.locator("#task-reason")).to_contain_text("may be codes or amounts")
    page.locator("[name=target]").select_option("price")
    expect(page.locator("[name=task]")).to_have_value("regression")
    page.locator("[name=algorithm]").select_option("stump")
    trained(console, 1)
    expect(page.locator("#task")).to_have_text("Task: regression. 'price' is named like an amount.")


def test_a_job_is_found_again_after_a_reload_and_in_the_list(console):
    page = open_form(console, n_rows=5000)
    page.locator("[name=algorithm]").select_option("bagging")
    page.locator("[name='params.n_trees']").fill("1000")
    page.locator("[name=folds]").fill("50")
    page.locator("#start").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.reload()
    expect(page.locator("h1")).to_have_text("Train shop on shop")
    expect(page.get_by_role("status")).to_contain_text("%")
    page.get_by_label("Main").get_by_role("link", name="Jobs").click()
    page.get_by_role("link", name="Running").click()
    page.get_by_role("link", name="Train shop on shop").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("main")).to_contain_text("It was cancelled")
