"""CSV as people save it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

MATRIX = "[[1.5, -2.0], [1234.5, 4.0]]"
ITEMS = "[]{id: i32, unit_price: f32}"


def saved(text, encoding="utf-8"):
    Path("in.csv").write_bytes(text.encode(encoding))
    return "in.csv"


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2\n1234.5,4",
        "a,b\r\n1.5,-2\r\n1234.5,4\r\n",
        "a,b\r1.5,-2\r1234.5,4\r",
        "Report of 2024, final\nMade on,2024-01-02,by us\n\na,b\n1.5,-2\n\n1234.5,4\n\n",
        "a;b\n1,5;-2\n1234,5;4\n",
        "1,5;-2\n1.234,5;4\n",
        "1,5;\u22122\n1\u00a0234,5;4\n",
        "sep=;\na;b\n1.5;-2\n1234.5;4\n",
        '"1.5","-2"\n"1,234.5","4"\n',
        '"1,5","-2"\n"1234,5","4"\n',
        "\uff11\uff0e\uff15,-2\n1234.5,4\n",
        "1.5\t-2\n1234.5\t4\n",
        "# made by savetxt\n  1.5e+00 -2.0e+00\n  1.2345e+03  4.0e+00\n",
        " 1.5 , -2 \n1234.5, 4\n",
        "1,5;-2\n1 234,5;4\n",
        ",a,b\n0,1.5,-2\n1,1234.5,4\n",
        'Measured in the north field\n\n"a", "b"\n"1.5", "-2"\n"1234.5", "4"\n',
        ",0,1\n0,1.5,-2\n1,1234.5,4\n",
        ",2019,2020\n0,1.5,-2\n1,1234.5,4\n",
        '"","a","b"\n"Mazda RX4",1.5,-2\n"Valiant",1234.5,4\n',
        '"a" "b"\n"1" 1.5 -2\n"2" 1234.5 4\n',
        "  1.5D+00 -2.0D+00 \n  1.2345D+03  4.0D+00 \n",
        "a,b\n1.5,-2\n# a note, in passing\n1234.5,4\n",
        "a,b\r\r\n1.5,-2\r\r\n1234.5,4\r\r\n\x1a",
        ",a,b\n,1.5,-2\n,1234.5,4\n",
        "Width, cm;Height, cm\n1,5;-2,0\n1234,5;4,0\n",
        "Run 4, site B\nWidth, cm\tHeight, cm\n1,5\t-2,0\n1234,5\t4,0\n",
        "Run 4, site B\na b\n1.5 -2\n1234.5 4\n",
    ],
)
def test_every_form_of_a_table_gives_the_same_matrix(echo, text):
    assert echo("[][]f32", saved(text)) == MATRIX


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_every_encoding_gives_the_same_matrix(echo, encoding):
    assert echo("[][]f32", saved("Größe;°C\n1,5;-2\n1\u00a0234,5;4\n", encoding)) == MATRIX


@pytest.mark.parametrize(
    "text",
    [
        "id,unit_price\n1,2.5\n2,3\n",
        "# id unit_price other\n1 2.5 7\n2 3 8\n",
        "Prices, 2024\n\nUnit Price (EUR);Name;ID\n2,5;Tea, green;1\n3;Rice;2\n",
        'name,id,unit_price\n"two\nlines",1,2.5\n,2.0,3\n',
    ],
)
def test_named_columns_fill_records(echo, text):
    assert echo(ITEMS, saved(text)) == "[{id = 1, unit_price = 2.5}, {id = 2, unit_price = 3.0}]"


@pytest.mark.parametrize(
    "type_, text, printed",
    [
        ("[]f32", "1,2,3", "[1.0, 2.0, 3.0]"),
        ("[]f32", "x\n1\n2\n", "[1.0, 2.0]"),
        ("[]f32", "x\n1,5\n2,25\n", "[1.5, 2.25]"),
        ("[]f32", "1,5\n2\n", "[1.5, 2.0]"),
        ("[]f32", "x\n", "[]"),
        ("[][]i32", "Run 4, site B\na b\n371 481\n493 292\n", "[[371, 481], [493, 292]]"),
        ("[]f32", "Unit price\n1\n2\n", "[1.0, 2.0]"),
        ("[]f32", "My title here\n\n2024 sales\n1\n2\n", "[1.0, 2.0]"),
        ("[]{unit_price: f32}", "Unit price\n1\n", "[{unit_price = 1.0}]"),
        ("[]f32", 'x\nNA\n""\n2\n', "[f32.nan, f32.nan, 2.0]"),
        ("[]f32", " 1.5D+00  2.5D-01\n", "[1.5, 0.25]"),
        ("[](f32, f32)", ",x,y\n0,1.5,2\n7,3,4\n", "[(1.5, 2.0), (3.0, 4.0)]"),
        ("[]{a_b: i32}", '"A.B" "c"\n"3" 5 "x y"\n"7" 6 "z"\n', "[{a_b = 5}, {a_b = 6}]"),
        ("[]{n: i32}", "kind,n\ntotal,1\nannular,2\ntotal,7\n", "[{n = 1}, {n = 2}, {n = 7}]"),
        ("[]bool", "TRUE\nfalse\n1\n", "[true, false, true]"),
        ("[]u64", "18446744073709551615\n1e3\n", "[18446744073709551615, 1000]"),
        ("[](i32, vec2f32)", "1,2,3\n", "[(1, @[2.0, 3.0])]"),
        ("{a: []i32, b: []f32}", "b,a\n1,2\n3,4\n", "{a = [2, 4], b = [1.0, 3.0]}"),
        (ITEMS, "id,unit_price\n", "[]"),
    ],
)
def test_the_type_directs_the_reading(echo, type_, text, printed):
    assert echo(type_, saved(text)) == printed


@pytest.mark.parametrize(
    "type_, text, words",
    [
        ("[][]f32", "1,2\n\n3,x\n", "row 3, column 2 of in.csv is `x`"),
        ("[][]f32", "1,x\n3,4\n", "row 1, column 2"),
        ("[][]f32", "1,2\n3\n", "row 2 of in.csv ends before column 2"),
        ("[][]f32", "1\n2,3\n4,5\n", "row 1 of in.csv ends before column 2"),
        ("[][]f32", "1,2\n3,4\nTotal,6\n", "row 3, column 1"),
        ("[][]f32", "1,5;2.5\n", "decimal marks are mixed"),
        ("[][]f32", "1.234;2\n", "--decimal"),
        ("[][]f32", '1,"2\n3,4\n', "row 1 of in.csv: a quotation mark"),
        ("[]f32", "1,5\n2,5\n", "--decimal comma"),
        ("[]f32", "a long heading\n" * 40 + "1\0\n", "binary data"),
        ("[]f32", "", "in.csv is empty"),
        ("[]i32", 'x\n1\n""\n2\n', "row 3, column 1 of in.csv is empty"),
        ("[]f32", "x\nabout 1.5\n2\n", "row 2 of in.csv may hold"),
        ("[]i32", "N/A\n2\n", "row 1, column 1"),
        ("[]f32", "5 mg\n7\n", "row 1, column 1"),
        ("[]f32", "v\n7 (retest)\n8\n", "row 2 of in.csv may hold"),
        ("[][]f32", "a,b\n1,2,see note\n3,4\n5,6\n", "row 3 of in.csv ends before column 3"),
        ("[][]f32", "a,b\n,\n", "row 2 of in.csv is empty"),
        (ITEMS, "id unit_price n\n1  3\n4 5 6\n", "row 2 of in.csv ends before column 3"),
        ("[]f32", "1O\n2\n", "row 1, column 1"),
        ("[]f32", "1\n1e999\n", "row 2, column 1"),
        ("[]i8", "1\n300\n", "row 2, column 1 of in.csv is 300, which does not fit"),
        ("[]i32", "1\n2.5\n", "row 2, column 1"),
        (ITEMS, "1,2.5\n", "needs a header that names the column `id`"),
        (ITEMS, "id,id,unit_price\n1,2,3\n", "two columns named `id`"),
        (ITEMS, "id,unit_price\n1,2,5\n", "row 2 of in.csv has 3 cells"),
        (ITEMS, "name,id,unit_price\nTea,1,2\nTotal,1,2\n", "row 3 of in.csv is a total"),
        ("[][][]f32", "1\n", "cannot hold x"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_row(refusal, type_, text, words):
    assert words in refusal(type_, saved(text))


@pytest.mark.parametrize(
    "type_, text, option, printed",
    [
        ("[][]i32", ",x\n0,5\n2,6\n", "--index drop", "[[5], [6]]"),
        ("[][]i32", ",x\n0,5\n2,6\n", "--index keep", "[[0, 5], [2, 6]]"),
        ("[][]i32", "x\ty\n1\t5\t6\n2\t7\t8\n", "--index drop", "[[5, 6], [7, 8]]"),
        ("[][]f32", "x,y\n,\n1,2\n", "--empty keep", "[[f32.nan, f32.nan], [1.0, 2.0]]"),
        ("[][]f32", "x,y\n1.0,2.0\n,\n", "--empty drop", "[[1.0, 2.0]]"),
        ("[][]f32", "0,1\n0.5,1.5\n", "--header 1", "[[0.5, 1.5]]"),
        ("[][]f32", "0,1\n0.5,1.5\n", "--header 0", "[[0.0, 1.0], [0.5, 1.5]]"),
        ("[]f32", "nitrate\ntrace\n7\n", "--header 2", "[7.0]"),
        ("[]f32", "<5\n7\n", "--missing <5", "[f32.nan, 7.0]"),
        ("[]f32", "nitrate\nND\n7\n", "--missing ND", "[f32.nan, 7.0]"),
        ("[][]i32", "1:2\n3:4\n", "--separator :", "[[1, 2], [3, 4]]"),
        ("[]{n: i32}", "k,n\na,1\nb,2\nsum,3\n", "--footer 1", "[{n = 1}, {n = 2}]"),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(echo, refusal, type_, text, option, printed):
    assert option.split()[0] in refusal(type_, saved(text))
    assert echo(type_, "in.csv", *option.split()) == printed


@pytest.mark.parametrize(
    "type_, text, likelier, option, other",
    [
        ("[]f32", "1\n\n3\n", "[1.0, 3.0]", "--empty keep", "[1.0, f32.nan, 3.0]"),
        (
            "[][]f32",
            "1,\n3,\n",
            "[[1.0], [3.0]]",
            "--empty keep",
            "[[1.0, f32.nan], [3.0, f32.nan]]",
        ),
        ("[][]i32", "a,b\n1,2\n,\n,\n", "[[1, 2]]", "--empty drop", "[[1, 2]]"),
        ("[][]i32", "1,2\n\n,\n3,4\n", "[[1, 2], [3, 4]]", "--empty drop", "[[1, 2], [3, 4]]"),
        ("[]f32", "17,5\n", "[17.0, 5.0]", "--decimal comma", "[17.5]"),
        ("[]i32", "Sales\nprice\n1\n", "[1]", "--header 2", "[1]"),
        ("[][]i32", "a,b\nm,s\n1,2\n", "[[1, 2]]", "--header 2", "[[1, 2]]"),
    ],
)
def test_the_likelier_reading_is_announced(attempt, echo, type_, text, likelier, option, other):
    finished = attempt(type_, saved(text))
    assert finished.out.strip() == likelier
    assert finished.err.startswith("warning: row") and option in finished.err
    assert echo(type_, "in.csv", *option.split()) == other


@pytest.mark.parametrize("columns", [None, ["x", "y"]])
@pytest.mark.parametrize("gap", [(0, 0), (0, 1), (2, 1)])
def test_what_pandas_and_numpy_write_by_default(echo, columns, gap):
    values = np.array([[1, 2.5], [3, 4], [5, 6]])
    values[gap] = np.nan
    frame = pd.DataFrame(values, columns=columns)
    frame.to_csv("frame.csv")
    frame.to_json("frame.json")
    np.savetxt("frame.txt", values, header="made by NumPy")
    frame.iloc[:, 1].to_csv("series.csv")
    frame.iloc[:, 1].to_json("series.json")
    for name in ("frame.csv", "frame.json", "frame.txt", "series.csv", "series.json"):
        is_frame = name.startswith("frame")
        echo("[][]f64" if is_frame else "[]f64", name, "-o", "out.npy")
        np.testing.assert_equal(np.load("out.npy"), values if is_frame else values[:, 1])


def test_a_long_file_may_leave_ascii_late(echo):
    echo("[][]i32", saved("1,2\n" * 60_000 + "\u22123,4\n"), "-o", "out.npy")
    assert np.load("out.npy")[-1].tolist() == [-3, 4]


@pytest.mark.parametrize("separator", ", \t;")
def test_a_very_wide_table_is_read(echo, separator):
    values = np.random.default_rng(0).normal(size=(3, 500))
    Path("in.csv").write_text("\n".join(separator.join(map(str, row)) for row in values))
    echo("[][]f64", "in.csv", "-o", "out.npy")
    np.testing.assert_equal(np.load("out.npy"), values)


def test_the_decimal_option_settles_doubt(echo):
    assert echo("[][]f32", saved("1.234;2\n"), "--decimal", "comma") == "[[1234.0, 2.0]]"
    assert echo("[][]f32", saved("1.234;2\n"), "--decimal", "point") == "[[1.234, 2.0]]"
    assert echo("[]f32", saved("1,5\n2,5\n"), "--decimal", "comma") == "[1.5, 2.5]"


@pytest.mark.parametrize(
    "type_, value, text",
    [
        ("f32", "2.5", "2.5\n"),
        ("[](i32, vec2f32)", "[]", "# empty\n"),
        ("[]f32", "[0.1, f32.nan]", "0.1\nnan\n"),
        ("[][]i32", "[[1, 2], [3, 4]]", "1,2\n3,4\n"),
        ("[](bool, f32)", "[(true, 1.234)]", "true,1.234\n"),
        ("[]{m: f32, p: vec2i32}", "[{m = 0.5, p = @[1, 2]}]", "m,p.0,p.1\n0.5,1,2\n"),
    ],
)
def test_a_written_table_reads_back(echo, type_, value, text):
    echo(type_, value, "-o", "out.csv")
    assert Path("out.csv").read_text() == text
    assert echo(type_, "out.csv") == value
