from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint

from amortize_cli import InputError, write_corpus
from amortize_cli.formats.given.bounds import read_bounds
from amortize_cli.formats.given.required import read_required
from amortize_cli.problem.from_scipy import stated_of

MASK = np.array([[0, 1, 0, 1], [0, 0, 0, 0], [1, 0, 0, 0]], bool)
EACH, NAMES = [[1, 3], [], [0]], ("a", "b", "c", "d")
ONE_ROW = stated_of(LinearConstraint([[1, 2]], ub=2))
TWO_ROWS = replace(stated_of(LinearConstraint(np.eye(2), ub=[5, 6])), row_names=["x", "y"])


def lists(required, sizes=(4, 4, 4), **options):
    found = read_required(required, np.array(sizes), **options)
    assert found is None or found.values.dtype == np.int64
    return found and [found.row(at).tolist() for at in range(len(sizes))]


@pytest.mark.parametrize(
    "required",
    [
        MASK,
        MASK.tolist(),
        MASK.reshape(3, 2, 2),
        sparse.csr_array(MASK),
        [MASK[0], None, MASK[2]],
        EACH,
        [{3, 1}, None, range(1)],
        [np.flatnonzero(row) for row in MASK],
        pd.Series(EACH, index=["p", "q", "r"]),
        [["b", 3], [], ["A"]],
        pd.DataFrame(MASK, columns=NAMES)[["d", "a", "b"]],
        pl.DataFrame(dict(zip(NAMES[::-1], MASK.T[::-1], strict=True))),
    ],
)
def test_locks_for_each_program(required):
    assert lists(required, names=[NAMES] * 3, shape=(2, 2)) == EACH


@pytest.mark.parametrize(
    "required",
    [[1, 3], np.uint8([1, 3]), {1, 3}, MASK[0], list(MASK[0]), ["b", "d"], {"d": True, "b": True}],
)
def test_locks_for_all_programs(required):
    assert lists(required, names=[NAMES] * 3) == [[1, 3]] * 3


def test_no_locks_single_ones_and_programs_of_different_sizes():
    assert [lists(none) for none in (None, [], [[], None, []], np.zeros((3, 4), bool))] == [
        None
    ] * 4
    assert lists(2) == lists("c", names=[NAMES] * 3) == [[2]] * 3
    assert lists(np.array([[3], [0], [1]])) == [[3], [0], [1]]
    assert lists([[False, True], [True, False, True]], (2, 3)) == [[1], [0, 2]]
    assert lists([0, 1], (2,)) == [[0, 1]]


@pytest.mark.parametrize(
    ("required", "message"),
    [
        (MASK.astype(int), "astype"),
        (MASK.astype(int).tolist(), "0 or 1 for each variable"),
        ([0, 1, 0, 1], "0 or 1 for each variable"),
        (MASK.astype(float), "holds a float"),
        ([True, 3], "holds a bool"),
        ([3, [1], [2]], "holds a list"),
        (MASK[:, :3], "3 Booleans for 4"),
        (MASK[:2], "each of the 3 objectives"),
        (EACH[:2], "2 lists for 3"),
        ([[1], [2, 0, 0], []], "program 1: holds 0 twice"),
        ([[], [], [-1]], "program 2: holds -1"),
        ([2**70], "variable numbers"),
        (["a"], "no names"),
        ({1: 0}, "mapping"),
    ],
)
def test_locks_in_doubt_are_refused(required, message):
    with pytest.raises(InputError, match=message):
        lists(required)


@pytest.mark.parametrize(
    ("bounds", "stated", "expected"),
    [
        (7, TWO_ROWS, [[7, 7]] * 2),
        ([1, None], TWO_ROWS, [[1, np.inf]] * 2),
        ([[1, 2], [3, 4]], TWO_ROWS, [[1, 2], [3, 4]]),
        ([1, 2], ONE_ROW, [[1], [2]]),
        (pd.Series([1, 2], index=["p", "q"]), ONE_ROW, [[1], [2]]),
        ({"y": [1, 2]}, TWO_ROWS, [[5, 1], [5, 2]]),
        (pd.Series({"y": 1, "x": 2}), TWO_ROWS, [[2, 1]] * 2),
        (pd.DataFrame({"y": [1, 2], "x": [3, 4]}), TWO_ROWS, [[3, 1], [4, 2]]),
        ([[1], [2, 3]], [ONE_ROW, TWO_ROWS], [[1, np.inf], [2, 3]]),
    ],
)
def test_bounds(bounds, stated, expected):
    assert read_bounds("upper", bounds, stated, 2).tolist() == expected


@pytest.mark.parametrize(
    ("bounds", "stated", "message"),
    [
        ([1, 2, 3], TWO_ROWS, "vector of 2"),
        ([[1, 2], [np.nan, 4]], TWO_ROWS, "program 1: is nan for row 0"),
        ([-np.inf], ONE_ROW, "inf for no bound"),
        ([2**53 + 1], ONE_ROW, "would round"),
        (["1"], ONE_ROW, "real numbers"),
        ({"z": 1}, TWO_ROWS, "not a constraint"),
        ({"x": 1, "X": 2}, TWO_ROWS, "twice"),
        ({"x": [1, 2, 3]}, TWO_ROWS, "one for each of 2"),
        ({"x": 1}, ONE_ROW, "no names"),
        ([1, 2], [ONE_ROW, TWO_ROWS], "program 0"),
        ([1], None, "no rows"),
    ],
)
def test_bad_bounds_are_named(bounds, stated, message):
    with pytest.raises(InputError, match=message):
        read_bounds("upper", bounds, stated, 2)


def test_write_corpus_fills_their_columns(tmp_path):
    path, rows = tmp_path / "c.parquet", LinearConstraint([[3, 4, 5, 6]], 1, 9)
    given = {"required": [["d", "b"], [], [0]], "upper": [7, 8, 9], "names": NAMES}
    write_corpus(path, np.ones((3, 4)), rows, **given, constraint_names=["weight"])
    table = pq.read_table(path).to_pydict()
    assert table["required"] == [[3, 1], [], [0]] and table["upper"] == [[7], [8], [9]]
    assert (table["lower"], table["constraint_names"]) == ([[1]] * 3, [["weight"]] * 3)
    with pytest.raises(InputError, match="1 rows of constraints, 2 constraint_names"):
        write_corpus(path, np.ones((3, 4)), rows, constraint_names=["a", "b"], force=True)
