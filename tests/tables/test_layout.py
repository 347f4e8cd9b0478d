import pytest

from tests.tables.files import codes, read, refusal

HEADER = "town,price,rooms\n"
BODY = "Orléans,1.5,2\nNîmes,4,3\nParis,-3,3\nParis,10,1\n"
CLEAN = HEADER + BODY


@pytest.mark.parametrize(
    ("content", "header_row", "warnings"),
    [
        ("sep=;\r\n" + CLEAN.replace(",", ";"), 2, []),
        ("\ufeffsep=:\n" + CLEAN.replace(",", ":"), 2, []),
        (CLEAN.replace("Nîmes,", '"Nîmes" , '), 1, []),
        (CLEAN.replace("town", '\ufeff"town"'), 1, []),
        ("".join(f",{line},,\n" for line in CLEAN.splitlines()), 1, []),
        ("\n" * 300 + CLEAN, 301, []),
        ("House prices\n" + CLEAN, 2, ["title_rows"]),
        ("House prices,,\n,,\n" + CLEAN, 3, ["title_rows"]),
        ("Prices\rExported,2024-01-05\r\r" + CLEAN.replace("\n", "\r"), 4, ["title_rows"]),
        ('"Prices" for 2024, by town\n\n' + CLEAN.replace(",", ";"), 3, ["title_rows"]),
        ("# from sales, rent, lease, other\n" + CLEAN, 2, ["title_rows"]),
        (HEADER + ",EUR,count\n" + BODY, 1, ["units_row"]),
        (HEADER + ",(EUR),\n" + BODY, 1, ["units_row"]),
        (CLEAN + "Total,12.5,9\n", 1, ["totals_row"]),
        (CLEAN + ",12.5,9\n", 1, ["totals_row"]),
        (f"```csv\n{CLEAN}```\n", 2, ["short_rows", "title_rows", "footnote_rows"]),
        (CLEAN + ",,\nSource: land registry,,\n", 1, ["footnote_rows"]),
        (CLEAN.replace("Nîmes", " , ,\nNîmes"), 1, ["empty_rows"]),
    ],
)
def test_what_surrounds_a_table_is_left_out_and_reported(content, header_row, warnings):
    table = read(content)
    assert table.sha256 == read(CLEAN).sha256
    assert (table.read_as["header_row"], codes(table)) == (header_row, warnings)
    assert read(content, header_row=header_row).sha256 == table.sha256


@pytest.mark.parametrize("content", [BODY, "?,1.5,2\n" + BODY, "a,x,no\nb,x,no\na,y,yes\n", "1,2,3\n"])
def test_a_file_with_no_header_keeps_its_first_row(content):
    table = read(content)
    assert table.frame.columns == ["column_1", "column_2", "column_3"]
    assert table.frame.height == content.count("\n")
    assert (table.read_as["header_row"], codes(table)[0]) == (0, "no_header")


@pytest.mark.parametrize("names", ["town,2023,2024", "0,1,2"])
def test_years_and_positions_are_names_with_a_warning(names):
    table = read(f"{names}\n{BODY}")
    assert (table.frame.columns, codes(table)) == (names.split(","), ["header_looks_like_data"])


@pytest.mark.parametrize(
    "content",
    [
        HEADER + "Lyon,unknown,2\n" + BODY,
        HEADER + "Total,1,1\n" + BODY + "Total,13.5,10\n",
        CLEAN + "Total,7,7\n",
        CLEAN + "Lyon,12.5,9\n",
        CLEAN + "Le Mans,,\n",
        CLEAN + "?,?,?\n",
        ",b\nx,y\nz,w\n",
    ],
)
def test_a_row_that_may_be_data_is_kept(content):
    assert read(content).frame.height == content.count("\n") - 1


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        ("Prices\n\n" + CLEAN + "Lyon,1,2,3\n", "row_too_long", "Line 8"),
        ("Prices\n\ntown,price,price\n" + BODY, "repeated_column", "Line 3"),
        ("price\n1,5\n2,5\n", "row_too_long", "Line 2"),
        ("a,b\nx,y,z\nu,v,w\n", "row_too_long", "Line 2"),
        ('"a,b\n1,2\n', "malformed_csv", "line 1"),
    ],
)
def test_a_refusal_counts_lines_from_the_top_of_the_file(content, code, words):
    problem = refusal(content)
    assert problem.code == code
    assert words in problem.detail


def test_faults_far_into_a_file_are_found():
    long = HEADER + '"two\nlines, and ""quotes""",1,2\n' * 50_000
    assert read(long).frame["town"].unique().to_list() == ['two\nlines, and "quotes"']
    assert "'100002'" in read(long + "Lyon,1\n").warnings[0]["message"]
    assert "Line 100003" in refusal(long + "Lyon,1\nLyon,1,2,3\n").detail


def test_text_in_another_alphabet_asks_for_its_encoding():
    content = "город,цена\nМосква,1\nКазань,2\n".encode("cp1251")  # noqa: RUF001
    assert refusal(content).code == "unknown_encoding"
    assert read(content, encoding="cp1251").frame.columns == ["город", "цена"]
