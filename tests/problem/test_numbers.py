"""A row means what its author meant, however its numbers were computed, stored or printed."""

import itertools
import os
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer, InputError
from amortize_cli.problem.numbers.wide_rows import MAX_ROW_MAGNITUDE, IntegerRow, fitted
from amortize_cli.proof.feasibility import holds

INF = np.inf
SEEDS = range(5 * int(os.environ.get("AMORTIZE_TEST_SEEDS", 40)))


def printed(form):
    return np.vectorize(lambda number: float(form % number), otypes=[float])


# Each takes a float64 array. SciPy widens a dense float32 matrix, and every bound.
FORMS = {
    "float64": np.asarray,
    "float32": np.float32,
    "12 digits": printed("%.12g"),
    "15 digits": printed("%.15g"),
    "float32 at 12 digits": lambda numbers: printed("%.12g")(np.float32(numbers)),
}


def constraint(matrix, lower, upper, form=np.asarray, is_sparse=False):
    matrix, lower, upper = (form(np.array(part, float)) for part in (matrix, lower, upper))
    return LinearConstraint(sparse.csr_array(matrix) if is_sparse else matrix, lower, upper)


def assignments(n):
    return itertools.product((0, 1), repeat=n)


def accepted(constraints):
    prepared = Amortizer().prepare(constraints)
    return [y for y in assignments(prepared.variables) if holds(prepared, np.array(y, np.uint8))]


def meant(matrix, lower, upper):
    return [
        y
        for y in assignments(len(matrix[0]))
        if all(
            low <= sum(itertools.compress(row, y)) <= high
            for row, low, high in zip(matrix, lower, upper, strict=True)
        )
    ]


def tight_bounds(rng, row):
    """Bounds that some assignment meets exactly, where a wrong last digit shows."""
    tie = sum(itertools.compress(row, rng.integers(0, 2, len(row))))
    return [(-INF, tie), (tie, INF), (tie, tie)][rng.choice(3, p=[0.4, 0.4, 0.2])]


def fraction_program(rng, denominators):
    n = int(rng.integers(2, 8))
    matrix = []
    for _ in range(rng.integers(1, 4)):
        bottoms = rng.choice(rng.choice(denominators, rng.integers(1, 4)), n).tolist()
        tops = rng.integers(rng.choice([0, -9]), 10, n).tolist()
        matrix.append(list(map(Fraction, tops, bottoms)))
    return matrix, *zip(*(tight_bounds(rng, row) for row in matrix), strict=True)


@pytest.mark.parametrize("form", FORMS)
def test_programs_of_small_fractions_have_the_optimum_of_the_fractions(form):
    amortizer = Amortizer()
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        program = fraction_program(rng, range(1, 14))
        given, feasible = constraint(*program, FORMS[form], seed % 2), meant(*program)
        assert accepted(given) == feasible, seed
        objective = rng.integers(-5, 20, given.A.shape[1])
        optimum = max((objective @ y for y in feasible), default=None)
        assert amortizer.solve(objective, given).value == optimum, seed


@pytest.mark.parametrize("form", ["%g", "%f", "%.10g"])
def test_small_fractions_are_recognised_in_fewer_digits(form):
    """OR-Tools writes six."""
    for seed in SEEDS:
        program = fraction_program(np.random.default_rng(seed), [2, 3, 6, 7, 9])
        assert accepted(constraint(*program, printed(form))) == meant(*program), seed


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("largest", [30, 1000, 30_000])
def test_a_knapsack_divided_by_its_capacity_is_the_same_knapsack(form, largest):
    for seed in SEEDS[::4]:
        rng = np.random.default_rng(seed)
        weights = rng.integers(1, largest, (1, 8))
        capacity = weights[0, :4].sum() - seed % 2
        given = constraint(weights / capacity, [-INF], [1], FORMS[form])
        assert accepted(given) == meant(weights, [-INF], [capacity]), seed


@pytest.mark.parametrize("form", [*FORMS.values(), printed("%g")])
def test_such_a_knapsack_shares_its_class_with_the_integers(form):
    weights, amortizer = np.random.default_rng(0).integers(1, 40, (1, 30)), Amortizer()
    divided = amortizer.prepare(constraint(weights / 211, [-INF], [1], form))
    assert divided.fingerprint == amortizer.prepare(LinearConstraint(weights, ub=211)).fingerprint


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("places", [1, 2, 5, 17])
def test_sums_and_shares_hold_with_equality(dtype, places):
    for seed in SEEDS[::4]:
        rng = np.random.default_rng(seed)
        n = int(rng.choice([2, 3, 10, 200]))
        weights = np.round(rng.uniform(0.1, 10.0 ** rng.integers(0, 3), n), places).astype(dtype)
        signed = weights * rng.choice([1, -1], n).astype(dtype)
        for row, total in [
            (weights, weights.sum()),
            (weights, sum(weights.tolist())),
            (signed, signed.sum()),
            (weights / weights.sum(), 1),
        ]:
            rows, ones = Amortizer().prepare(LinearConstraint([row], total, total)), np.ones(n)
            assert holds(rows, ones.astype(np.uint8)), seed
            assert not holds(rows, np.append(ones[1:], 0).astype(np.uint8)), seed


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_probabilities_with_long_tails_are_accepted(dtype):
    for seed in SEEDS[::8]:
        shares = np.exp(np.random.default_rng(seed).normal(0, 12, 300)).astype(dtype)
        shares /= shares.sum()
        everything = Amortizer().prepare(LinearConstraint([shares], 1, 1))
        assert holds(everything, np.ones(300, np.uint8))
        assert not holds(everything, (shares != shares[shares > 1e-5].min()).view(np.uint8))
        nothing = Amortizer().prepare(LinearConstraint([shares], ub=0))
        assert not holds(nothing, (shares == shares[shares > 0].min()).view(np.uint8))


def test_duplicates_that_scipy_adds_up_mean_their_sum():
    places = [0] * 6, [0, 0, 1, 2, 2, 2]
    matrix = sparse.coo_array(([0.1, 0.2, 0.4, 0.1, 0.2, -0.3], places))
    assert accepted(LinearConstraint(matrix, 0.3, 0.3)) == [(1, 0, 0), (1, 0, 1)]
    assert accepted(LinearConstraint(matrix, ub=0)) == [(0, 0, 0), (0, 0, 1)]


@pytest.mark.parametrize(
    ("row", "lower", "upper", "expected"),
    [
        ([1, 1], -INF, 0.1 * 3 / 0.3 - 2e-16, [(0, 0), (0, 1), (1, 0)]),
        ([1, 1], 0.1 + 0.2 - 0.3, 1 - 1e-9, [(0, 0)]),
        ([1, 1], 1 + 1e-6, INF, [(1, 1)]),
        ([500, 500], 1, 1000 - 1e-9, [(0, 1), (1, 0)]),
        ([0.3333, 0.6666], 1, INF, []),
        ([0.499999, 0.5], 1, INF, []),
        ([0.99999999, 1], 2, INF, []),
        ([999_999_999_999_999, 1], 1, 999_999_999_999_998, [(0, 1)]),
        ([98_765_432_101.45, 0.01], 1, 98_765_432_101.45, [(1, 0)]),
        ([98_765_432_101.45, 0.01], 1, 98_765_432_101.44999, [(1, 0)]),
        ([1, 1], 1, 1.9999999, [(0, 1), (1, 0)]),
        ([0.9999999, 1], 2, INF, []),
        ([34.8571, 4.6], 5, 39.457, [(1, 0)]),
        ([0.0575589, 0.0910194], 0.1485783, 0.1485783, [(1, 1)]),
        ([0.6930481, 0.30695185], 1, 1, [(1, 1)]),
        ([1000.03 - 1000.05, 1000.07 - 1000.05], 0, 0, [(0, 0), (1, 1)]),
        ([54.72, 73.56], 60, 1_000_073.57 - 1_000_000.01, [(0, 1)]),
        (np.full(2, 0.1) - np.full(3, 0.1).mean(), 0, INF, [(0, 0), (0, 1), (1, 0), (1, 1)]),
        ([0, 0], 0.1 + 0.2 - 0.3, INF, [(0, 0), (0, 1), (1, 0), (1, 1)]),
        ([1e-7, -1e12], -INF, 0, [(0, 0), (0, 1), (1, 1)]),
        ([1e-7 / 3, -1e12 / 7], -INF, 0, [(0, 0), (0, 1), (1, 1)]),
        ([1e12 * 2**0.5, 1e-7 * 2**0.5], -INF, 1e-7, [(0, 0)]),
    ],
)
def test_slack_goes_only_where_digits_are_uncertain(row, lower, upper, expected):
    assert accepted(LinearConstraint([row], lower, upper)) == expected


@pytest.mark.parametrize(
    ("weight", "bound", "most"),
    [(5000, 14999.9, 2), (1234.5, 2468.99, 1), (9885.49, 29656.46, 2), (1, 0.999999, 0)],
)
def test_a_typed_float32_bound_gets_no_slack_from_a_long_row(weight, bound, most):
    given = constraint(np.full((1, 100), weight), [-INF], [bound], np.float32, is_sparse=True)
    assert Amortizer().solve(np.ones(100), given).value == most


@pytest.mark.parametrize("weight", [2.0**30, 3e10])
def test_large_float32_numbers_mean_the_same_in_a_list(weight):
    given = LinearConstraint(sparse.csr_array(np.float32([[weight] * 2])), 2 * weight, 2 * weight)
    assert accepted(given) == accepted([given]) == [(1, 1)]


@pytest.mark.parametrize("n", range(3, 13))
def test_a_cosine_of_a_right_angle_is_0(n):
    cosines = np.cos(2 * np.pi * np.arange(n) / n)
    assert Amortizer().solve(np.ones(n), LinearConstraint([cosines], 0, 0)).value == n


def test_a_mean_of_float32_ratings_meets_its_target():
    for seed in SEEDS[::4]:
        tenths = np.random.default_rng(seed).integers(31, 40, (1, 6))
        given = LinearConstraint(np.float32(tenths / 10) - np.float32(3.5), lb=0)
        assert accepted(given) == meant(tenths - 35, [0], [INF]), seed


def test_wide_rows_of_computed_numbers_around_0_are_accepted():
    rng = np.random.default_rng(0)
    first, second = (p / p.sum() for p in np.exp(rng.normal(0, 8, (2, 500))))
    for row in (first - second, np.append(rng.normal(size=498), [1e9, -1e9])):
        rows = Amortizer().prepare(LinearConstraint([row], ub=0))
        for y in rng.integers(0, 2, (50, 500), np.uint8):
            assert holds(rows, y) == (row @ y <= 0)


def test_short_decimals_of_any_magnitudes_are_exact_or_refused():
    refused = 0
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        exponents = rng.choice(rng.integers(-30, 14, 3), 6).tolist()
        tops = rng.integers(-20, 21, 6).tolist()
        row = [top * Fraction(10) ** power for top, power in zip(tops, exponents, strict=True)]
        bound = rng.choice([0, *row])
        program = [row], *[([-INF], [bound]), ([bound], [INF]), ([bound], [bound])][seed % 3]
        try:
            assert accepted(constraint(*program)) == meant(*program), seed
        except InputError:
            refused += 1
    assert refused <= len(SEEDS) / 20


def test_a_row_that_cannot_be_held_exactly_is_refused_by_name():
    ladder = [7.1 * 10.0**-power for power in range(-14, 12)]
    ladder = [float(f"{size + step * size / 7.1:.2g}") for size in ladder for step in (0, -6, -4)]
    rows = [np.ones(len(ladder)), np.array(ladder) * np.resize([1, -1], len(ladder))]
    with pytest.raises(InputError, match=r"constraint 1, with coefficients from 1\.1e-11 to"):
        Amortizer().prepare(LinearConstraint(rows, ub=[3, 0]))


def test_shrinking_a_row_of_huge_integers_keeps_its_assignments():
    shrunk = 0
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        units = [int(unit) ** 9 for unit in rng.choice(rng.choice([1, 2, 10, 999, 10**5], 3), 7)]
        columns = rng.integers(0, 6, 7).tolist()
        weights = [units[column] * int(rng.integers(-9, 10)) for column in columns]
        tie = sum(itertools.compress(weights, rng.integers(0, 2, 7))) + int(rng.integers(-1, 2))
        row = IntegerRow(columns, weights, *[(None, tie), (tie, None), (tie, tie)][seed % 3])
        rows = fitted(row)
        assert all(sum(map(abs, one.weights)) <= MAX_ROW_MAGNITUDE for one in rows)
        for y in assignments(6):
            assert all(admits(one, y) for one in rows) == admits(row, y), seed
        shrunk += rows[0].columns != columns
    assert shrunk > len(SEEDS) / 3


def admits(row, y):
    activity = sum(weight * y[at] for at, weight in zip(row.columns, row.weights, strict=True))
    return (row.lower is None or row.lower <= activity) and (
        row.upper is None or activity <= row.upper
    )
