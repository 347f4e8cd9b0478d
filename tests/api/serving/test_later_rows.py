"""Rows that come after training are read in the version's terms."""

import pytest

from tests.api.calls import codes, evaluate, message, predict, prune, refused, succeeded, train, upload

GERMAN = "Net Pay;day;y\n" + "".join(
    f"{n},5;{n}.03.2024;{'high' if n > 10 else 'low'}\n" for n in range(1, 21)
)
PLAIN = "Net Pay,day,y\n" + "".join(
    f"{n}.5,2024-03-{n:02},{'high' if n > 10 else 'low'}\n" for n in range(1, 21)
)


@pytest.fixture
def trained(client):
    upload(client, GERMAN, name="german", missing="-999")
    train(client, dataset="german", features=["Net Pay"], algorithm="c45")
    train(client, "dates", dataset="german", features=["day"])
    return client


def observed(answer):
    return answer["explanation"]["path"][0]["observed"]


def by_file(client, content, model="m", **params):
    answer = client.post("/predict", params={"model": model, **params}, content=content).json()
    return [observed(each) for each in answer["predictions"]], codes(answer)


def test_habits_travel_with_a_version_and_stay_out_of_its_fingerprint(client):
    german, plain = (
        succeeded(
            client.post("/train", data={"model": "m", "target": "y", **options}, files={"file": content})
        )
        for content, options in ((GERMAN.encode(), {"missing": "-999"}), (PLAIN.encode(), {}))
    )
    assert german["fingerprint"] == plain["fingerprint"]
    assert german["read_as"] == {"missing": ["", "?", "-999"], "decimal": ",", "date_order": "dmy"}
    assert plain["read_as"] == {"missing": ["", "?"], "decimal": ".", "date_order": None}
    assert prune(client, version=1, method="pessimistic")["read_as"] == german["read_as"]


def test_a_marker_from_training_is_missing_in_prediction(trained):
    for value in (-999, "-999", "-999,0"):
        assert observed(predict(trained, row={"Net Pay": value})) is None
    assert by_file(trained, "Net Pay,k\n-999.0,a\n3,a\n") == ([None, 3], [])


def test_a_file_with_another_decimal_mark_reads_right(trained):
    assert by_file(trained, 'netpay,k\n"1,234",a\n2.5,a\n') == ([1234, 2.5], [])
    assert by_file(trained, 'netpay,k\n"1,234",a\n') == ([1.234], ["ambiguous_number"])
    assert by_file(trained, 'netpay,k\n"1,234",a\n', decimal=".") == ([1234], [])
    assert codes(predict(trained, row={"Net Pay": "1,234"})) == ["ambiguous_number"]


def test_the_training_order_settles_dates_unless_the_file_shows_another(trained):
    assert observed(predict(trained, "dates", row={"day": "01/02/2024"})) == "2024-02-01"
    assert by_file(trained, "day,k\n01/02/2024,a\n", "dates")[0] == ["2024-02-01"]
    assert by_file(trained, "day,k\n01/02/2024,a\n01/13/2024,a\n", "dates")[0] == ["2024-01-02", "2024-01-13"]


def test_stored_datasets_are_read_in_the_version_s_terms(trained):
    upload(
        trained, "NET PAY,Day,Y\n1,02/03/2024,LOW\n20,12/03/2024,high\n-999,12/03/2024,high\n", name="later"
    )
    assert evaluate(trained, "later", "dates")["metrics"]["accuracy"] == 1
    version = train(trained, "again", dataset="german", features=["day"], validation="later")
    assert version["metrics"]["validation"]["accuracy"] == 1
    url = succeeded(trained.post("/score", json={"model": "m", "dataset": "later"}))["url"]
    assert [line.split(",")[4] for line in trained.get(url).text.splitlines()[1:]] == ["0", "1", "0.5"]


@pytest.mark.parametrize("levels", [("1", "NA"), ("1.1", "1.10")])
def test_categories_that_were_stored_as_numbers_are_refused_where_they_blur(client, levels):
    content = "k,y\n" + f"{levels[0]},low\n{levels[1]},high\n" * 10
    upload(client, content, name="text", type="k:categorical")
    upload(client, content, name="numbers", type="k:numeric")
    train(client, dataset="text")
    assert (
        refused(client.post("/evaluate", json={"model": "m", "dataset": "numbers"}))["code"]
        == "typed_differently"
    )


def test_cells_that_a_scored_dataset_lost_are_reported_or_refused(trained):
    rows = "".join(f"{cell},low\n" for cell in (1, 2, 3, 4, "3+"))
    upload(trained, "Net Pay,y\n" + rows, name="dirty")
    assert "unreadable_cells" in codes(evaluate(trained, "dirty"))
    upload(trained, "Net Pay,y\n" + "1,low\n3+,high\n" * 10, name="levels")
    train(trained, "levels", dataset="levels")
    for route in ("/evaluate", "/score"):
        problem = refused(trained.post(route, json={"model": "levels", "dataset": "dirty"}))
        assert "type=Net Pay:categorical" in problem["detail"]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("day,n\n2024-02-01,1\n2024-02-03,-999\n", {"missing": "-999"}),
        ("day,n\n01/02/2024,1\n03/02/2024,\n", {"date_order": "dmy"}),
        ("day;n\n2024-02-01;1,0\n2024-02-03;\n", {}),
        ("day,n\n2024-02-01,1\n2024-02-03,inf\n", {}),
        ("day,n\n2024-02-01,1\n2024-02-03,\n", {"type": "n:numeric"}),
    ],
)
def test_the_same_values_read_another_way_never_lose_that_reading_unsaid(client, content, options):
    plain = "day,n\n2024-02-01,1\n2024-02-03,\n"
    first, named = upload(client, plain).json(), upload(client, plain, name="t").json()
    second, again = upload(client, content, **options), upload(client, content, **options)
    assert (second.status_code, again.status_code) == (201, 200)
    assert first["sha256"] == second.json()["sha256"]
    assert first["id"] != second.json()["id"] == again.json()["id"]
    renamed = upload(client, content, name="t", **options)
    assert (renamed.status_code, codes(renamed.json())[-1]) == (200, "read_differently")
    assert client.get("/datasets/t").json() == named


def test_a_second_file_with_the_same_values_gets_its_own_warnings(client):
    plain = "shop,sales\n" + "".join(f"s{n},{n}\n" for n in range(1, 7))
    for options in ({}, {"name": "t"}):
        first = upload(client, plain, **options).json()
        second = upload(client, plain + "Total,21\n", **options).json()
        assert (second["sha256"], codes(second)) == (first["sha256"], ["totals_row"])
        assert client.get(f"/datasets/{first['id']}").json() == first


def test_a_number_that_blanks_cells_in_several_columns_is_warned_of(client):
    def content(pulse):
        return f"bmi,pulse,age\n0,62,30\n22.5,{pulse},40\n31.5,71,50\n"

    assert codes(upload(client, content("80"), missing="0").json()) == []
    for zero in ("0", "0.00"):
        warned = upload(client, content(zero), missing="0", name=zero).json()
        assert "'bmi', 'pulse'." in message(warned, "shared_missing_marker")


def test_like_blanks_the_dirty_cells_that_a_first_upload_would_and_refuses_more(client):
    def rows(n_dirty):
        return [{"x": "oops" if n < n_dirty else n, "y": n > 9} for n in range(20)]

    train(client, rows=rows(0))
    first, again = train(client, "first", rows=rows(2)), train(client, like=1, rows=rows(2))
    assert (again["dataset"], again["fingerprint"]) == (first["dataset"], first["fingerprint"])
    assert "unreadable_cells" in codes(again)
    problem = refused(client.post("/train", json={"model": "m", "like": 1, "rows": rows(8)}))
    assert (problem["errors"][0]["field"], problem["errors"][0]["row"]) == ("x", 0)


def test_like_hands_its_markers_to_a_file_and_says_so_where_a_stored_dataset_lacks_them(trained):
    upload(trained, PLAIN, name="plain")
    assert "'-999'" in message(train(trained, like=1, dataset="plain"), "different_markers")
    sent = succeeded(trained.post("/train", data={"model": "m", "like": "1"}, files={"file": PLAIN.encode()}))
    assert "-999" in sent["read_as"]["missing"]
    assert "different_markers" not in codes(sent)
