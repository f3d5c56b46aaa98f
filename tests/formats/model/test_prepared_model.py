import gzip
import pickle
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer, InputError, write_corpus
from tests.corpora import solutions

LP = """Minimize
 cost: 3 b + 2 a + 4 c + 10
Subject To
 cover: a + b + c >= 2
 a + b <= 2
Binary
 a b c
End
"""
COLUMNS = {"id": ["p", "q"], "c": [1, 9], "A": [5.5, 1], "note": ["x", "y"], "b": [2, 3]}


@pytest.fixture
def model(tmp_path):
    (tmp_path / "m.lp.gz").write_bytes(gzip.compress(LP.encode()))
    return Amortizer().prepare(tmp_path / "m.lp.gz")


def test_a_model_brings_its_names_sense_and_constant(model):
    assert (model.names, model.constraint_names) == (("b", "a", "c"), ("cover", None))
    assert (model.objective.tolist(), model.sense, model.offset) == ([3, 2, 4], "min", 10)
    for given in (model, pickle.loads(pickle.dumps(model)), [model], Amortizer().prepare([model])):
        answer = Amortizer().solve(model.objective, given)
        _, active, value, bound, _, _ = answer
        assert (active.tolist(), value, bound, answer.active_names) == ([0, 1], 15, 15, ["b", "a"])
    assert pickle.loads(pickle.dumps(answer)).active_names == ["b", "a"]
    assert Amortizer().solve(model.objective, model, "max").value == 19
    assert Amortizer().solve([np.inf] * 3, model).active_names is None
    assert Amortizer().solve([1], LinearConstraint([1])).active_names is None


def test_further_rows_keep_the_model(model):
    without_a = LinearConstraint([0, 1, 0], ub=0)
    for given in ([without_a, model], Amortizer().prepare([without_a, model])):
        assert Amortizer().solve({"a": 1, "b": 2, "c": 3}, given).value == 15
        found = Amortizer().explain(
            given,
            upper={
                "cover": 1,
            },
            required=["a"],
        )
        assert (found.constraints, found.constraint_names) == ([1], ["cover"])
        assert Amortizer().explain(given, required=["a"]).variable_names == ["a"]
    each = Amortizer().solve_many(pd.DataFrame(COLUMNS), [[model], [model, without_a]])
    assert (each.values.tolist(), each.active_names) == ([13, 22], [["b", "c"]] * 2)


def test_an_unproven_bound_includes_the_constant(model):
    amortizer = Amortizer("most-frequent", support=1)
    amortizer.solve_many([[1, 1, 5]] * 3, model)
    answer = amortizer.solve([5, 1, 1], model)
    assert (answer.status, answer.value) == ("feasible", 16) and 9.9 < answer.bound <= 12


@pytest.mark.parametrize(
    "frame",
    [
        COLUMNS,
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes().set_index("id"),
        pl.DataFrame(COLUMNS),
        pa.table(COLUMNS | {"A": [Decimal("5.5"), Decimal(1)]}),
        pa.record_batch(COLUMNS),
    ],
    ids=lambda frame: type(frame).__module__,
)
def test_frames_are_matched_by_name_as_the_import_does(amortize, model, frame):
    answers = Amortizer().solve_many(frame, model)
    assert (answers.values.tolist(), answers.active_names) == ([13, 14], [["b", "c"], ["b", "a"]])
    write_corpus("own.parquet", frame, model)
    pq.write_table(pa.table(COLUMNS), "table.parquet")
    amortize("import", "model", "m.lp.gz", "--objectives", "table.parquet", "-o", "import.parquet")
    assert pq.read_table("own.parquet").to_pydict() == pq.read_table("import.parquet").to_pydict()
    amortize("run", "own.parquet", "--out", "out")
    assert solutions()["value"] == [13, 14]


def test_one_objective_by_name_and_a_matrix_by_order(model):
    for objective in (
        {"c": 1, "a": 5, "b": 2},
        pd.DataFrame(COLUMNS).iloc[0],
        pd.Series([2, 5, 1]),
    ):
        assert Amortizer().solve(objective, model).active_names == ["b", "c"]
    for matrix in ([[2, 5, 1]], pd.DataFrame([[2, 5, 1]])):
        assert Amortizer().solve_many(matrix, model).x.tolist() == [[1, 0, 1]]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        ({"a": [1], "b": [1]}, "no column for variable c: add one"),
        ({"a": [1], "b": [1], "c": [1], "cc": [1]}, r"'cc' is not a variable .*is it c\?"),
        (pd.DataFrame([[1] * 4], columns=list("abca")), "a has two columns"),
        ({"a": [1], "b": ["1"], "c": [1]}, "b does not hold numbers"),
        ({"a": [1], "b": [1, 2], "c": [1]}, "different lengths"),
        (pl.DataFrame({"a": [1, None], "b": [1, 1], "c": [1, 1]}), "row 1: .* a is NaN or null"),
        (pd.DataFrame({"a": [1, None], "b": 1, "c": 1}).convert_dtypes(), "row 1: .* a is NaN"),
        ({"a": [1], "b": [1], "c": [1], "sense": ["max"]}, "pass sense="),
    ],
)
def test_bad_frames_are_named(model, frame, message):
    with pytest.raises(InputError, match=message) as caught:
        Amortizer().solve_many(frame, model)
    assert "--" not in str(caught.value)


def test_a_missing_file_and_two_models_are_refused(model, tmp_path):
    with pytest.raises(InputError, match=r"none\.mps: No such file"):
        Amortizer().prepare(str(tmp_path / "none.mps"))
    with pytest.raises(InputError, match="2 models"):
        Amortizer().solve([1, 2, 3], [model, model])


def test_pandas_is_not_imported(model):
    script = (
        "import sys, polars; from amortize_cli import Amortizer; a = Amortizer(); "
        f"m = a.prepare({str(Path(model.file.path))!r}); "
        "a.solve_many(polars.DataFrame({'a': [1], 'b': [2], 'c': [3.0]}), m); "
        "sys.exit('pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_pyepo_takes_the_sense_and_leaves_out_the_constant(tmp_path):
    pytest.importorskip("pyepo")
    from amortize_cli.training import pyepo_model

    (tmp_path / "m.lp").write_text(LP.replace("Minimize", "Maximize"))
    own = pickle.loads(pickle.dumps(pyepo_model(Amortizer().prepare(tmp_path / "m.lp"))))
    own.setObj([1, 2, 3])
    assert own.solve()[1] == 6
