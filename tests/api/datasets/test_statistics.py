from pathlib import Path

import pytest
from scipy.stats import chi2_contingency

WEATHER = (Path(__file__).parents[3] / "examples" / "weather.csv").read_text()
TEMPERATURES = "t,play\n40,no\n48,no\n60,yes\n72,yes\n80,yes\n90,no\n"


@pytest.fixture
def ask(client):
    def ask(table, route, **params):
        dataset = client.post("/datasets", content=table).json()
        return client.get(f"/datasets/{dataset['id']}/{route}", params=params).json()

    return ask


def gains_by_name(answer):
    return [(column["name"], round(column["gain"], 4)) for column in answer["columns"]]


def test_the_weather_table_has_the_textbook_gains(ask):
    answer = ask(WEATHER, "gains", target="Play")
    assert (round(answer["entropy"], 4), round(answer["gini"], 4)) == (0.9403, 0.4592)
    expected = [("Outlook", 0.2467), ("Humidity", 0.1518), ("Wind", 0.0481), ("Temperature", 0.0292)]
    assert gains_by_name(answer) == expected
    oracle = chi2_contingency([[2, 3], [4, 0], [3, 2]], correction=False)
    assert answer["columns"][0] == pytest.approx(
        {
            "name": "Outlook",
            "gain": 0.2467,
            "split_info": 1.5774,
            "gain_ratio": 0.1564,
            "gini_gain": 0.1163,
            "conditional_entropy": 0.6935,
            "chi_square": oracle.statistic,
            "p_value": oracle.pvalue,
        },
        abs=1e-4,
    )


def test_an_id_column_has_the_most_gain_and_the_most_split_information(ask):
    table = "".join(f"D{day},{line}\n" for day, line in enumerate(WEATHER.splitlines()))
    best = ask(table, "gains", target="Play")["columns"][0]
    assert (best["name"], round(best["gain"], 4), round(best["split_info"], 3)) == ("D0", 0.9403, 3.807)


def test_of_the_candidates_54_and_85_the_first_wins(ask):
    (column,) = ask(TEMPERATURES, "gains", target="play")["columns"]
    assert (column["threshold"], [each["threshold"] for each in column["candidates"]]) == (54, [54, 85])


def test_a_date_threshold_is_a_date_and_rows_without_a_target_are_left_out(ask):
    answer = ask("*,^y$\n2024-01-01,1\n2024-01-02,\n2024-01-03,0\n", "gains", target="^y$")
    assert (answer["rows"], answer["columns"][0]["threshold"]) == (2, "2024-01-02")


def test_where_looks_inside_a_branch(ask):
    sunny = ask(WEATHER, "gains", target="Play", where="Outlook:Sunny")
    assert gains_by_name(sunny) == [
        ("Humidity", 0.971),
        ("Temperature", 0.571),
        ("Wind", 0.02),
        ("Outlook", 0),
    ]
    assert ask(TEMPERATURES, "gains", target="play", where="t:>54")["columns"][0]["threshold"] == 85


@pytest.mark.parametrize(
    ("where", "n_rows"),
    [
        (["a:<=2"], 2),
        (["a:<2"], 1),
        (["a:>=2", "y:TRUE"], 1),
        (["a:2.0"], 1),
        (["a:?"], 1),
        (["a:b:<=5"], 3),
        (["d:>2024-01-01T12:00"], 2),
    ],
)
def test_where_compares_numbers_and_dates_and_matches_categories(ask, where, n_rows):
    table = "a,a:b,d,y\n1,<=5,2024-01-01,true\n2,<=5,2024-01-02,true\n3,>5,,false\n,<=5,2024-01-03,true\n"
    assert ask(table, "gains", target="y", where=where)["rows"] == n_rows


def test_contingency_counts_every_combination(ask):
    answer = ask("*,n\nb,10\na,2\nb,\nb,10\n", "contingency", column=["*", "n"])
    assert answer["columns"] == ["*", "n"]
    assert [(*cell["values"], cell["count"]) for cell in answer["cells"]] == [
        ("a", 2, 1),
        ("a", 10, 0),
        ("a", None, 0),
        ("b", 2, 0),
        ("b", 10, 2),
        ("b", None, 1),
    ]


@pytest.mark.parametrize(
    ("route", "params", "words"),
    [
        ("gains", {"target": "Y"}, "Did you mean 'y'"),
        ("gains", {"target": "n"}, "target of classes"),
        ("gains", {"target": "y", "where": "N:1"}, "Did you mean 'n'"),
        ("gains", {"target": "y", "where": "y:yess"}, "Did you mean 'yes'"),
        ("gains", {"target": "y", "where": "n:>many"}, "'many' is no value"),
        ("gains", {"target": "y", "where": "n:>999"}, "No row"),
        ("contingency", {}, "required"),
        ("contingency", {"column": "Y"}, "Did you mean 'y'"),
        ("contingency", {"column": ["n", "m"]}, "100,000 combinations"),
    ],
)
def test_a_question_that_has_no_answer_is_refused_with_its_cause(ask, route, params, words):
    problem = ask("n,m,y\n" + "".join(f"{n},{n},yes\n" for n in range(400)), route, **params)
    assert problem["status"] == 422
    assert words in problem["detail"]
