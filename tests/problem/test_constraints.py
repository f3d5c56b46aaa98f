"""The canonical form: equal for equal feasible sets as users spell them, and always faithful."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint

from amortize_cli.problem.numbers.integer_rows import from_sparse
from amortize_cli.problem.stated import DENSE_WIDTHS, Stated
from amortize_cli.proof.feasibility import holds
from tests import truth

INF = np.inf


def canonical(matrix, lower, upper, dtype=float):
    matrix = np.array(matrix, dtype)
    columns = {"a_dense": matrix, DENSE_WIDTHS: np.full(len(matrix), matrix.shape[1])}
    bounds = np.array(lower, dtype), np.array(upper, dtype)
    return Stated.in_columns(matrix.shape[1], columns).within(*bounds).as_class()


def feasible(constraints):
    every = itertools.product((0, 1), repeat=constraints.variables)
    return [y for y in every if holds(constraints, np.array(y, np.uint8))]


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.integers(0, 10**6))
def test_the_feasible_set_is_kept_and_row_order_does_not_matter(seed):
    rng = np.random.default_rng(seed)
    given = truth.random_constraints(rng, most_variables=6)
    constraints = canonical(given.A, given.lb, given.ub)
    assert feasible(constraints) == truth.feasible_set(given)
    order = rng.permutation(np.repeat(np.arange(len(given.lb)), 2))
    negated = canonical(-given.A[order], -given.ub[order], -given.lb[order])
    assert negated.fingerprint == constraints.fingerprint


@pytest.mark.parametrize(
    "spelling",
    [
        ([[2, 4, 6]], [-INF], [7]),
        ([[0.1, 0.2, 0.3]], [-1e30], [0.3]),
        ([[0.1, 0.2, 0.3]], [-INF], [0.3], np.float32),
        ([[1, 2, 3], [1, 1, 1], [0, 0, 0]], [0, 0, 0], [3, 3, 0], np.int32),
        ([[1, 2, 3], [1, 2, 3]], [-INF, -INF], [5, 3]),
    ],
)
def test_spellings_of_one_row_share_a_class(spelling):
    assert canonical(*spelling).fingerprint == canonical([[1, 2, 3]], [-INF], [3]).fingerprint


def test_the_fingerprint_that_stored_caches_use_does_not_change():
    constraints = canonical([[1, 1, 1], [3, 0, -2]], [1, -INF], [1, 2])
    assert constraints.fingerprint.hex() == "db92cd0d47b31aca2b735255cdc660f2"


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_numbers_mean_their_shortest_decimal(dtype):
    assert (1, 1) in feasible(canonical([[0.1, 0.6]], [0.7], [0.7], dtype))
    # The float32 nearest to 3e10 is 30000001024.
    assert (1, 1) in feasible(canonical([[3e10, 1e10]], [4e10], [4e10], dtype))


def test_repeated_indices_add_up_exactly():
    indptr, indices, data = np.array([0, 3]), np.array([1, 0, 1]), np.array([0.1, 0.5, 0.2])
    summed = from_sparse(2, indptr, indices, data, None, np.array([0.3]))
    assert feasible(summed) == [(0, 0), (0, 1)]


def test_a_row_with_too_many_digits_keeps_its_meaning():
    weights = np.random.default_rng(0).random((1, 8)) * 10.0 ** np.arange(-4, 4)
    given = LinearConstraint(weights, -INF, weights.sum() / 3)
    constraints = canonical(given.A, given.lb, given.ub)
    assert np.abs(constraints.rows.data).sum() <= 2**60
    assert feasible(constraints) == truth.feasible_set(given)
