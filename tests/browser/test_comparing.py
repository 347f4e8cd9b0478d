"""Comparing learners in the console, and training the one that is advised."""

from playwright.sync_api import expect

from tests.api.calls import store
from whytree.display.wording import figure

TARGET = "<img src=x onerror=alert(1)>"


def open_form(console):
    """The target needs tests on both `a` and `b`, so one test is too few and three are enough."""
    rows = [
        {"a": n % 4, "b": n // 4 % 4, "size": n * 37 % 101 + 0.5, TARGET: n % 4 > 1 and n // 4 % 4 > 1}
        for n in range(160)
    ]
    store(console.client, rows, name="shop")
    page = console.page
    page.goto("console/datasets/shop")
    page.get_by_role("link", name="Compare learners").click()
    expect(page.locator("#start")).to_be_enabled()
    return page


def choose(page, *algorithms):
    while page.locator(".candidate").count() > len(algorithms):
        page.get_by_role("button", name="Remove").last.click()
    for place, algorithm in enumerate(algorithms):
        if place >= page.locator(".candidate").count():
            page.get_by_role("button", name="Add a candidate").click()
        page.locator(f"[name='candidates.{place}']").select_option(algorithm)


def test_the_smallest_good_candidate_is_advised_and_trained_as_it_was_compared(console):
    page = open_form(console)
    console.allow_refusals()
    expect(page.locator("[name='candidates.0']")).to_have_value("auto")
    choose(page, "bagging", "cart", "cart")
    page.locator("summary", has_text="Features").first.click()
    page.locator(".features").get_by_label("size").uncheck()
    shallow = page.locator(".candidate").nth(1)
    shallow.get_by_text("Parameters").click()
    shallow.locator("[data-param=max_depth]").fill("deep")
    page.locator("#start").click()
    expect(shallow.locator(".error")).to_contain_text("whole number")
    shallow.locator("[data-param=max_depth]").fill("1")
    page.locator("#start").click()

    expect(page.locator("#ranking tbody th")).to_have_text(["bagging", "cart", "cart (max_depth 1)"])
    verdicts = page.locator("[data-label=Verdict]")
    expect(verdicts).to_have_text(["Best", "Not clearly worse", "Clearly worse"])
    expect(page.locator("#advice")).to_contain_text("Choose cart. It is the smallest")
    expect(page.locator("#scope")).to_have_text(f"· {TARGET}, 160 rows in 5 folds")
    worst = console.client.get("/jobs?kind=compare").json()["items"][0]["result"]["candidates"][-1]
    mean, low, high = (figure(worst["difference"][key]) for key in ("mean", "low", "high"))
    cells = page.locator("#ranking tbody tr").last.locator(".num").all_inner_texts()
    assert cells == [figure(worst["score"]), "1 leaf", f"{mean}\n{low} to {high}"]
    assert console.client.get("/models").json()["items"] == []

    page.reload()
    expect(page.locator("#ranking tbody th")).to_have_text(["bagging", "cart", "cart (max_depth 1)"])
    page.get_by_role("button", name="Train cart (max_depth 1)").click()
    page.wait_for_url("console/models/shop/versions/1")
    version = console.client.get("/models/shop/versions/1").json()
    assert [feature["name"] for feature in version["features"]] == ["a", "b"]
    assert (version["params"]["max_depth"], version["headline"]["value"]) == (1, worst["score"])


def test_where_an_ensemble_is_clearly_best_the_cost_of_reading_is_named(console):
    page = open_form(console)
    choose(page, "stump", "bagging")
    page.locator("[name=metric]").select_option(label="Brier score")
    page.locator("#start").click()
    expect(page.locator("#advice")).to_contain_text("Choose bagging. It scores best")
    stump = console.client.get("/jobs?kind=compare").json()["items"][0]["result"]["candidates"][1]
    cost = figure(stump["difference"]["mean"])
    expect(page.locator("#advice")).to_contain_text(f"stump with 2 leaves, which costs {cost} in Brier score")


def test_the_train_page_hands_its_target_over_and_a_number_gets_its_own_metrics(console):
    page = open_form(console)
    page.get_by_role("link", name="train one").click()
    expect(page.locator("#start:enabled")).to_have_text("Train")
    page.locator("[name=target]").select_option("size")
    page.get_by_role("link", name="Compare learners").click()
    expect(page.locator("[name=metric] option")).to_have_text(["RMSE", "MAE", "R²"])
    for first in ("scorecard", "gradient_boosting"):
        page.get_by_role("button", name="Remove").first.click()
        expect(page.locator("[name='candidates.0']")).to_have_value(first)
    expect(page.get_by_role("button", name="Remove")).to_be_disabled()
