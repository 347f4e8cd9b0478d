"""Adding, correcting, splitting and deleting datasets in the console."""

from playwright.sync_api import expect

PRICES = "zip;grade;price;sold\n" + "".join(f"0{n % 3}1;1,{n % 2}0;{n},5;{'ab'[n % 2]}\n" for n in range(20))
MARKUP = "<img src=x onerror=alert(1)>'"


def as_file(text, name="Präise list.csv"):
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode()}


def upload(page, text):
    page.goto("console/datasets")
    page.get_by_label("Drop a file").set_input_files(as_file(text))
    page.get_by_role("button", name="Upload").click()
    expect(page.locator("h1")).to_have_text("Praise-list")


def first_row(console, ref):
    return console.client.get(f"/datasets/{ref}/rows").json()["items"][0]


def test_a_corrected_type_keeps_the_text_as_written_and_asks_before_losing_zeros(console):
    page = console.page
    upload(page, PRICES)
    expect(page.locator("#reading")).to_contain_text("semicolon")
    expect(page.locator("#reading")).to_contain_text("leading zeros")
    page.get_by_label("Type of grade").select_option("categorical")
    page.get_by_label("Type of zip").select_option("numeric")
    page.get_by_role("button", name="Make the new dataset").click()
    expect(page.locator(".consent input:invalid")).to_be_focused()
    page.get_by_label("I accept that").check()
    page.get_by_role("button", name="Make the new dataset").click()
    expect(page.locator("h1")).to_have_text("Praise-list-corrected")
    assert first_row(console, "Praise-list") == {"zip": "001", "grade": 1, "price": 0.5, "sold": "a"}
    assert first_row(console, "Praise-list-corrected") == {
        "zip": 1,
        "grade": "1,00",
        "price": 0.5,
        "sold": "a",
    }
    page.go_back()
    expect(page.locator("h1")).to_have_text("Praise-list")

    console.allow_refusals()
    console.client.post("/datasets/Praise-list/split", json={"fractions": {"train": 0.5, "test": 0.5}})
    page.goto("console/datasets/Praise-list-test")
    page.get_by_label("Type of sold").select_option("date")
    page.get_by_role("button", name="Make the new dataset").click()
    expect(page.locator(".profiles .error")).to_contain_text("Type of sold: ")
    page.get_by_label("Type of sold").select_option("categorical")
    page.get_by_label("Type of price").select_option("categorical")
    page.get_by_role("button", name="Make the new dataset").click()
    expect(page.locator("h1")).to_have_text("Praise-list-test-corrected")
    assert first_row(console, "Praise-list-test-corrected")["price"].endswith(",5")


def test_a_dropped_file_is_read_with_the_options_then_split_and_deleted(console):
    page = console.page
    console.allow_refusals()
    page.goto("console/datasets")
    dropped = page.evaluate_handle(
        "text => { const t = new DataTransfer(); t.items.add(new File([text], 'sales.csv')); return t }",
        PRICES,
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": dropped})
    page.get_by_text("Reading options").click()
    page.get_by_label("Also means missing").fill("011\n021")
    page.get_by_label("Delimiter").fill(";;")
    page.get_by_role("button", name="Upload").click()
    expect(page.locator(".field:has([name=delimiter]) .error")).to_contain_text("one ASCII character")
    page.get_by_label("Delimiter").fill(";")
    page.get_by_role("button", name="Upload").click()
    expect(page.locator("#rows").get_by_text("missing")).to_have_count(6)

    page.get_by_label("Test, %").fill("0")
    page.get_by_role("button", name="Split").click()
    expect(page.locator("#split .error")).to_contain_text("not 80%")
    page.get_by_label("Train, %").fill("80")
    page.get_by_role("button", name="Split").click()
    expect(page.locator("#parts li")).to_contain_text(["16 rows", "4 rows"])

    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#datasets tbody tr")).to_have_count(2)
    assert console.client.get("/datasets/sales").status_code == 404


def test_markup_stays_text_in_profiles_rows_and_gains(console):
    page = console.page
    upload(page, f"{MARKUP},n,</select><b>\n" + "".join(f"{MARKUP}{n % 2},{n},{n % 2}\n" for n in range(30)))
    page.get_by_role("button", name="Show gains").click()
    expect(page.locator("#gains tbody tr").first.locator("> *")).to_contain_text([MARKUP, "1.0000"])
    expect(page.locator("#rows td").first).to_have_text(f"{MARKUP}0")
    expect(page.locator("main img")).to_have_count(0)
    page.locator("[name=target]").select_option("n")
    page.get_by_role("button", name="Show gains").click()
    expect(page.locator("#gains .notice")).to_contain_text("Gains need a target of classes")


def test_a_split_keeps_the_rows_of_a_group_in_one_part(console):
    page = console.page
    upload(page, PRICES)
    page.get_by_label("Keep together").select_option("zip")
    for part, share in (("Train", "67"), ("Validation", "33"), ("Test", "0")):
        page.get_by_label(f"{part}, %").fill(share)
    with page.expect_response("**/split") as answered:
        page.get_by_role("button", name="Split").click()
    parts = answered.value.json()["datasets"].values()
    rows = [console.client.get(f"/datasets/{part['id']}/rows").json()["items"] for part in parts]
    assert [len({row["zip"] for row in part}) for part in rows] == [2, 1]


def test_another_reading_takes_one_click_or_the_file_again(console):
    page, text = console.page, "zip,day,price\n" + "".join(f"0{n % 3}1,0{n},{n}\n" for n in range(1, 7))
    console.allow_refusals()
    upload(page, text)
    page.get_by_role("button", name="Read it as numbers").click()
    expect(page.locator("h1")).to_have_text("Praise-list-corrected")
    page.get_by_role("button", name="Read it as text").click()
    expect(page.locator("h1")).to_have_text("Praise-list-corrected-2")
    assert first_row(console, "Praise-list-corrected-2") == {"zip": 11, "day": "01", "price": 1}

    page.goto("console/datasets/Praise-list")
    expect(page.locator("#choices")).to_contain_text(
        "If they are quantities, set the type of “zip” to numeric."
    )
    page.get_by_role("button", name="Read it as text").click()
    expect(page.locator("h1")).to_have_text("Praise-list-corrected-3")
    assert first_row(console, "Praise-list-corrected-3") == {"zip": "011", "day": "01", "price": 1}

    console.client.post("/datasets?name=noted", content=(text := text + "\nSource: the shop,,\n"))
    page.goto("console/datasets/noted")
    with page.expect_file_chooser() as picker:
        page.get_by_role("button", name="Keep them").click()
    picker.value.set_files(as_file(text))
    expect(page.locator("h1 + p")).to_contain_text("7 rows")


def test_the_form_for_training_starts_with_the_datasets_own_weight(console):
    page = console.page
    upload(page, "shift,fate,n\nday,kept,90\nday,left,10\nnight,kept,20\nnight,left,80\n")
    for version, weight in enumerate(["n", None], 1):
        page.goto("console/train?dataset=Praise-list")
        if weight is None:
            page.get_by_text("Weights, costs and cutoff").click()
            page.get_by_label("Row weights").select_option("")
        page.locator("#start").click()
        page.wait_for_url(f"**/versions/{version}")
        trained = console.client.get(f"/models/Praise-list/versions/{version}").json()
        assert (trained["target"], trained["weight"], len(trained["features"])) == ("fate", weight, 1)
