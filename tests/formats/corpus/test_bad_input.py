"""Bad input gets one clear line and exit status 1, and leaves nothing behind."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from amortize_cli.cli import main
from amortize_cli.formats import json_lines
from amortize_cli.formats.corpus import decode
from tests.corpora import pick_one, report, solutions, write

NAN, INF = float("nan"), float("inf")
NO_SPARSE = dict.fromkeys(("a_indptr", "a_indices", "a_data"))
BAD_ROWS = [
    ("objective", {"objective": [1, NAN, 2]}),
    ("objective", {"objective": [1, None, 2]}),
    ("objective", {"objective": [1, INF, 2]}),
    ("objective", {"objective": [1, -INF, 2], "sense": "min"}),
    ("objective", {"objective": [1, 1e200, 2]}),
    ("objective", {"objective": None}),
    ("a_indices", {"a_indices": [0, 1, 3]}),
    ("a_indices", {"a_indices": [0, -1, 2]}),
    ("a_indices", {"a_indices": [0, None, 2]}),
    ("a_indices", {"a_indices": [0, 1.5, 2]}),
    ("a_indptr", {"a_indptr": [1, 3]}),
    ("a_indptr", {"a_indptr": [0, 2]}),
    ("a_indptr", {"a_indptr": [0, 9, 3], "lower": [1, 1], "upper": [1, 1]}),
    ("a_indptr", NO_SPARSE),
    ("a_data", {"a_data": [1, 1]}),
    ("a_data", {"a_data": [1, NAN, 1]}),
    ("a_data", {"a_data": [1, 1e16, 1]}),
    ("a_dense", {"a_dense": [[1, 1, 1]]}),
    ("a_dense", {"a_dense": [[1, 1]], **NO_SPARSE}),
    ("lower", {"lower": [1, 1]}),
    ("lower", {"lower": [NAN]}),
    ("upper", {"lower": None, "upper": None}),
    ("sense", {"sense": "biggest"}),
    ("offset", {"offset": NAN}),
    ("names", {"names": ["a"]}),
    ("gold", {"gold": [3]}),
    ("unscored", {"gold": [0], "unscored": [-1]}),
    ("gold_missed", {"gold": [0], "gold_missed": -1}),
]


def refusal(amortize, *arguments):
    lines = amortize("run", *arguments, "--out", "out", status=1).stderr.splitlines()
    assert len(lines) == 1 and not Path("out").exists()
    return lines[0]


@pytest.mark.parametrize("name", ["c.parquet", "c.jsonl"])
@pytest.mark.parametrize(("column", "change"), BAD_ROWS)
def test_a_bad_row_is_named_or_skipped(amortize, name, column, change):
    rows = pick_one()
    rows[1] |= change
    message = refusal(amortize, write(name, rows))
    assert name in message and "'r1'" in message and f"column '{column}'" in message
    amortize("run", name, "--on-error", "skip", "--scheme", "baseline", "--out", "out")
    assert solutions()["active"] == [[0], None, [2]]
    assert solutions()["status"][1] == "invalid"
    assert (report()["statuses"], report()["speedup"]) == ({"optimal": 2, "invalid": 1}, 1)


@pytest.mark.parametrize(
    "line", ['{"objective": [1, 2', "[1, 2]", '{"objective": "1 2"}', "[" * 99999]
)
def test_a_bad_line_is_named_or_skipped(amortize, line):
    Path("c.jsonl").write_text(json.dumps(pick_one()[0]) + "\n\n" + line)
    assert "c.jsonl, line 3" in refusal(amortize, "c.jsonl")
    amortize("run", "c.jsonl", "--on-error", "skip", "--out", "out")
    assert solutions()["status"] == ["optimal", "invalid"]


def test_bad_files(amortize):
    whole = write("whole.parquet", pick_one()).read_bytes()
    Path("folder").mkdir()
    contents = {
        "empty.parquet": b"",
        "cut.parquet": whole[:-20],
        "text.parquet": b"a,b\n1,2",
        "blank.jsonl": b"\n",
    }
    for name, content in contents.items():
        Path(name).write_bytes(content)
    for name in (*contents, "folder", "absent.parquet"):
        assert name in refusal(amortize, name)
    assert "'objective' is missing" in refusal(amortize, write("a.parquet", [{"scores": [1.0]}]))
    assert "constraint columns" in refusal(amortize, write("b.parquet", [{"objective": [1.0]}]))
    assert "'objective'" in refusal(amortize, write("c.parquet", pick_one(objective="1 2 3")))
    assert "'note' is missing" in refusal(amortize, "whole.parquet", "--keep", "note")
    assert "'class_key'" in refusal(amortize, "whole.parquet", "--classes", "key")


def test_foreign_parquet_files_lack_the_objective(amortize, shared):
    for path in sorted((shared / "data/parquet-lists").glob("*.parquet")):
        assert "column 'objective' is missing" in refusal(amortize, path)


def test_limits(amortize, monkeypatch):
    monkeypatch.setattr(decode, "MAX_VARIABLES", 2)
    assert "the limit is 2" in refusal(amortize, write("c.jsonl", pick_one()))
    monkeypatch.setattr(json_lines, "MAX_LINE_BYTES", 20)
    assert "line 1: longer than the limit" in refusal(amortize, "c.jsonl")


def answers_or_refuses(path):
    for on_error in ("stop", "skip"):
        arguments = ["run", str(path), "--no-cache", "--out=out", "--force", "--on-error", on_error]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0 or (result.exit_code, len(result.stderr.splitlines())) == (
            1,
            1,
        )


FUZZ = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
ATOMS = (
    st.none()
    | st.booleans()
    | st.integers(-2, 4)
    | st.integers()
    | st.floats()
    | st.text(max_size=3)
)
VALUES = st.recursive(ATOMS, lambda inner: st.lists(inner, max_size=4), max_leaves=6)


@FUZZ
@given(
    st.dictionaries(st.sampled_from([*decode.COLUMNS, "class_key"]), VALUES, min_size=1, max_size=2)
)
def test_fuzzed_values(amortize, change):
    rows = pick_one(2, gold=[0])
    answers_or_refuses(write("c.jsonl", [rows[0], rows[1] | change]))


@pytest.mark.parametrize("name", ["c.parquet", "c.jsonl"])
def test_fuzzed_bytes(amortize, name):
    rows = pick_one(5, gold=[0], names=["a", "b", "c"], sense="max")
    whole, rng = write(name, rows).read_bytes(), np.random.default_rng(0)
    for _ in range(150):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[rng.integers(len(whole), size=2)] = rng.integers(256, size=2)
        Path(name).write_bytes(damaged)
        answers_or_refuses(name)
