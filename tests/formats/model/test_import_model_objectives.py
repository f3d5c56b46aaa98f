import itertools
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

LP = "Maximize\n 5 x + 4 y + 3 z + 10\nSubject To\n 4 x + 3 y + 2 z <= 5\nBinary\n x y z\nEnd\n"
VALUES = [[1234.5, -2, 0.25], [1, 2, 3]]


@pytest.fixture
def attempt(amortize):
    def run(table, *options, status=0, model=LP):
        Path("model.lp").write_text(model)
        arguments = "model.lp", "--objectives", table, *options, "-o", "corpus.parquet", "--force"
        result = amortize("import", "model", *arguments, status=status)
        return result.stderr if status else pq.read_table("corpus.parquet").to_pydict()

    return run


def csv_file(text):
    Path("table.csv").write_bytes(text.encode())
    return "table.csv"


def test_answers_match_enumeration(amortize, attempt):
    values = np.random.default_rng(0).normal(size=(50, 3))
    pd.DataFrame(values, columns=list("xyz"))[list("zxy")].to_csv("table.csv")
    attempt("table.csv")
    amortize("run", "corpus.parquet", "--out", "run")
    answers = pq.read_table("run/solutions.parquet").to_pydict()
    feasible = np.array(
        [y for y in itertools.product((0, 1), repeat=3) if np.dot(y, [4, 3, 2]) <= 5]
    )
    best = feasible[(values @ feasible.T).argmax(axis=1)]
    assert answers["active_names"] == [list(itertools.compress("xyz", y)) for y in best]
    assert answers["value"] == pytest.approx((values * best).sum(axis=1) + 10)


@pytest.mark.parametrize(
    "text",
    [
        "id,x,y,z\nmon,1234.5,-2,0.25\ntue,1,2,3\n",
        "z,id,x,y\n0.25,mon,1234.5,-2\n3,tue,1,2",
        "\ufeffID,X,Y,Z\r\nmon,1234.5,-2,0.25\r\n\r\n,,,\r\ntue,1,2,3\r\n",
        "id,x,y,z\rmon,1234.5,-2,.25\rtue,1,2,3\r",
        "id;x;y;z\nmon;1234,5;-2;0,25\ntue;1;2;3\n",
        "sep=;\nid;x;y;z\nmon;1.234,50;\N{MINUS SIGN}2,00;2,5E-01\ntue;1,000;2;3\n",
        "id;x;y;z\nmon;1\u202f234,5;-2;0,25\ntue;1;2;3\n",
        'id,x,y,z\nmon,"1,234.50",-2,0.25\ntue,1.000,2,3\n',
        '"id","x","y","z"\n"mon","1234,5","-2","0,25"\n"tue","1","2","3"\n',
        "id\tx\ty\tz\nmon\t1234.5\t-2\t0.25\ntue\t1\t2\t3\n",
        "Prices of x, y and z,,,,\n\nday, x , y , z ,\nmon, 1234.5, -2, 0.25,\ntue, +1, 2, 3,\n",
        ",x,y,z\nmon,1234.5,-2,0.25\n,x,y,z\ntue,1,2,3\n",
        "day,x,y,z,remarks\nmon,1234.5,-2,0.25,\ntue,1,2,3,late\n",
        '"Prices" of May\nday,x,y,z\nmon,1234.5,-2,0.25\ntue,1,2,3\n',
        "Prices 2024\nAs of May 3, 2024\nday,x,y,z\nmon,1234.5,-2,0.25\ntue,1,2,3\n",
        '"Week 12, 1,000 EUR",,,\nday,x,y,z\nmon,1234.5,-2,0.25\ntue,1,2,3\n',
        "Year;2024;;\nSaved;01.05.2024;;\nday;x;y;z\nmon;1234,5;-2;0,25\ntue;1;2;3\n",
        '\ufeffid,x,y,z\nmon,1234.5,-2,0.25\n\ufeff"ID",X,Y,Z\ntue,1,2,3\n',
        ",day,x,y,z\n,mon,1234.5,-2,0.25\n,tue,1,2,3\n",
    ],
)
def test_csv_as_spreadsheets_save_it(attempt, text):
    corpus = attempt(csv_file(text))
    assert (corpus["id"], corpus["objective"]) == (["mon", "tue"], VALUES)
    assert (corpus["sense"], corpus["offset"]) == (["max"] * 2, [10] * 2)


@pytest.mark.parametrize(
    ("cell", "mark", "value"),
    [("1,234", ",", 1.234), ("1,234", ".", 1234), ("1.234", ",", 1234), ("1.234", ".", 1.234)],
)
def test_an_ambiguous_number_needs_its_decimal_mark(attempt, cell, mark, value):
    table = csv_file(f"x;y;z\n{cell};2;3\n")
    assert f"line 2: x is {cell}, which may be" in attempt(table, status=1)
    assert attempt(table, "--decimal", mark)["objective"] == [[value, 2, 3]]


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        ('x,y,z\n1.250,2.125,3.500\n4.500,2.250,"2,5"', 3),
        ('x,y,z\n1.250,2.125,3.500\n4.500,2.250,"1.234,5"', 3),
        ('x,y,z\n"1,250","2,125",3\n4,5,2.5', 3),
        ('x,y,z\n"1,250","2,125",3\n4,5,"2,5"', 3),
        ('x,y,z\n1.5,2.5,3.5\n4.5,5.5,"1,250"', 3),
        ("x;y;z\n1.250;2.125;3.500\n4;5;2,5", 3),
        ("x;y;z\n1,250;2,125;3,500\n4;5;2.5", 3),
        ("x;y;z\n1.250;2.125;3.500\n4;5;2.5", 3),
        ("x;y;z\n0,5;1,5;1.250\n4;5;6", 2),
        ("x\ty\tz\n0.5\t1.5\t1.250\n4\t5\t2,5", 3),
    ],
)
def test_one_cell_never_rescales_others(attempt, rows, line):
    assert f"line {line}" in attempt(csv_file(rows), status=1)


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("x,y,z\n1.250,2.125,3", [1.25, 2.125, 3]),
        ("x;y;z\n1,250;2,125;0,5", [1.25, 2.125, 0.5]),
        ("x;y;z\n1.250;2.25;0.5", [1.25, 2.25, 0.5]),
        ('x,y,z\n"1,250","2,25","0,5"', [1.25, 2.25, 0.5]),
        ('x,y,z\n"2,000","1,234.5",0.5', [2000, 1234.5, 0.5]),
        ("x;y;z\n2.000;1.234,5;0,5", [2000, 1234.5, 0.5]),
        ("x;y;z\n2 000;1'234;1.234.567", [2000, 1234, 1234567]),
    ],
)
def test_a_table_that_shows_its_marks_needs_no_option(attempt, text, numbers):
    assert attempt(csv_file(text))["objective"] == [numbers]


@pytest.mark.parametrize(
    "text",
    [
        "id,segment,x,y,z\ns1,north,1,2,3\ns2,south,4,1,3\ns3,all,5,3,6\n",
        "region,x,y,z\nnorth,1,2,3\n,4,1,3\n,5,3,6\n",
        "goal,x,y,z\ntotal cost,1,2,3\nsummer,4,1,3\ntotal_time,5,3,6\n",
        "x,y,z\n1,2,3\n4,1,3\n5,3,6\n",
    ],
)
def test_a_line_that_adds_up_others_is_an_objective(attempt, text):
    assert attempt(csv_file(text))["objective"] == [[1, 2, 3], [4, 1, 3], [5, 3, 6]]


@pytest.mark.parametrize(
    "labels", ["Total,", "SUM:,", ",Subtotal", "Grand Total,", "North Total,", "Total (EUR),"]
)
@pytest.mark.parametrize("numbers", ["5,3,6", "7,7,7"])
def test_a_line_called_a_total_is_refused(attempt, labels, numbers):
    table = csv_file(f"id,note,x,y,z\nmon,,1,2,3\ntue,,4,1,3\n{labels},{numbers}\n")
    assert "line 4: '" in attempt(table, status=1)


@pytest.mark.parametrize(
    "above",
    [
        "id,x,y,Z_\nmon,1,2,3",
        "id,x\nmon,1",
        "id;x;y\nmon;1;2",
        "Prices\nmon,$1.50,$2,$3",
        "Prices\nmon,2020,2021,2022",
    ],
)
def test_numbers_above_the_header_are_no_title(attempt, above):
    table = csv_file(f"{above}\nid,x,y,z\ntue,7,8,9\n")
    assert "line 2: numbers above the header in line 3" in attempt(table, status=1)


def test_a_header_repeats_only_if_it_is_certainly_the_same(amortize, attempt):
    swapped = csv_file("x,X,z\n1,2,3\nX,x,z\n4,5,6\n")
    assert "line 3" in attempt(swapped, model=LP.replace(" y", " X"), status=1)
    Path("m.mps").write_text("ROWS\n N c\nCOLUMNS\n 1 c 1\n 2 c 1\nBOUNDS\n BV 1\n BV 2\nENDATA\n")
    arguments = "m.mps", "--objectives", csv_file("1,2\n3,4\n1,2\n"), "-o", "c.parquet"
    assert "line 3 may be the header" in amortize("import", "model", *arguments, status=1).stderr


@pytest.mark.parametrize("options", [(), ("--missing", "zero"), ("--missing", "model")])
def test_a_writer_s_constant_needs_no_column(attempt, options):
    model = LP.replace("+ 10", "+ 10 Constant").replace("Binary", "Bounds\n Constant = 1\nBinary")
    corpus = attempt(csv_file("x,y,z\n1,2,3\n"), *options, model=model)
    assert (corpus["names"], corpus["objective"]) == ([list("xyz")], [[1, 2, 3]])
    assert corpus["offset"] == [10]


def test_a_fixed_continuous_variable_keeps_its_coefficient_without_a_column(attempt):
    model = LP.replace("+ 10", "+ 0.1 one").replace("Binary", " one = 1\nBinary")
    np.save("table.npy", np.float32([1, 2, 3]))
    for table in (csv_file("x,y,z\n1,2,3\n"), "table.npy"):
        assert attempt(table, model=model)["objective"] == [[1, 2, 3, 0.1]]
    assert attempt(csv_file("one,x,y,z\n7,1,2,3\n"), model=model)["objective"] == [[1, 2, 3, 7]]


def test_a_missing_variable_needs_a_rule(attempt):
    table = csv_file("z,x\n1,-inf\n")
    assert "no column for variable y" in attempt(table, status=1)
    assert attempt(table, "--missing", "model")["objective"] == [[-np.inf, 4, 1]]
    assert attempt(table, "--missing", "zero")["objective"] == [[-np.inf, 0, 1]]


def test_a_column_of_numbers_is_an_id_only_when_named(attempt):
    table = csv_file("week,x,y,z\n07,1,2,3\n")
    assert "--id-column" in attempt(table, status=1)
    assert attempt(table, "--id-column", "week")["id"] == ["07"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("1,2,3\n", "no header"),
        ("x,y,z\n", "no objectives"),
        ("x,y,zz\n1,2,3\n", "'zz' is not a variable of model.lp (is it z?)"),
        ("x,y,z,x\n1,2,3,4\n", "x has two columns"),
        ("x,y,z\n1,2,3\n1,2\n", "line 3: 2 cells"),
        ("x,y,z\n1,5,2,3\n", "line 2: 4 cells"),
        ("x,y,z\n1,2,3\nSource: sales\n", "line 3: 1 cells"),
        ("x,y,z\n1,2,3\nz,y,x\n4,5,6\n", "line 3: x is 'z'"),
        ("x,,y,z\n1,9,2,3\n", "column 2 has numbers but no heading"),
        ("x,y,z\n1,,3\n", "line 2: y is empty"),
        ("x,y,z\n1,#N/A,3\n", "line 2: y is '#N/A'"),
        ("x,y,z\n1,nan,3\n", "line 2: y is empty or NaN"),
        ("x,y,z\n1,inf,3\n", "line 2: y is inf"),
        ("x,y,z\n1,1e200,3\n", "line 2: y is 1e+200"),
        ('x,y,z,note\n1,2,3,\n1,2,3,"a guess\n4,5,6,\n', "line 3: not CSV"),
        ("sense,x,y,z\nmin,1,2,3\n", "pass --sense"),
        ("variable,mon,tue\nx,1,2\ny,3,4\nz,5,6\n", "transpose it"),
        ("x;y;z\n1,5;2.5;3\n", "line 2: y is '2.5'"),
    ],
)
def test_a_bad_csv_is_explained(attempt, text, message):
    assert message in attempt(csv_file(text), status=1)
    assert not Path("corpus.parquet").exists()


@pytest.mark.parametrize(("dtype", "stored"), [("<f4", pa.float32()), (">f8", pa.float64())])
def test_npy(attempt, dtype, stored):
    np.save("table.npy", np.array(VALUES, dtype))
    assert attempt("table.npy")["objective"] == VALUES
    assert pq.read_schema("corpus.parquet").field("objective").type.value_type == stored


def test_unnamed_columns_are_not_guessed_when_an_lp_file_reorders_them(attempt):
    """y costs nothing, so the file mentions it after z."""
    model = LP.replace("+ 4 y ", "")
    np.save("table.npy", [1, 2, 3])
    Path("names.txt").write_text("x\ny\nz\n")
    assert "in the order x, z, y" in attempt("table.npy", model=model, status=1)
    named = attempt("table.npy", "--columns", "names.txt", model=model)
    assert (named["names"], named["objective"]) == ([["x", "z", "y"]], [[1, 3, 2]])
    assert attempt("table.npy", "--columns", "model", model=model)["objective"] == [[1, 2, 3]]


@pytest.mark.parametrize(
    ("opening", "names", "is_plain"),
    [
        ("*SENSE:Maximize\n", ["x_0", "x_1", "x_2"], True),
        ("*SENSE:Maximize\n", ["axe", "stove", "tent"], False),
        ("", ["x_1", "x_10", "x_2"], False),
        ("", ["tent", "stove", "axe"], True),
    ],
)
def test_unnamed_columns_are_not_guessed_when_a_writer_sorted_them(
    amortize, opening, names, is_plain
):
    columns = "".join(f" {name} cost 1\n" for name in names)
    bounds = "".join(f" BV set {name}\n" for name in names)
    Path("m.mps").write_text(f"{opening}ROWS\n N cost\nCOLUMNS\n{columns}BOUNDS\n{bounds}ENDATA\n")
    np.save("table.npy", [1, 2, 3])
    arguments = "import", "model", "m.mps", "--objectives", "table.npy", "-o", "c.parquet"
    if not is_plain:
        assert "--columns model" in amortize(*arguments, status=1).stderr
        arguments += "--columns", "model"
    amortize(*arguments)
    assert pq.read_table("c.parquet")["names"].to_pylist() == [names]


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.ones((3, 2)), "2 columns for 3 variables"),
        (np.ones((2, 2, 3)), "shape (2, 2, 3)"),
        (np.array([[1, None, 3]]), "not a matrix of numbers"),
        (np.array([[1, 2, 3], [1, 2, np.nan]]), "row 1: z is"),
    ],
)
def test_a_bad_npy_is_explained(attempt, matrix, message):
    np.save("table.npy", matrix)
    assert message in attempt("table.npy", status=1)


def test_parquet_by_name_or_as_lists(attempt):
    wide = {"id": [7, 8], "z": [0.25, 3], "x": [1234.5, 1], "y": [-2, 2]}
    pd.DataFrame(wide, index=[5, 1]).to_parquet("pandas.parquet")
    pl.DataFrame({"objective": np.array(VALUES), "id": [7, 8]}).write_parquet("polars.parquet")
    pq.write_table(pa.table({"id": [7, 8], "objective": VALUES}), "lists.parquet", row_group_size=1)
    for name in ("pandas.parquet", "polars.parquet", "lists.parquet"):
        corpus = attempt(name)
        assert (corpus["id"], corpus["objective"]) == ([7, 8], VALUES)


@pytest.mark.parametrize("index", [["mon", "tue"], [7, 3], range(2020, 2022)])
@pytest.mark.parametrize("name", [None, "day"])
def test_a_data_frame_s_index_gives_the_ids(attempt, index, name):
    for frame in (pd.DataFrame(VALUES, columns=list("xyz")), pd.DataFrame({"Objective": VALUES})):
        frame.set_axis(pd.Index(index, name=name)).to_parquet("table.parquet")
        corpus = attempt("table.parquet")
        assert (corpus["id"], corpus["objective"]) == (list(index), VALUES)


def test_lists_follow_the_names_beside_them(attempt):
    table = {"objective": [row[::-1] for row in VALUES], "names": [list("zyx")] * 2}
    pq.write_table(pa.table(table), "table.parquet")
    assert attempt("table.parquet")["objective"] == VALUES


def test_parquet_decimals_are_rounded_correctly(attempt):
    pq.write_table(pa.table({"x": [Decimal("3.07")], "y": [1], "z": [2]}), "table.parquet")
    assert attempt("table.parquet")["objective"] == [[3.07, 1, 2]]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"x": [1, None], "y": [1, 2], "z": [1, 2]}, "row 1: x is empty"),
        ({"x": [1], "y": ["two"], "z": [3]}, "y holds string"),
        ({"objective": VALUES, "names": [list("xyz"), list("zyx")]}, "row 1: `names` differs"),
        ({"objective": VALUES, "offset": [1, 2]}, "'offset' is not a variable"),
        ({"objective": [[1, 2, 3], [1, 2]]}, "row 1: 2 coefficients"),
    ],
)
def test_a_bad_parquet_is_explained(attempt, columns, message):
    pq.write_table(pa.table(columns), "table.parquet")
    assert message in attempt("table.parquet", status=1)


def test_options_that_do_not_go_together(amortize, attempt):
    assert "one model" in attempt(csv_file("x,y,z\n1,2,3\n"), "model.lp", status=2)
    result = amortize("import", "model", "model.lp", "--missing", "zero", "-o", "c", status=2)
    assert "--missing needs --objectives" in result.stderr
