import datetime
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

from amortize_cli import write_corpus
from amortize_cli.structures import Tree
from tests.corpora import write

BAG = {"a_dense": [[3, 4, 5], [1, 1, 1]], "lower": [0, 1], "upper": [8, 3]}
NAMES = {"names": ["tent", "stove", "=1+1"], "constraint_names": ["weight", "\x1b[2Jsome\nthing"]}


def explained(amortize, *arguments):
    output = amortize("explain", *arguments, "--json").stdout
    return [json.loads(line) for line in output.splitlines()]


@pytest.fixture(params=[".jsonl", ".parquet"])
def suffix(request):
    return request.param


def test_the_first_infeasible_programs_are_explained_by_name(amortize, suffix):
    fine, locked = {"objective": [1, 2, 3], **BAG, **NAMES}, {"required": [1, 2]}
    masked = {"objective": [np.inf] * 3, "sense": "min"}
    rows = [fine, fine | locked, fine | {"required": [0]}, fine | masked, fine | locked, fine]
    path = write(f"c{suffix}", [{"id": f"p{at}", **row} for at, row in enumerate(rows)])
    result = amortize("explain", path, "--limit", 2)
    assert "(id 'p1')\nInfeasible" in result.stdout and "p4" not in result.stdout
    assert "  constraint 0 (weight): 0 <= 3 tent + 4 stove + 5 =1+1 <= 8\n" in result.stdout
    assert "  required variable 1: stove = 1\n" in result.stdout
    assert r"constraint 1 (\x1b[2Jsome\nthing)" in result.stdout
    assert "Stopped after 2, at row 3 of 6" in result.stderr
    first, second, third = explained(amortize, path)
    assert [first["id"], second["row"], third["id"]] == ["p1", 3, "p4"]
    assert first["required"] == [{"variable": 1, "name": "stove"}, {"variable": 2, "name": "=1+1"}]
    (row,) = second["constraints"]
    assert (row["row"], row["name"], row["lower"]) == (1, NAMES["constraint_names"][1], 1)
    assert [one["variable"] for one in second["forbidden"]] == [0, 1, 2]
    assert "Feasible" in amortize("explain", path, "--id", "p2").stdout
    assert "no program has the id 'p9'" in amortize("explain", path, "--id", "p9", status=1).output
    assert [file.name for file in Path().iterdir()] == [path.name]


@pytest.mark.parametrize(
    ("ids", "wanted", "rows"),
    [
        ([7, 8, 7], "7", [0, 2]),
        ([1.5, 7.0, 3.0], "7", [1]),
        (["07", "7", "7.0"], "7", [1]),
        ([datetime.date(2024, 1, day) for day in (1, 2, 3)], "2024-01-02", [1]),
        (None, "2", [2]),
    ],
)
def test_ids_of_any_type(amortize, ids, wanted, rows):
    own = [{}] * 3 if ids is None else [{"id": one} for one in ids]
    path = write("c.parquet", [{"objective": [1, 2, 3], **BAG, **one} for one in own])
    assert [found["row"] for found in explained(amortize, path, "--id", wanted)] == rows
    assert amortize("explain", path).stdout == "No program is infeasible, of 3.\n"


def test_a_table_gives_the_rows_their_names_and_the_sense(amortize, suffix):
    entry = {"class_key": "bag", **BAG, "constraint_names": ["weight", None], "sense": "min"}
    program = {"objective": [1, 2, 3], "class_key": "bag"}
    rows = [program, program | {"objective": [np.inf] * 3}, program | {"required": [1, 2]}]
    table = write(f"t{suffix}", [entry])
    masked, locked = explained(amortize, write(f"c{suffix}", rows), "--constraints", table)
    assert (masked["row"], len(masked["forbidden"]), locked["row"]) == (1, 3, 2)
    assert [found["constraints"][0]["name"] for found in (masked, locked)] == [None, "weight"]


def test_a_programs_own_bounds_replace_the_tables(amortize, suffix):
    program = {"objective": [1, 2, 3], "class_key": "bag"}
    corpus = write(f"c{suffix}", [program, program | {"upper": [2, 3]}])
    table = write(f"t{suffix}", [{"class_key": "bag", **BAG}])
    (tight,) = explained(amortize, corpus, "--constraints", table)
    assert [(row["lower"], row["upper"]) for row in tight["constraints"]] == [(0, 2), (1, 3)]


def test_structures_and_what_write_corpus_wrote(amortize):
    rows = LinearConstraint([[0, 0, 1, 0, 0, 0]], ub=1)
    arguments = {"lower": [0, 1], "required": [4], "constraint_names": ["must"]}
    write_corpus("c.parquet", np.zeros((2, 6)), [Tree(), rows], **arguments)
    assert amortize("explain", "c.parquet").stdout.splitlines() == [
        "c.parquet, row 1",
        "Infeasible: these 2 cannot all hold under the structure's rules. "
        "Without any one of them, the rest can.",
        "  constraint 0 (must): [word 0 has word 1 as head] = 1",
        "  required variable 4: [word 1 has word 0 as head] = 1",
    ]


def test_an_imported_model_keeps_the_names_of_rows_and_bounds(amortize):
    text = (
        "Minimize\n a\nSubject To\n a + b >= 0\n few[1]: 0 <= a + b <= 1\nBounds\n a = 1\n b >= 1\n"
    )
    Path("m.lp").write_text(text + "Binary\n a b\nEnd\n")
    amortize("import", "model", "m.lp", "-o", "c.parquet")
    (found,) = explained(amortize, "c.parquet")
    names = [row["name"] for row in found["constraints"]]
    assert names == ["few[1]", "lower bound of a", "lower bound of b"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"constraint_names": ["one"], "required": [1, 2]}, "1 names for 2 rows"),
        ({"required": [3]}, "from 0 to 2"),
        ({"objective": [1, None, 3]}, "NaN or null"),
        ({"upper": [1]}, "1 bounds for the 2 rows"),
    ],
)
def test_a_bad_row_stops_it_or_is_skipped(amortize, suffix, change, message):
    row = {"objective": [1, 2, 3], **BAG}
    path = write(f"c{suffix}", [row | change, row | {"required": [1, 2]}])
    output = amortize("explain", path, status=1).output
    assert message in output and str(path) in output
    result = amortize("explain", path, "--on-error", "skip")
    assert "Skipped 1 invalid" in result.stderr and "Infeasible" in result.stdout


def test_a_piped_program_is_explained(amortize):
    program = {"objective": [1, 2], "a_dense": [[1, 1]], "upper": [1], "required": [0, 1]}
    shown = amortize("explain", "-", stdin=json.dumps(program)).stdout
    assert shown.startswith("standard input, line 1") and "these 3 cannot all hold" in shown
