import csv
import gzip
import itertools
import subprocess
import sys
from pathlib import Path

import highspy
import numpy as np
import pyarrow.parquet as pq
import pytest
from ortools.linear_solver import pywraplp
from scipy import sparse

# Maximised, the best is y + z = 7; minimised, it is nothing at all.
MPS = """\
NAME small
ROWS
 N cost
 L room
COLUMNS
 m 'MARKER' 'INTORG'
 x cost 5 room 4
 y cost 4 room 3
 z cost 3 room 2
 m 'MARKER' 'INTEND'
RHS
 rhs room 5
ENDATA
"""
LP = """\
Maximize
 cost: 5 x + 4 y + 3 z
Subject To
 room: 4 x + 3 y + 2 z <= 5
Binary
 x y z
End
"""
FIXED_MPS = """\
NAME          fixed format
OBJSENSE
    MAX
ROWS
 N  the cost  $ what it earns
 L  room
COLUMNS
    item x    the cost             5   room                 4
    item y    the cost             4
              room                 3   $ a blank name continues the column
    item z    the cost             3   room                 2
RHS
    limits    room                 5
BOUNDS
 BV kinds     item x
 BV           item y
 BV           item z
ENDATA
"""
FITS = {"", "x", "y", "z", "yz"}


def enumerate_program(row):
    """Return the value of every feasible assignment, keyed by its variables' names."""
    shape = len(row["lower"]), len(row["names"])
    matrix = sparse.csr_array((row["a_data"], row["a_indices"], row["a_indptr"]), shape)
    return {
        "".join(itertools.compress(row["names"], y)): np.dot(row["objective"], y) + row["offset"]
        for y in itertools.product((0, 1), repeat=shape[1])
        if np.all((row["lower"] <= matrix @ y) & (matrix @ y <= row["upper"]))
    }


@pytest.fixture
def imported(amortize):
    def run(name, text, *options):
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        amortize("import", "model", name, *options, "-o", "corpus.parquet", "--force")
        (row,) = pq.read_table("corpus.parquet").to_pylist()
        return row

    return run


def test_files_of_both_formats_are_solved_by_name(amortize):
    Path("a.mps").write_text("*SENSE:Maximize\n" + MPS.replace("room 5", "room 5 cost -10"))
    Path("b.lp").write_text(LP.replace("Maximize", "Minimize").replace("5 x", "2.5 - 5 x"))
    Path("c.lp").write_text(LP.replace("<= 5", ">= 10"))
    amortize("import", "model", "a.mps", "b.lp", "c.lp", "-o", "corpus.parquet")
    amortize("run", "corpus.parquet", "--out", "run")
    answers = pq.read_table("run/solutions.parquet").to_pydict()
    assert answers["id"] == ["a.mps", "b.lp", "c.lp"]
    assert answers["status"] == ["optimal", "optimal", "infeasible"]
    assert answers["active_names"] == [["y", "z"], ["x"], None]
    assert answers["value"][:2] == [17, -2.5]


@pytest.mark.parametrize(
    ("old", "new", "sense"),
    [
        ("", "", "min"),
        ("ROWS", "OBJSENSE\n    MAX\nROWS", "max"),
        ("ROWS", "OBJSENSE\nMAXIMIZE\nROWS", "max"),
        ("ROWS", "OBJSENSE MAXIMIZE\nROWS", "max"),
        ("ROWS", "objsense max\nROWS", "max"),
        ("ROWS", "OBJSENSE MIN\nROWS", "min"),
        ("NAME", "OBJSENSE\n MAX\nNAME", "max"),
        ("ENDATA", "OBJSENSE\n MAX\nENDATA", "max"),
        ("NAME", "*SENSE:Maximize\nNAME", "max"),
        ("NAME", "*SENSE:Minimize\nNAME", "min"),
        ("NAME", "*SENSE:Maximize\nOBJSENSE MIN\nNAME", "min"),
    ],
)
def test_sense(imported, old, new, sense):
    row = imported("model.mps", MPS.replace(old, new))
    assert row["sense"] == sense
    assert enumerate_program(row) == {"": 0, "x": 5, "y": 4, "z": 3, "yz": 7}


def test_sense_option_overrides_the_file(imported):
    assert imported("model.lp", LP, "--sense", "min")["sense"] == "min"


@pytest.mark.parametrize(
    ("kind", "size", "feasible"),
    [
        ("L", 2, {"x", "y", "yz"}),
        ("L", -2, {"x", "y", "yz"}),
        ("G", 1, {"yz", "xz"}),
        ("G", -1, {"yz", "xz"}),
        ("E", 2, {"yz", "xz", "xy"}),
        ("E", -1, {"x", "yz"}),
        ("L", 0, {"yz"}),
    ],
)
@pytest.mark.parametrize("before", ["ENDATA", "RHS"])
def test_ranges(imported, kind, size, feasible, before):
    text = MPS.replace("L room", f"{kind} room").replace(
        before, f"RANGES\n r room {size}\n{before}"
    )
    assert set(enumerate_program(imported("model.mps", text))) == feasible


def test_ranges_add_in_decimal(imported):
    """In binary, 0.1 + 0.7 is less than 0.8, which would cut off an answer weighing 0.8."""
    text = MPS.replace("L room", "G room").replace("room 5", "room 0.1\nRANGES\n r room 0.7")
    row = imported("model.mps", text)
    assert (row["lower"], row["upper"]) == ([0.1], [0.8])


def test_constants(imported):
    assert imported("model.mps", MPS.replace("room 5", "room 5 cost 1.5"))["offset"] == -1.5
    assert imported("model.lp", LP.replace("3 z", "3 z + 1.5"))["offset"] == 1.5


@pytest.mark.parametrize(
    ("bounds", "feasible"),
    [
        ("FX b y 1", {"y", "yz"}),
        ("FX b y 0", {"", "x", "z"}),
        ("UP b y 0", {"", "x", "z"}),
        ("BV b y\n FX b y 1", {"y", "yz"}),
        ("LO b y 1\n BV b y", {"y", "yz"}),
        ("BV y\n UP x 1", FITS),
        ("BV b y\n FR b y", FITS),
        ("BV b y\n LO b y 2", set()),
    ],
)
def test_mps_bounds(imported, bounds, feasible):
    row = imported("model.mps", MPS.replace("ENDATA", f"BOUNDS\n {bounds}\nENDATA"))
    assert set(enumerate_program(row)) == feasible


@pytest.mark.parametrize(
    ("declarations", "feasible"),
    [
        ("Bounds\n y = 1\nBinary\n x y z", {"y", "yz"}),
        ("Bounds\n y = 1\nBinary\n x z", {"y", "yz"}),
        ("Bounds\n 0 <= y <= 1.5\nGeneral\n y\nBinary\n x z", FITS),
        ("Bounds\n x free\n -inf <= y <= +inf\n -3 <= z <= 5\nBinary\n x y z", FITS),
        ("Binaries x y\n z \\ w\nBounds\n x free\n y >= 1", {"y", "yz"}),
        ("Bounds\n y <= 0.999999999999\nGeneral\n y\nBinary\n x z", FITS),
        (" - 2 y >= -2\nGeneral\n y\nBinary\n x z", FITS),
        (" 3 y = 3\nBinary\n x z", {"y", "yz"}),
        (" y <= 0\nBinary\n x z", {"", "x", "z"}),
        ("Binary\n x y z\nGeneral\nSemi-Continuous\nSOS\n\\ none\nGeneral Constraints", FITS),
        ("Lazy Constraints\n y + z <= 1\nBinary\n x y z", FITS - {"yz"}),
        ("Lazy Constraints\n 2\n y <= 1\nBinary\n x y z", {"", "x", "z"}),
        (
            "Lazy Constraints 1\n x <= 0\nlazy constraints 2 \\ two\n y + z <= 1\n"
            "Lazy Constraints 3\n x + y + z >= 1\nBinary\n x y z",
            {"y", "z"},
        ),
        (
            "st-x >= -1\n x >= -inf\n 0 <= x + y <= 2\nUser Cuts\n x + y <= 1\n u: 0 <= z <= 0\n"
            "Lazy Constraints\n x <= 0\nBinary\n x y z",
            FITS - {"x"},
        ),
    ],
)
def test_lp_declarations(imported, declarations, feasible):
    row = imported("model.lp", LP.replace("Binary\n x y z", declarations))
    assert set(enumerate_program(row)) == feasible


@pytest.mark.parametrize("heading", ["LAZYCONS", "LAZYCONS 1", "LAZYCONS    3"])
def test_lazy_constraints_hold_and_user_cuts_do_not(imported, heading):
    text = MPS.replace(" L room", f" N other\nUSERCUTS\n L cut\n{heading}\n L room")
    row = imported("model.mps", text.replace(" y cost", " x cut 1\n y cost"))
    assert set(enumerate_program(row)) == FITS


@pytest.mark.parametrize("section", ["SOS", "QUADOBJ", "INDICATORS"])
def test_an_empty_mps_section_is_harmless(imported, section):
    row = imported("model.mps", MPS.replace("ENDATA", f"{section}\nENDATA"))
    assert set(enumerate_program(row)) == FITS


@pytest.mark.parametrize(
    ("constraint", "bound"),
    [
        ("room: 0.1 <= {} <= 0.8", ""),
        ("0.8 >= {} >= +1e-1", ""),
        ("room::\n .1=<\n {} \\ a <= b\n =< 0.8", ""),
        ("room: {} - Rgroom = 0.1", "0 <= Rgroom <= 0.7"),
        ("room: {}- Rgroom = 0.8", "-0.7 <= Rgroom <= 0"),
        ("room: {} + Rgroom = 0.8", "Rgroom <= 0.7"),
        ("room: {} - ~r_1 = 0.1", "0 <= ~r_1 <= 0.7"),
    ],
)
def test_lp_ranges(imported, constraint, bound):
    lines = f"{constraint.format('0.4 x + 0.3 y + 0.2 z')}\nBounds\n {bound}"
    row = imported("model.lp", LP.replace("room: 4 x + 3 y + 2 z <= 5", lines))
    assert (row["names"], row["a_data"]) == (list("xyz"), [0.4, 0.3, 0.2])
    assert (row["lower"], row["upper"]) == ([0.1], [0.8])


def test_lp_ranges_stay_with_their_constraints(imported):
    rows = " 0 <= 1\n - x >= -1\n room: - inf <= x <= 0\n room: 1 <= y + z <= +infinity\nBinary"
    row = imported("model.lp", LP.replace("Binary", rows))
    assert set(enumerate_program(row)) == {"y", "z", "yz"}


@pytest.mark.parametrize(
    ("term", "lines", "offset", "feasible"),
    [
        ("+ 10 ONE_VAR_CONSTANT", " ONE_VAR_CONSTANT = 1.0", 10, FITS),
        ("- 2 Constant + 1", " x + 3 Constant <= 3\nBounds\n Constant = 1", -1, FITS - {"x"}),
        ("", " _dummy: __dummy = 0\n __dummy <= 3", 0, FITS),
        ("+ __dummy", "Bounds\n __dummy = 0", 0, FITS),
        ("", " _dummy: __dummy = 0\n __dummy >= 3", 0, set()),
        ("", " __dummy >= 1\nBounds\n __dummy = 0", 0, set()),
    ],
)
def test_a_writer_s_constant_is_no_variable(imported, term, lines, offset, feasible):
    row = imported(
        "model.lp", LP.replace("3 z", f"3 z {term}").replace("Binary", f"{lines}\nBinary")
    )
    assert (row["names"], row["offset"]) == (list("xyz"), offset)
    assert set(enumerate_program(row)) == feasible


def test_pyomo_s_constant_in_mps(imported):
    text = MPS.replace(" L room", " L room\n E fix").replace("room 5", "room 5 fix 1")
    row = imported("model.mps", text.replace("RHS", " ONE_VAR_CONSTANT cost 10 fix 1\nRHS"))
    assert enumerate_program(row) == {"": 10, "x": 15, "y": 14, "z": 13, "yz": 17}


def write_with_highs(path, costs, constant, rows):
    model = highspy.Highs()
    model.silent()
    for name, cost in zip("wxyz", costs, strict=True):
        model.addBinary(cost, name)
    for weights, low, high in rows:
        model.addRow(low, high, 4, range(4), weights)
    model.changeObjectiveOffset(constant)
    model.writeModel(str(path))


def write_with_ortools(path, costs, constant, rows):
    model = pywraplp.Solver.CreateSolver("SAT")
    variables = [model.BoolVar(name) for name in "wxyz"]
    model.Minimize(np.dot(costs, variables) + constant)
    for weights, low, high in rows:
        row = model.RowConstraint(low, high, "")
        for variable, weight in zip(variables, weights, strict=True):
            row.SetCoefficient(variable, weight)
    is_lp = path.suffix == ".lp"
    path.write_text(
        model.ExportModelAsLpFormat(False) if is_lp else model.ExportModelAsMpsFormat(False, False)
    )


@pytest.mark.parametrize("write", [write_with_highs, write_with_ortools])
@pytest.mark.parametrize("name", ["model.lp", "model.mps"])
def test_files_that_solvers_write(imported, write, name):
    generator = np.random.default_rng(0)
    for _ in range(5):
        costs, weights = generator.integers(1, 9, (2, 4)).astype(float).tolist()
        write(Path(name), costs, 2.5, [(weights, 4, 11), ([0, 0, 0, 0], -np.inf, 1)])
        assert enumerate_program(imported(name, Path(name).read_text())) == {
            "".join(itertools.compress("wxyz", y)): np.dot(costs, y) + 2.5
            for y in itertools.product((0, 1), repeat=4)
            if 4 <= np.dot(weights, y) <= 11
        }


@pytest.mark.parametrize(("header", "objective"), [("", [5, 4, 3]), ("OBJNAME other\n", [0, 9, 0])])
def test_choice_of_objective(imported, header, objective):
    text = MPS.replace("ROWS", header + "ROWS").replace(" L room", " N other\n L room")
    row = imported("model.mps", text.replace(" z cost", " y other 9\n z cost"))
    assert row["objective"] == objective
    assert set(enumerate_program(row)) == FITS


@pytest.mark.parametrize("name", ["name", "RHS", "OBJSENSE", "ENDATA", "MAX", "*y", "%41", "é"])
def test_awkward_mps_names(imported, name):
    row = imported("model.mps", MPS.replace(" y ", f" {name} "))
    assert (row["names"], row["objective"]) == (["x", name, "z"], [5, 4, 3])
    assert (row["sense"], row["a_data"]) == ("min", [4, 3, 2])


@pytest.mark.parametrize("name", ["y[1,2]", "y[a-b][-1]", "y(1,2)", "y%41", "inflow"])
def test_awkward_lp_names(imported, name):
    row = imported("model.lp", LP.replace(" y", f" {name}"))
    assert (row["names"], row["a_data"]) == (["x", name, "z"], [4, 3, 2])


def test_fixed_format(imported):
    values = enumerate_program(imported("model.mps", FIXED_MPS))
    assert values == {"": 0, "item x": 5, "item y": 4, "item z": 3, "item yitem z": 7}


def test_extreme_numbers_survive(imported):
    row = imported("model.mps", MPS.replace("5 room 4", "1D25 room 1e-10").replace("m 3", "m 1e15"))
    assert (row["objective"], row["a_data"]) == ([1e25, 4, 3], [1e-10, 1e15, 2])


@pytest.mark.parametrize(("name", "text"), [("m.mps", MPS), ("m.lp", LP)])
@pytest.mark.parametrize(
    ("weight", "side"),
    [
        ("0.333333333333", "0.30000000000000004"),
        ("1.1e-12", "1e-300"),
        ("999999999999999", "1e20"),
        ("-123456.78901234567", "-1e30"),
    ],
)
def test_numbers_reach_the_corpus_as_spelled(imported, name, text, weight, side):
    for old, new in (("room 4", weight), ("room 5", side), ("<= 5", side)):
        text = text.replace(old, old[:-1] + new)
    row = imported(name, text.replace("4 x", f"{weight} x"))
    assert (row["a_data"], row["upper"]) == ([float(weight), 3, 2], [float(side)])


def test_reading_leaves_highs_free_to_choose_its_threads(tmp_path):
    (tmp_path / "model.lp").write_text(LP)
    script = """
import pathlib, sys, highspy
from amortize_cli.formats.model.reader import read_model
read_model(pathlib.Path(sys.argv[1]))
highs = highspy.Highs()
highs.setOptionValue("threads", 3)
highs.readModel(sys.argv[1])
assert highs.run() == highspy.HighsStatus.kOk and highs.getObjectiveValue() == 7
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "model.lp"], check=True)


@pytest.mark.parametrize(("suffix", "text"), [("mps", "*SENSE:Maximize\n" + MPS), ("lp", LP)])
def test_files_as_people_save_them(imported, suffix, text):
    expected = imported(f"model.{suffix}", text)
    for name, content in (
        (f"model.{suffix}", text.replace("\n", " \r\n\r\n").encode("utf-8-sig")),
        (f"model.{suffix}", text.replace(" room", "\troom").rstrip()),
        (f"model.{suffix}", text.lower()),
        (f"MODEL.{suffix.upper()}.gz", gzip.compress(text.encode())),
    ):
        assert imported(name, content) == {**expected, "id": name}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.lp", LP.replace(" x y z", " x z"), "variable y is continuous from 0 to inf"),
        ("m.lp", LP.replace("Binary", "General"), "variable x is integer from 0 to inf (2 more"),
        ("m.lp", LP.replace("Binary\n x y", "Bounds\n y = 2\nBinary\n x"), "variable y"),
        ("m.lp", LP.replace("Binary\n x", " x <= 3\nGeneral\n x\nBinary\n"), "general MIP solver"),
        ("m.lp", LP.replace("Binary\n x", " 2 x = 1\nBinary\n"), "x is continuous from 0.5 to"),
        ("m.lp", LP.replace("End", "Semis\n x\nEnd"), "x is semi-integer"),
        ("m.lp", LP.replace("Binary", " x - Rg = 0\n y - Rg = 0\nBinary"), "Rg is continuous"),
        ("m.lp", LP.replace("End", "SOS\n s: S1:: x:1 y:2\nEnd"), "line 7: SOS"),
        ("m.lp", LP.replace("Binary", "User Cuts\n x <= 1\nBonds\n y = 1\nBinary"), "line 8"),
        ("m.lp", LP.replace("room:", "room: 1 >="), "line 4"),
        ("m.lp", LP.replace("room:", "room:\n 1 <=\n").replace("2 z", "2 z + 1"), "line 6"),
        ("m.lp", LP.replace("2 z", "2 z + 1"), "line 4: a constant on the left"),
        ("m.lp", LP.replace("3 z", "3 z + [ z * z ] / 2"), "quadratic in z"),
        ("m.lp", LP.replace("<= 5", "<= 5,5"), "line 4"),
        ("m.lp", LP.replace("4 x", "1e-13 x"), "scale its row up"),
        ("m.lp", LP.replace("4 x", "1e16 x"), "variable x has a constraint coefficient"),
        ("m.lp", LP.replace("End", ""), "expected `end`"),
        ("m.lp", "", "m.lp"),
        ("m.mps", MPS.replace("room 3", "room 1e-13"), "scale its row up"),
        ("m.mps", "", "ENDATA"),
        ("m.mps", MPS.replace("ENDATA", ""), "cut short"),
        ("m.mps", MPS.replace("room 3", "rom 3"), "line 8: row rom is not declared"),
        ("m.mps", MPS.replace("room 3", "room"), "line 8"),
        ("m.mps", MPS.replace("room 3", "room 3,5"), "line 8: '3,5'"),
        ("m.mps", MPS.replace("room 3", "room 3\n y room 1"), 'Column "y" has duplicate'),
        ("m.mps", MPS.replace("room 2", "room 2\n x room 1"), "keep its lines together"),
        ("m.mps", MPS.replace(" L room", " L room\n G room"), "declared twice"),
        ("m.mps", MPS.replace("room 5", "room 5\n other cost 1"), "second set"),
        ("m.mps", MPS.replace("ROWS", "OBJSENSE BEST\nROWS"), "use MAX or MIN"),
        ("m.mps", MPS.replace("ROWS", "OBJNAME price\nROWS"), "OBJNAME is price"),
        ("m.mps", MPS.replace("ENDATA", "BOUNDS\n UP b w 1\nENDATA"), "no declared column"),
        ("m.mps", MPS.replace("ENDATA", "BOUNDS\n UP b z 3\nENDATA"), "z is integer from 0 to 3"),
        ("m.mps", MPS.replace("ENDATA", "SOS\n S1 SOS s 1\nENDATA"), "SOS is not linear"),
        ("m.mps", MPS + "QMATRIX\n x x 2\nENDATA\n", "QMATRIX comes after ENDATA"),
        ("m.mps", MPS.replace("ENDATA", "EXTRA\nENDATA"), "not an MPS section"),
        ("m.mps.gz", MPS, "gzip"),
        ("m.txt", MPS, "end the name in .mps or .lp"),
    ],
)
def test_refusals_name_the_cause_and_lose_nothing(amortize, name, text, message):
    Path(name).write_text(text)
    Path("good.lp").write_text(LP)
    Path("corpus.parquet").write_text("old")
    result = amortize(
        "import", "model", "good.lp", name, "-o", "corpus.parquet", "--force", status=1
    )
    (line,) = result.stderr.splitlines()
    assert line.startswith(f"Error: {name}")
    assert message in line
    assert Path("corpus.parquet").read_text() == "old"


def public_models(shared, pure_binary):
    folder = shared / "data/mps-lp"
    rows = csv.DictReader((folder / "optima.tsv").read_text().splitlines(), delimiter="\t")
    return {folder / row["file"]: row for row in rows if row["pure_binary"] == pure_binary}


def test_public_models_reach_their_optima(amortize, shared):
    models = public_models(shared, "yes")
    # These take seconds to minutes each.
    slow = ("stein45", "air03", "l152lav")
    models = {path: row for path, row in models.items() if path.stem not in slow}
    amortize("import", "model", *models, "-o", "corpus.parquet")
    amortize("run", "corpus.parquet", "--out", "run")
    answers = pq.read_table("run/solutions.parquet").to_pylist()
    assert len(answers) == 27
    for row, answer in zip(models.values(), answers, strict=True):
        if row["optimum_or_status"] == "infeasible":
            assert answer["status"] == "infeasible"
        else:
            assert answer["status"] == "optimal"
            assert answer["value"] == pytest.approx(float(row["optimum_or_status"]))


def test_other_public_models_are_refused(amortize, shared):
    models = public_models(shared, "no")
    assert len(models) == 38
    for path in models:
        message = amortize("import", "model", path, "-o", "corpus.parquet", status=1).stderr
        assert "linear" in message if "qjh" in path.name else ": variable " in message
