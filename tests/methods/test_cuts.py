"""Every cut must keep every feasible point of its class, whatever point it was aimed at."""

import itertools

import numpy as np
import pytest

from amortize_cli.methods.cuts.pool import Pool
from amortize_cli.methods.cuts.separate import MAX_CUTS, cuts_against
from tests import truth
from tests.enumeration import SEEDS
from tests.methods.test_simplex import NONE, big_m, degenerate, mixed_magnitudes, nearly_parallel
from tests.workbench import AMPLE, integer_class, integer_rows, noted


def cuts_of(constraints, point, budget=AMPLE):
    """Return each cut's coefficients, lower and upper bound, in Python's integers."""
    point = np.array(point, np.float64)
    rows, _ = cuts_against(constraints.packed, constraints.packed_columns, point, budget)
    cuts = []
    for row, own in enumerate(map(slice, rows.indptr, rows.indptr[1:])):
        assert len(set(rows.indices[own])) == len(rows.indices[own]) and rows.data[own].all()
        dense = np.zeros(constraints.variables, np.int64)
        dense[rows.indices[own]] = rows.data[own]
        cuts.append((dense.tolist(), int(rows.lower[row]), int(rows.upper[row])))
    return cuts


def knapsacks(rng, n):
    matrix = rng.integers(-9, 30, (3, n)) * (rng.random((3, n)) < 0.8)
    sums = matrix @ rng.integers(0, 2, n)
    return matrix, sums - rng.choice([0, 15, 1000], 3), sums


def long_weights(rng, n):
    """Scaling them down loses the digits that decide whether a set of them fits."""
    matrix = (rng.integers(1, 9, (2, n)) << rng.integers(22, 53)) + rng.integers(-2, 3, (2, n))
    return matrix, np.full(2, -NONE), matrix @ rng.integers(0, 2, n)


def conflicts(rng, n):
    """Pairs of literals that exclude each other, all true of one hidden point."""
    hidden, matrix = rng.integers(0, 2, n), np.zeros((30, n), np.int64)
    for row in matrix:
        row[rng.choice(n, 2, replace=False)] = rng.choice([1, 1, 1, -1], 2)
    upper = np.maximum(matrix, 0).sum(axis=1) - 1
    return matrix, np.full(30, -NONE), np.maximum(upper, matrix @ hidden)


@pytest.mark.parametrize(
    "rows",
    [knapsacks, long_weights, conflicts, big_m, degenerate, mixed_magnitudes, nearly_parallel],
)
def test_cuts_keep_every_feasible_point_and_cut_off_the_given_one(rows):
    count = 0
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        given = rows(rng, 9)
        constraints = integer_class(*given)
        feasible = np.array(truth.integer_feasible_set(*given), np.int64).reshape(-1, 9)
        points = np.clip(rng.normal(0.5, rng.choice([0.2, 0.6, 1.5], (30, 1)), (30, 9)), 0, 1)
        for point in points:
            for cut, lower, upper in cuts_of(constraints, point):
                with noted(f"seed {seed}: {lower} <= {cut} <= {upper} against {point}"):
                    assert max(map(abs, cut)) < 1 << 32 and point @ cut > upper
                    assert ((lower <= feasible @ cut) & (feasible @ cut <= upper)).all()
                count += 1
    assert count > len(SEEDS)


def test_pairwise_conflicts_merge_into_a_clique_that_reaches_beyond_the_point():
    pairs = [a + b for a, b in itertools.combinations(np.eye(5, dtype=int), 2)]
    constraints = integer_class(pairs, [0] * 10, [1] * 10)
    assert cuts_of(constraints, [0.5, 0.5, 0.5, 0, 0]) == [([1] * 5, 0, 1)]


def test_a_big_m_row_gives_its_implications():
    constraints = integer_class([[1, 1, 1, -(10**15)]], [-NONE], [0])
    assert ([1, 0, 0, -1], -1, 0) in cuts_of(constraints, [1, 0, 0, 1e-3])


def test_a_cover_is_lifted():
    constraints = integer_class([[5, 5, 5, 10, 1]], [0], [14])
    assert ([1, 1, 1, 2, 0], 0, 2) in cuts_of(constraints, [0.95, 0.95, 0.9, 0, 0])


def test_rounding_gives_a_cut_that_is_no_cover():
    constraints = integer_class([[4, 4, 7, 7, 11]], [0], [13])
    assert ([4, 2, 5, 5, 7], 0, 9) in cuts_of(constraints, [1, 0, 1, 2 / 7, 0])


def test_a_long_cover_and_more_cuts_than_there_is_room_for():
    weights = np.arange(1000, 1600)
    constraints = integer_class([weights], [0], [weights[:400].sum() - 1])
    fitting = np.arange(600) < 399
    for cut, _, upper in cuts_of(constraints, np.where(np.arange(600) < 400, 0.9999, 0)):
        assert fitting @ cut <= upper
    pairs = np.kron(np.eye(400, dtype=int), 1 - np.eye(3, dtype=int))
    constraints = integer_class(pairs, [0] * 1200, [1] * 1200)
    assert len(cuts_of(constraints, np.full(1200, 0.5))) == MAX_CUTS
    assert not cuts_of(constraints, np.full(1200, 0.5), budget=0)


def test_the_pool_keeps_what_is_tight_within_its_limit_and_forgets_the_rest():
    cuts = integer_rows([[1, 1, 0, 0], [0, 1, 1, 1], [1, 0, 0, 1]], [0, 0, 0], [1, 2, 1])
    pool = Pool.empty().with_cuts(cuts).aged(np.array([True, True, False]), 100)
    assert pool.rows.indices.tolist() == [0, 1, 1, 2, 3]
    assert pool.aged(np.array([False, True]), 4).rows.upper.tolist() == [2]
    for _ in range(100):
        pool = pool.aged(pool.rows.upper == 1, 100)
    assert pool.rows.indices.tolist() == [0, 1]


def test_growing_one_long_clique_keeps_to_the_budget():
    length = 20_000
    matrix, point = np.ones((2, length + 1), np.int64), np.zeros(length + 1)
    matrix[:, -1], point[:2], point[-1] = (0, length), 0.5, 1 - 1 / length
    constraints = integer_class(matrix, [0, 0], [1, length])
    rows, effort = cuts_against(constraints.packed, constraints.packed_columns, point, 2e6)
    assert len(rows.lower) and effort < 4e6
