"""A column that is not read once went unmentioned, so that another program was solved."""

import json
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amortize_cli.base.errors import InputError
from amortize_cli.formats.corpus import jsonl
from amortize_cli.formats.corpus.files import open_corpus
from tests.corpora import solutions, write

MATRIX = {"a_dense": [[3, 4, 5]], "upper": [8]}
ROW = {"objective": [4, 5, 7], **MATRIX}
FORMATS = pytest.mark.parametrize("name", ["c.parquet", "c.jsonl"])
SUSPECTS = """
    uper uppper upepr lowr lowers pper sence snese ofset offsets objectives nams glod unscore
    classKey class-key A.indptr aIndices a_dens gold_mised upper_1 upper.1 upper_x Upper UPPER
    c A b lb ub b_l b_u A_eq b_eq A_ub b_ub bounds integrality constraints Aeq beq Aineq intcon f
    G h rhs lhs RHS row_lower col_upper upper_bound lowerBounds lowBound upBound cat vtype indptr
    direction maximize Minimise is_max model_sense objSense senses constant obj_offset Q binary
    A_ge require locked fixed required_vars structures
"""
NOTES = """
    sentence doc text epoch label split fold tense name power score value bound status source note
    weight index idx uid _id __index_level_0__ constraint_name objective_value sentence_id tokens
    domain category data date model seed timestamp lowercase n_gold paper model_dir age
"""


@FORMATS
@pytest.mark.parametrize("column", SUSPECTS.split())
def test_part_of_a_program_is_refused_unless_it_is_kept(tmp_path, name, column):
    path = write(tmp_path / name, [ROW, ROW, ROW | {column: [1]}])
    place = re.escape(name) + ", line 3" * name.endswith("jsonl")
    with pytest.raises(InputError, match=f"{place}, column '{re.escape(column)}'"):
        open_corpus([path])
    assert open_corpus([path], None, [column]).rows == 3


@FORMATS
def test_a_kept_column_is_copied_and_not_read(amortize, caplog, name):
    write(name, [ROW | {"ub": [3], "Upper": [4]}])
    amortize("run", name, "--keep=ub", "--keep=Upper", "--out=out")
    assert [solutions()[column] for column in ("value", "ub", "Upper")] == [[11], [[3]], [[4]]]
    assert not caplog.text
    assert "'Upper'" in amortize("run", name, "--keep=ub", "--keep=upper", status=1).stderr


@FORMATS
@pytest.mark.parametrize("command", ["run", "inspect", "compare", "cache warm"])
def test_every_command_refuses_even_when_it_skips_bad_rows(amortize, name, command):
    write(name, [ROW, ROW | {"A_eq": [[1, 1, 1]], "b_eq": [1]}])
    result = amortize(*command.split(), name, "--on-error=skip", status=1)
    message = result.stderr.splitlines()[-1]
    assert "'A_eq'" in message and "'b_eq'" in message
    for flag in re.findall(r"--[a-z-]+", message):
        assert flag in amortize(*command.split(), "--help").stdout
    assert [path.name for path in Path().iterdir()] == [name]


def test_the_remedy_is_quoted_for_a_shell(tmp_path):
    path = write(tmp_path / "c.jsonl", [ROW | {"upper bound": [3]}])
    with pytest.raises(InputError, match="--keep 'upper bound'"):
        open_corpus([path])


@FORMATS
def test_a_table_of_constraints_is_checked_too(amortize, caplog, name):
    write("o.jsonl", [{"class_key": 1, "objective": [4, 5, 7]}])
    write(name, [{"class_key": 1, "direction": "min"} | MATRIX])
    message = amortize("run", "o.jsonl", "--constraints", name, status=1).stderr
    assert name in message and "'direction'" in message and "--keep" not in message
    write(name, [{"class_key": 1, "names": ["x", "y", "z"]} | MATRIX])
    amortize("run", "o.jsonl", "--constraints", name)
    assert caplog.messages == [f"ignoring the column 'names' of {name}"]


@pytest.mark.parametrize("command", ["run", "inspect", "compare --scheme=auto", "cache warm"])
def test_every_command_offers_to_keep_a_note(amortize, command):
    write("c.jsonl", [{"objective": [4, 5, 7], "direction": "north"} | MATRIX])
    assert "--keep direction" in amortize(*command.split(), "c.jsonl", status=1).stderr
    assert "ignoring" not in amortize(*command.split(), "c.jsonl", "--keep=direction").stderr


def test_a_column_that_is_there_twice(amortize):
    twice = json.dumps(ROW | {"note": list(range(99))})[:-1] + ', "upper": [3]}'
    Path("c.jsonl").write_text(f"{json.dumps(ROW)}\n{twice}")
    table = pa.Table.from_pylist([ROW])
    pq.write_table(table.append_column("upper", table["upper"]), "c.parquet")
    for name, place in (("c.jsonl", "c.jsonl, line 2"), ("c.parquet", "c.parquet")):
        message = amortize("run", name, "--on-error=skip", status=1).stderr
        assert f"{place}, column 'upper'" in message


def test_keys_inside_a_note_are_no_columns(amortize, caplog):
    write("c.jsonl", [ROW | {"meta": {"ub": [3]}, "text": '", "lb": [1, 2, 3, 4, 5, 6, 7, 8]'}])
    amortize("run", "c.jsonl")
    assert caplog.messages == ["ignoring the columns 'meta', 'text' of c.jsonl"]


@pytest.mark.parametrize(
    "command",
    [
        "run --jobs=2 --scheme=baseline",
        "inspect",
        "cache warm",
        "compare --scheme=auto --repeats=2",
    ],
)
def test_every_note_is_named_once(amortize, spawn, command):
    *early, late = NOTES.split()
    row = ROW | dict.fromkeys(early, "x")
    write("a.parquet", [row] * 2), write("b.jsonl", [row, ROW, ROW | {late: 1}, row])
    process = spawn(*command.split(), "a.parquet", "b.jsonl")
    _, errors = process.communicate()
    assert process.returncode == 0, errors
    assert {errors.count(repr(note)) for note in NOTES.split()} == {1}


def test_a_key_on_a_late_line_is_refused_before_any_work(amortize, monkeypatch):
    monkeypatch.setattr(jsonl, "BATCH_ROWS", 2)
    write("c.jsonl", [*[ROW] * 9, ROW | {"maximize": False}])
    assert "line 10, column 'maximize'" in amortize("run", "c.jsonl", status=1).stderr
    assert not Path("runs").exists()
