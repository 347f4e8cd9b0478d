import pytest

from tests.tables.files import chosen, codes, read, refusal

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
        (HEADER + ",-,-\n" + BODY, 1, ["units_row"]),
        (HEADER + ",euro,-\n" + BODY, 1, ["units_row"]),
        (HEADER + "----,-----,-----\n" + BODY, 1, ["units_row"]),
        ("Place,Figures,\n" + CLEAN, 2, ["title_rows"]),
        ("Prices,,\n,,draft\n,,\n" + CLEAN, 4, ["title_rows"]),
        ("Exported,2024-01-05,by Ann\n\n" + CLEAN, 3, ["title_rows"]),
        (CLEAN + "\nChecked,in May,\n,,twice\n", 1, ["footnote_rows"]),
        (CLEAN + "\nNotes\nPrices are in thousands.\n\nSource: registry,2024\n", 1, ["footnote_rows"]),
        (CLEAN + "\nregion,share,rank\nSouth,0.4,1\n", 1, ["second_table"]),
        (CLEAN + "\nBy region\nregion,share\nSouth,0.4\n", 1, ["second_table"]),
        (CLEAN.replace("Paris,-3", HEADER + "Paris,-3"), 1, ["joined_blocks"]),
        (CLEAN.replace("Paris,-3", '\ufeff"TOWN",Price,rooms\nParis,-3'), 1, ["joined_blocks"]),
        (CLEAN.replace("Paris,-3", f"\nThe capital\n{HEADER}Paris,-3"), 1, ["joined_blocks"]),
        (
            f"South,,\n{HEADER},EUR,count\n"
            + BODY.replace("Paris,-3", f"North,,\n{HEADER},EUR,count\nParis,-3"),
            2,
            ["title_rows", "units_row", "joined_blocks"],
        ),
        (CLEAN + "(4 rows)\n", 1, ["footnote_rows"]),
        (CLEAN.replace(",", "\uff0c"), 1, []),
        (CLEAN + "Total,12.5,9\n", 1, ["totals_row"]),
        (CLEAN + ",12.5,9\n", 1, ["totals_row"]),
        (f"```csv\n{CLEAN}```\n", 2, ["title_rows", "footnote_rows"]),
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
        HEADER + "Lyon,-,-\n" + BODY,
        HEADER + "Lyon,unknown,refused\n" + BODY,
        HEADER + "Paris,dear,many\n" + BODY,
        "text,label\n" + "It came on time and works,good\n" * 3 + "I have not tried it yet,\n",
        "fate,town\nResponse,Lyon\nNone,Nice\n",
        "dose,fate\n" + "<5,kept\n" * 12 + "8,left\n",
        ",b\nx,y\nz,w\n",
    ],
)
def test_a_row_that_may_be_data_is_kept(content):
    assert read(content).frame.height == content.count("\n") - 1


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        ("Prices\n\n" + CLEAN + "Lyon,1,2,3\n", "row_too_long", "Line 8"),
        ("Prices\n\n" + CLEAN + "price,town,rooms\n1,Lyon,2\n", "blocks_differ", "Line 8"),
        ("id,price\n1,1,5\n2,2,5\n", "row_too_long", "Line 2"),
        ("town,price\nLyon,1,5\nNice,2,5\n", "row_too_long", "Line 2"),
        ("name,age\nLee,Ann,31\nRay,Bob,40\n", "row_too_long", "Line 2"),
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


@pytest.mark.parametrize(
    "last",
    [
        "Le Mans,,",
        "Paris,unknown,unknown",
        "Lyon,unknown,2",
        "Lyon,unknown,refused\nLille,3,1",
        "Lyon,dear,many\nParis,3,1",
    ],
)
def test_a_blank_line_does_not_turn_data_into_notes(last):
    assert read(f"{CLEAN}\n{last}\n").frame.height == 4 + len(last.splitlines())


def test_the_last_row_of_a_block_is_not_taken_for_the_title_of_the_next():
    assert read(f"{CLEAN}Le Mans,,\n{CLEAN}").frame["town"].to_list()[4:6] == ["Le Mans", "Orléans"]


@pytest.mark.parametrize(
    ("content", "n_rows"),
    [
        (CLEAN + "Total,12.5,9\n", 5),
        (CLEAN + CLEAN, 9),
        (CLEAN + "\nSource: registry,,\n", 5),
        (HEADER + ",EUR,count\n" + BODY, 5),
    ],
)
def test_the_choice_that_a_warning_offers_keeps_what_was_left_out(content, n_rows):
    assert read(content, **chosen(read(content).warnings[0])).frame.height == n_rows


def test_rows_that_only_may_be_another_table_are_kept_with_a_warning():
    table = read("a,b\n1,2\n3,4\n5,6\n\nlow,high\n7,8\n")
    assert (table.frame.height, codes(table)[0]) == (5, "second_table")


def test_another_table_can_be_read_instead():
    content = CLEAN + "\nBy region\nregion,share\nSouth,0.4\nNorth,0.6\n"
    other = read(content, **chosen(read(content).warnings[0]))
    assert other.frame.to_dict(as_series=False) == {"region": ["South", "North"], "share": [0.4, 0.6]}


def test_repeated_names_are_numbered_without_taking_another_columns():
    table = read("a,b,a,a_2,,column_5,a\n1,2,3,4,5,6,7\n")
    assert table.frame.columns == ["a", "b", "a_3", "a_2", "column_5_2", "column_5", "a_4"]
    assert table.frame.row(0) == (1, 2, 3, 4, 5, 6, 7)
    assert codes(table) == ["repeated_column", "unnamed_column", "repeated_column"]


ANSWERS = "".join(
    f"{n},{'Agree' if n % 2 else 'Neutral'},{'Often' if n % 3 else 'Never'}\n" for n in range(12)
)
WORDS = "".join(line.partition(",")[2] + "\n" for line in ANSWERS.splitlines())
TICKS = "Tea,,Yes\n,Milk,No\nTea,Milk,No\n,,Yes\n"
FIGURES = "n1,1,5,2,6\nn2,2,6,3,7\nn3,3,7,4,8\n"


@pytest.mark.parametrize(
    ("header", "body", "names"),
    [
        ("Age,Happy?,Shop?\n,Response,Response\n", ANSWERS, ["Age", "Happy?", "Shop?"]),
        ("Age,Happy?,Shop?\n,Response,Response\n", "1,Agree,Often\n", ["Age", "Happy?", "Shop?"]),
        ("Age,Froh?,Kauf?\n,Antwort,Antwort\n", ANSWERS, ["Age", "Froh?", "Kauf?"]),
        ("Q1,Q2\nAre you happy?,Do you shop?\n", WORDS, ["Q1", "Q2"]),
        (
            'Age,Q1,Q2\nNumber,Happy?,Shop?\n"{""ImportId"":""n""}",{"ImportId":"1"},{"ImportId":"2"}\n',
            ANSWERS,
            ["Age", "Q1", "Q2"],
        ),
        ("Age,Rate us,\n,Staff,Prices\n", ANSWERS, ["Age", "Rate us Staff", "Rate us Prices"]),
        ("Drinks,,Sugar?\nTea,Milk,Response\n", TICKS, ["Drinks Tea", "Drinks Milk", "Sugar?"]),
        ("site,AM,,PM,\n,in,out,in,out\n", FIGURES, ["site", "AM in", "AM out", "PM in", "PM out"]),
        ("Counts\n\n,AM,,PM,\nsite,in,out,in,out\n", FIGURES, ["site", "AM in", "AM out", "PM in", "PM out"]),
        (",AM,AM,PM,PM\n,in,out,in,out\nsite,,,,\n", FIGURES, ["site", "AM in", "AM out", "PM in", "PM out"]),
        (
            "site,AM,,PM,\n,in,out,in,out\n,kg,t,kg,t\n",
            FIGURES,
            ["site", "AM in", "AM out", "PM in", "PM out"],
        ),
        (
            "site,In,,Out,\n,2023,2024,2023,2024\n",
            FIGURES,
            ["site", "In 2023", "In 2024", "Out 2023", "Out 2024"],
        ),
        (
            "site,2023,,2024,\n,in,out,in,out\n",
            FIGURES,
            ["site", "2023 in", "2023 out", "2024 in", "2024 out"],
        ),
        ("Price,a,b,c,d\nTicker,X,X,X,X\nDate,,,,\n", FIGURES.replace("n", "2024-01-0"), ["Date", *"abcd"]),
        (
            "site,2024-01,2024-02,2024-03,2024-04\n",
            FIGURES,
            ["site", "2024-01", "2024-02", "2024-03", "2024-04"],
        ),
    ],
)
def test_a_header_of_several_rows_names_each_column_and_is_no_data(header, body, names):
    table = read(header + body)
    assert table.sha256 == read(",".join(names) + "\n" + body, header_row=1, header_rows=1).sha256
    assert (
        set()
        < set(codes(table))
        <= {
            "units_row",
            "header_rows",
            "title_rows",
            "header_looks_like_data",
        }
    )
    stated = {
        option: table.read_as[option] for option in ("header_row", "header_rows") if option in table.read_as
    }
    assert read(header + body, **stated).sha256 == table.sha256


@pytest.mark.parametrize(
    "content",
    [
        '"town","price","rooms"\n"a","Orléans",1.5,2\n"b","Nîmes",4,3\n"c","Paris",-3,3\n"d","Paris",10,1\n',
        HEADER + "".join(f"{n},{line}\n" for n, line in zip((1, 2, 5, 9), BODY.splitlines(), strict=True)),
        *(
            (HEADER + "".join(f"r{n},{line}\n" for n, line in enumerate(BODY.splitlines()))).replace(
                ",", mark
            )
            for mark in "\t; "
        ),
    ],
)
def test_a_header_that_is_one_name_short_stands_above_row_names(content):
    table = read(content)
    assert (table.sha256, codes(table)) == (read(CLEAN).sha256, ["row_names"])
