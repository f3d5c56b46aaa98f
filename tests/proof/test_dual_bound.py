"""Any multipliers give a true bound, held against the same formula in fractions."""

from fractions import Fraction

import numba
import numpy as np
import pytest

from amortize_cli.problem.relaxation import Matrix
from amortize_cli.proof.dual_bound import MULTIPLIER, TERM, Scores, bound_against, dual_bound
from tests import truth
from tests.enumeration import SEEDS

BOUNDS = np.dtype([("low", "f8"), ("high", "f8")])
N, HEIGHT = 6, 4


@numba.njit
def compiled_bound(matrix, cells, scores, multipliers):
    return dual_bound(matrix, cells, scores, multipliers)


def bound_and_gains(rows, low, high, cost, anchor, prices):
    cells, terms = np.zeros(N + HEIGHT, BOUNDS), np.zeros(N, TERM)
    multipliers = np.array(list(enumerate(prices, N)), MULTIPLIER)
    cells["low"], cells["high"] = low, high
    scores = Scores(np.arange(N, dtype=np.uint32), cost, anchor.astype(np.uint8), terms)
    start = np.append(HEIGHT * np.arange(N), N * np.arange(HEIGHT, 2 * HEIGHT + 1))
    neighbour = np.append(np.tile(np.arange(N, N + HEIGHT), N), np.tile(np.arange(N), HEIGHT))
    matrix = Matrix(start, neighbour.astype(np.uint32), np.append(rows.T, rows).astype(float))
    return compiled_bound(matrix, cells, scores, multipliers), terms["gain"]


def exact_bound(rows, low, high, cost, anchor, prices):
    rows, low, high, anchor = (part.astype(object) for part in (rows, low, high, anchor))
    cost, prices = (np.array(list(map(Fraction, part))) for part in (cost, prices))
    slopes, at = np.append(cost - prices @ rows, prices), np.append(anchor, rows @ anchor)
    return np.maximum(slopes * (low - at), slopes * (high - at)).sum()


def random_case(rng):
    rows = rng.integers(-9, 10, (HEIGHT, N)) << rng.choice([0, 0, 20, 40], (HEIGHT, N))
    inside, is_fixed = rng.integers(0, 2, N), rng.random(N) < 0.2
    room = rng.choice([0, 0, 3, 2**41], (2, HEIGHT))
    low = np.append(inside * is_fixed, rows @ inside - room[0])
    high = np.append(inside | ~is_fixed, rows @ inside + room[1])
    prices = rng.normal(size=HEIGHT) * 10.0 ** rng.integers(-12, 13, HEIGHT)
    prices *= rng.random(HEIGHT) < 0.8
    # With the costs of an optimal basis, nothing is left of the bound but its rounding.
    cost = prices @ rows if rng.random() < 0.6 else rng.normal(size=N) * 10.0 ** rng.integers(-9, 9)
    return rows, low, high, cost, inside if rng.random() < 0.6 else rng.integers(0, 2, N), prices


def cases():
    return (random_case(np.random.default_rng(seed)) for seed in range(15 * len(SEEDS)))


def test_it_is_never_below_the_exact_bound_and_barely_above():
    for case in cases():
        rows, low, high, cost, _, prices = case
        limit, exact = bound_and_gains(*case)[0], exact_bound(*case)
        size = abs(cost).sum() + abs(prices) @ (abs(rows).sum(axis=1) + (high - low)[N:])
        assert exact <= limit <= exact + Fraction(1e-13 * size)


def test_no_feasible_assignment_exceeds_it():
    for case in cases():
        rows, low, high, cost, anchor, _ = case
        feasible = truth.integer_feasible_set(np.vstack([np.eye(N, dtype=int), rows]), low, high)
        assert feasible
        truth.check_gap(anchor, bound_and_gains(*case)[0], cost, feasible)


def test_the_bound_against_a_gain_is_true_of_that_branch():
    for case in cases():
        rows, low, high, cost, anchor, prices = case
        limit, gains = bound_and_gains(*case)
        for variable in np.flatnonzero(low[:N] < high[:N]):
            value = anchor[variable] if gains[variable] > 0 else 1 - anchor[variable]
            branch = (np.where(np.arange(N + HEIGHT) == variable, value, b) for b in (low, high))
            exact = exact_bound(rows, *branch, cost, anchor, prices)
            assert exact <= bound_against.py_func(limit, gains[variable])


@pytest.mark.parametrize("price", [np.nan, np.inf, -np.inf, 1e308, -1e308])
def test_multipliers_that_overflow_prove_nothing_false(price):
    for seed in SEEDS:
        rows, low, high, cost, anchor, prices = random_case(np.random.default_rng(seed))
        prices[seed % HEIGHT] = price
        feasible = truth.integer_feasible_set(np.vstack([np.eye(N, dtype=int), rows]), low, high)
        limit, _ = bound_and_gains(rows, low, high, cost, anchor, prices)
        truth.check_gap(anchor, limit, cost, feasible)
