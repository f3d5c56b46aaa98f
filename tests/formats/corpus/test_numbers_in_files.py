"""Files whose last digits, magnitudes or outsized scores invite a wrong answer."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from ortools.linear_solver.python import model_builder

from amortize_cli.base.settings import SCHEME_NAMES
from tests.corpora import report, solutions, write

# Ten of the coefficients and the 11 make 10^16 + 1, which float64 would round to 10^16.
LARGE = {"objective": [1] * 11, "a_dense": [[999_999_999_999_999] * 10 + [11]]}


def values(amortize, corpus, *options):
    amortize("run", corpus, "--out", "out", *options)
    return solutions()["value"]


@pytest.mark.parametrize(
    ("row", "optimum"),
    [
        ("0.333333333333 a + 0.333333333333 b + 0.333333333333 c >= 1", 19),
        ("0.666666666667 a + 0.666666666667 b + 0.666666666667 c <= 2", 19),
        ("0.1 a + 0.7 b = 0.7999999999999999", 19),
        ("0.333333333333333 a + 0.333333333333333 b + 0.333333333333333 c <= 0.999", 16),
    ],
)
def test_a_model_file_means_the_numbers_that_were_printed(amortize, row, optimum):
    rows = f"Subject To\n r: {row}\n s: d + e <= 1\n"
    Path("m.lp").write_text(
        f"Maximize\n o: 5 a + 4 b + 3 c + 7 d + 2 e\n{rows}Binary\n a b c d e\nEnd\n"
    )
    amortize("import", "model", "m.lp", "-o", "c.parquet")
    assert values(amortize, "c.parquet") == [optimum]


@pytest.mark.parametrize("kind", ["lp", "mps"])
def test_fractions_survive_the_six_digits_of_or_tools(amortize, kind):
    model = model_builder.Model()
    x = [model.new_bool_var(f"x{at}") for at in range(6)]
    model.add(sum(each / 3 for each in x[:3]) >= 1)
    model.add(sum(each * 2 / 7 for each in x[3:]) == 4 / 7)
    model.maximize(sum(x))
    Path(f"m.{kind}").write_text(getattr(model, f"export_to_{kind}_string")())
    amortize("import", "model", f"m.{kind}", "-o", "c.parquet")
    assert values(amortize, "c.parquet") == [5]


def test_rows_of_many_magnitudes_are_not_rounded(amortize):
    shares, total = [0.223203524213, 0.629867870136, 0.131997512479], [0.985068906828]
    rows = [
        {"objective": [1, 1, 1, 1], "a_dense": [[*shares, 1e7]], "lower": total, "upper": total},
        {"objective": [1, -5], "a_dense": [[1e-7, -1e12]], "upper": [0]},
        {"objective": [0, 1, 1], "a_dense": [[1e15, 1e-4, 1e-4]], "upper": [1e-4]},
    ]
    assert values(amortize, write("c.jsonl", rows)) == [3, 0, 1]


def test_json_bounds_above_2_to_the_53_are_exact_beside_other_numbers(amortize):
    rows = [
        {**LARGE, "lower": [10**16 + 1], "upper": [10**16 + 1]},
        {**LARGE, "lower": [None], "upper": [10**16]},
        {**LARGE, "lower": [10**16 + 2], "upper": [10**40]},
        {"objective": [1, 1], "a_dense": [[0.25, 0.5], [1, 1]], "upper": [0.5, 2**63 - 1]},
        {"objective": [1], "a_dense": [], "upper": []},
    ]
    assert values(amortize, write("c.jsonl", rows)) == [11, 10, None, 1, 1]


@pytest.mark.parametrize("kind", [pa.int64(), pa.uint64(), pa.decimal128(38, 2)])
def test_parquet_bounds_above_2_to_the_53_are_exact(amortize, kind):
    number = Decimal if pa.types.is_decimal(kind) else int
    upper = pa.array([[number(10**16 + 1)], [number(10**16)], [None]], pa.list_(kind))
    pq.write_table(pa.Table.from_pylist([LARGE] * 3).append_column("upper", upper), "c.parquet")
    assert values(amortize, "c.parquet") == [11, 10, 11]


@pytest.mark.parametrize("name", ["c.jsonl", "c.parquet"])
def test_integer_scores_that_float64_would_merge_are_refused(amortize, name):
    scores = [[-(2**63) + 1, 2, 1], [10**17, 10**17 + 1, 0]]
    write(name, [{"objective": s, "a_dense": [[1, 1, 1]], "upper": [1]} for s in scores])
    assert "too close for float64" in amortize("run", name, status=1).stderr
    assert values(amortize, name, "--on-error", "skip") == [2, None]


def test_a_penalty_just_short_of_a_mask_blurs_nothing(amortize):
    row = {
        "objective": [-999_999_999.0, 0.3, 0.39, 0.1, 0.44, 0.66, 0.49, 0.82, 0.05, 0.45],
        "a_dense": [
            [52, 85, 46, 76, 33, 48, 99, 48, 31, 67],
            [78, 75, 67, 30, 95, 73, 85, 19, 21, 99],
            [16, 53, 98, 32, 39, 54, 51, 54, 33, 35],
        ],
        "upper": [292, 321, 232],
    }
    assert values(amortize, write("c.jsonl", [row])) == pytest.approx([2.47])


@pytest.mark.parametrize("sign", [1, -1])
def test_bonuses_that_cancel_leave_the_value_of_the_other_scores(amortize, sign):
    def all_of(scores, offset):
        scores, size = [sign * score for score in scores], len(scores)
        row = {"objective": scores, "a_dense": [[1] * size], "lower": [size]}
        return row | {"offset": sign * offset, "sense": "max" if sign > 0 else "min"}

    nested = [1e95, 1e75, 1e55, 1e36, 1e17]
    rows = [all_of([1e18, 0.123], -1e18), all_of([*nested, 1.5, *(-x for x in nested)], 0)]
    assert values(amortize, write("c.jsonl", rows)) == [sign * 0.123, sign * 1.5]


def test_the_lowest_float_does_not_let_in_a_forbidden_variable(amortize):
    objectives = [[1.0, 1.0], [1.0, 0.0], [-1e9, 0.0], [-np.inf, np.finfo(float).min]]
    rows = [{"objective": c, "a_dense": [[1, 1]], "lower": [1], "upper": [1]} for c in objectives]
    values(amortize, write("c.jsonl", rows), "--scheme", "thm3", "--eps", 0.3)
    assert solutions()["active"][-1] == [1]


@pytest.mark.parametrize("scheme", SCHEME_NAMES)
def test_an_equality_that_overflows_cp_sats_presolve_is_solved(amortize, scheme):
    row = {"a_dense": [[9997, 10000, 9995, 9996, 9996]], "lower": [29992], "upper": [29992]}
    corpus = write("c.jsonl", [{"objective": [1] * 5, **row}] * 20)
    assert values(amortize, corpus, "--scheme", scheme) == [3] * 20
    assert report()["clock_speedup"] is not None


def test_a_failure_in_the_baseline_sample_costs_only_the_estimate(amortize, monkeypatch, caplog):
    monkeypatch.setattr("amortize_cli.methods.solver.cpsat.STATUSES", {})
    corpus = write("c.jsonl", [{"objective": [2, 1], "a_dense": [[1, 1]], "upper": [1]}] * 20)
    assert values(amortize, corpus) == [2] * 20
    assert report()["clock_speedup"] is None and "no clock speedup" in caplog.text
