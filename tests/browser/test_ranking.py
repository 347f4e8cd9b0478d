"""What the pages say of a version that ranks a rare event."""

import lzma
import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.api.calls import store, train
from tests.servers import Server
from tests.stored.record import FOLDER
from whytree.display.wording import figure, percent

EVENT = "<b>bad"


def loans(events_by_debt):
    """200 rows at each level of debt, of which so many have the event."""
    return [
        {"debt": debt, "y": EVENT if row < n_events else "good"}
        for debt, n_events in enumerate(events_by_debt)
        for row in range(200)
    ]


def open_version(console, **fields):
    version = train(console.client, dataset=store(console.client, loans([1, 19, 60])), **fields)
    console.page.goto("console/models/m/versions/1")
    return version


def open_full_tree(console, **fields):
    return open_version(console, algorithm="cart", params={"pruning": "none"}, **fields)


def places(chart):
    return [(dot.get_attribute("cx"), dot.get_attribute("cy")) for dot in chart.locator("circle").all()]


def test_every_page_leads_with_the_held_out_auc_and_its_interval(console):
    version, page = open_version(console), console.page
    auc = figure(version["headline"]["value"])
    interval = " to ".join(map(figure, version["headline"]["interval"]))
    expect(page.locator("#headline")).to_contain_text(
        f"AUC {auc} 95% interval {interval} Cross-validation, 600 held-out rows"
    )
    names = ["AUC", "KS", "Average precision", "Brier score"]
    assert page.locator("#scores tbody th").all_inner_texts()[:4] == names
    expect(page.locator("#scores tbody small").first).to_have_text(interval)
    ks = figure(version["metrics"]["cross_validation"]["ks"])
    expect(page.locator("#scores tbody tr").nth(1).locator("td").first).to_contain_text(ks)
    expect(page.locator("#gains h2")).to_have_text("Gains · cross-validation rows")
    expect(page.locator("#drivers th")).to_have_text(
        f"debt ↑ A higher value raises the probability of {EVENT}"
    )
    for path in ("./", "console/models/m"):
        page.goto(path)
        expect(page.locator("tbody td").first).to_have_text(
            f"AUC {auc} ({interval}) cross-validation, 600 rows"
        )


def test_leaves_and_rules_show_the_risk_where_all_predict_the_same_class(console):
    open_full_tree(console, validation=store(console.client, loans([4, 10, 50])))
    page = console.page
    for risk in ("0.5%", "9.5%", "30%"):
        expect(page.locator(".node text.strong", has_text=f"{risk} {EVENT}")).to_have_count(1)
    page.get_by_role("button", name=re.compile("^Rate")).click()
    expect(page.locator("#rules tbody th")).to_have_text(["R3", "R2", "R1"])
    riskiest = page.locator("#rules tbody tr").first.locator("td.num")
    assert riskiest.all_inner_texts() == [
        "30%",
        "30%\n24.1% to 36.7%",
        "25%\nof 200 rows",
        "200\n33.3%",
        "75%",
    ]
    page.get_by_role("button", name=re.compile("^Rate")).click()
    expect(page.locator("#rules tbody th")).to_have_text(["R1", "R2", "R3"])


def test_gains_and_calibration_are_drawn_from_the_validation_rows(console):
    open_full_tree(console, validation=store(console.client, loans([4, 10, 50])))
    gains, calibration = (console.page.locator(name) for name in ("#gains", "#calibration"))
    expect(gains.locator("h2")).to_contain_text("validation rows")
    # A tenth of the rows is 60 of the riskiest 200, and so 15 of the 64 events.
    expect(gains).to_contain_text("The 10% of rows with the highest probability hold 23.4% of the events.")
    assert places(gains)[::9] == [("10.0%", "76.56%"), ("100.0%", "0.0%")]
    # Both axes end at 30%.
    assert places(calibration) == [("1.67%", "93.33%"), ("31.67%", "83.33%"), ("100.0%", "16.67%")]
    expect(calibration.locator("title").last).to_have_text("200 rows: 30% predicted, 25% observed")


def test_training_figures_are_never_passed_off_as_held_out(console):
    open_full_tree(console)
    page = console.page
    expect(page.locator("#headline .lead")).to_have_text("No held-out score")
    expect(page.locator("#calibration h2")).to_have_text("Calibration · training rows always flatters")
    expect(page.locator("#rules thead")).to_contain_text("Share of events")
    expect(page.locator("#rules thead")).not_to_contain_text("Held-out")
    page.goto("./")
    expect(page.locator(".score")).to_have_text("no held-out score")


@pytest.mark.parametrize("console", ["open"], indirect=True)
def test_a_version_page_fits_a_phone(console):
    console.page.set_viewport_size({"width": 380, "height": 800})
    open_version(console)
    expect(console.page.locator("#rules [role=status]")).to_contain_text("1 to")
    assert console.page.evaluate("document.documentElement.scrollWidth") == 380
    risk = console.page.locator("#rules [data-label=Probability]").first.bounding_box()
    assert risk["x"] + risk["width"] <= 380


def test_versions_of_the_first_release_have_their_pages(browser, tmp_path):
    with closing(sqlite3.connect(tmp_path / "whytree.db")) as database:
        database.executescript(lzma.decompress((FOLDER / "first.sql.xz").read_bytes()).decode())
    server = Server(tmp_path, workers=1, job_workers=1)
    try:
        for model in server.client.get("/models").json()["items"]:
            for path in ("", "/versions/latest"):
                assert server.client.get(f"/console/models/{model['name']}{path}").status_code == 200
        forest = server.client.get("/models/forest/versions/1").json()
        lead = f"Accuracy {figure(forest['metrics']['out_of_bag']['accuracy'])}"
        with browser.new_page(base_url=server.url) as page:
            page.goto("./")
            expect(page.locator("tr", has_text="random_forest").locator(".score")).to_contain_text(lead)
            page.goto("console/models/forest/versions/1")
            expect(page.locator("#headline")).to_contain_text(f"{lead} Out-of-bag")
            expect(page.locator("#drivers h2")).to_have_text("Drivers")
            strongest = max(forest["importances"], key=forest["importances"].get)
            expect(page.locator("#drivers th").first).to_have_text(strongest)
            page.goto("console/models/tennis/versions/1")
            expect(page.locator(".node text.strong", has_text="100% No")).to_have_count(2)
            expect(page.locator("#rules thead")).to_contain_text("Rate")
            expect(page.locator("#gains, #calibration")).to_have_count(0)
    finally:
        server.stop()


@pytest.mark.parametrize(
    ("share", "written"), [(0, "0%"), (0.00021, "0.021%"), (0.0523, "5.2%"), (0.9996, "99.96%"), (1, "100%")]
)
def test_a_rare_share_is_not_rounded_away(share, written):
    assert percent(share) == written
