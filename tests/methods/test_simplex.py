"""The programs on which a simplex is known to go wrong."""

import itertools

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint, linear_sum_assignment, linprog

from amortize_cli.methods.simplex.lp import MAX_TIGHT
from amortize_cli.methods.table import METHODS
from benchmarks.families import FAMILIES
from tests import classes, truth
from tests.corpora import highs_optimum
from tests.enumeration import SEEDS
from tests.workbench import (
    AMPLE,
    class_of,
    hold_offers_against_enumeration,
    hold_offers_against_optima,
    integer_class,
    noted,
    offers_of,
    plan_of,
    work_of,
)

SIMPLEX, NONE = METHODS["simplex"], 1 << 62


def prove(given, objectives, optima=None):
    optima = [highs_optimum(c, given) for c in objectives] if optima is None else optima
    plan = plan_of(SIMPLEX, class_of(given))
    assert hold_offers_against_optima(plan, given, objectives, optima).all()


def degenerate(rng, n):
    """Far more rows than variables meet in one vertex."""
    matrix = rng.integers(-1, 2, (25, n)) * (rng.random((25, n)) < 0.6)
    vertex = matrix @ rng.integers(0, 2, n)
    return matrix, np.full(25, -NONE), vertex + (rng.random(25) < 0.5)


def dependent(rng, n):
    """Equations that are sums of each other, so that many bases are singular."""
    matrix = rng.integers(-2, 3, (6, 2)) @ rng.integers(0, 2, (2, n))
    sums = matrix @ rng.integers(0, 2, n)
    return matrix, sums, sums


def mixed_magnitudes(rng, n):
    """The magnitudes of a row add up to 2^60 at most."""
    matrix = rng.integers(-7, 8, (4, n)) << rng.choice([0, 0, 10, 30, 45, 53], (4, n))
    matrix += rng.integers(-2, 3, (4, n))
    matrix[0, 0] = rng.choice([-1, 1]) << 59
    sums = matrix @ rng.integers(0, 2, n)
    return matrix, np.where(rng.random(4) < 0.2, sums - 1, -NONE), sums + rng.integers(0, 2, 4)


def nearly_parallel(rng, n):
    """Rows that differ only in digits that a float has lost, or nearly."""
    matrix = (rng.integers(1, 8, n) << rng.choice([20, 33, 50])) + rng.integers(-3, 4, (4, n))
    sums, is_upper = matrix @ rng.integers(0, 2, n), np.arange(4) % 2 == 0
    return matrix, np.where(is_upper, -NONE, sums), np.where(is_upper, sums, NONE)


def big_m(rng, n):
    """Three switches, each of which allows some items, within one capacity."""
    matrix = np.zeros((4, n), np.int64)
    matrix[:, 3:] = rng.integers(0, 9, (4, n - 3))
    matrix[:3, :3] = -np.diag(10 ** rng.integers(3, 18, 3))
    return matrix, np.full(4, -NONE), [*rng.integers(0, 3, 3), matrix[3].sum() // 2]


@pytest.mark.parametrize("rows", [degenerate, dependent, mixed_magnitudes, nearly_parallel, big_m])
def test_awkward_rows_get_true_gaps_and_are_solved(rows):
    statuses = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        given = rows(rng, 9)
        constraints, feasible = integer_class(*given), truth.integer_feasible_set(*given)
        plan = plan_of(SIMPLEX, constraints)
        objectives = np.vstack([truth.tied_objectives(rng, 9, 6), rng.normal(size=(4, 9))])
        with noted(f"seed {seed}"):
            statuses += hold_offers_against_enumeration(
                plan, constraints, objectives, feasible, [3e3, 1e4, 1e8]
            )
    assert statuses.count("optimal") >= 0.95 * len(statuses)


@pytest.mark.parametrize(
    "family", ["temporal", "coreference", "assignment", "path-large", "facilities", "lineup"]
)
def test_ties_everywhere_do_not_make_it_cycle(family):
    rng = np.random.default_rng(0)
    given = next(FAMILIES[family](rng)).constraints
    ones = np.ones(given.A.shape[1])
    prove(given, np.vstack([0 * ones, ones, -ones, -ones / 3, rng.integers(-1, 2, (2, len(ones)))]))


def odd_cycle(length):
    matrix = np.eye(length) + np.roll(np.eye(length), 1, axis=1)
    return LinearConstraint(matrix, 1, 1)


def unreachable_sum():
    """Every sum of these is 0 or 1 modulo 7."""
    return LinearConstraint([[7, 14, 21, 28, 35, 42, 49, 56, 63, 8]], 108, 111)


def pigeons(holes):
    """One pigeon too many, with the conflicts spelled out in pairs."""
    y = np.eye((holes + 1) * holes).reshape(holes + 1, holes, -1)
    conflicts = np.vstack([a + b for a, b in itertools.combinations(y, 2)])
    lower = np.repeat([1, 0], [holes + 1, len(conflicts)])
    return LinearConstraint(np.vstack([y.sum(axis=1), conflicts]), lower, 1)


@pytest.mark.parametrize(
    "given", [odd_cycle(3), odd_cycle(41), unreachable_sum(), pigeons(4)], ids=lambda c: c.A.shape
)
def test_infeasibility_is_proven_where_the_lp_is_feasible(given):
    n = given.A.shape[1]
    rows, limits = np.vstack([given.A, -given.A]), np.append(given.ub, -given.lb)
    assert linprog(np.zeros(n), rows, limits, bounds=(0, 1)).success
    assert highs_optimum(np.zeros(n), given) is None
    objectives = np.vstack([np.zeros(n), np.ones(n), np.random.default_rng(0).normal(size=(4, n))])
    _, gaps = offers_of(plan_of(SIMPLEX, class_of(given)), work_of(objectives))
    assert (gaps == -np.inf).all()


def test_an_lp_of_thousands_of_pivots():
    """Every worker wants the same jobs, so each one displaces many of the others."""
    rng, side = np.random.default_rng(0), 120
    ones, identity = np.ones((1, side)), sparse.eye_array(side)
    matrix = sparse.vstack([sparse.kron(identity, ones), sparse.kron(ones, identity)])
    gains = rng.random((2, side, 1)) * rng.random((2, 1, side)) + rng.random((2, side, side)) / 100
    optima = [table[linear_sum_assignment(table, maximize=True)].sum() for table in gains]
    prove(LinearConstraint(matrix.tocsr(), 1, 1), gains.reshape(2, -1), optima)


def test_a_search_of_thousands_of_dense_lps():
    """Scores that follow the weights make every node nearly tied."""
    rng = np.random.default_rng(0)
    weights = rng.integers(1, 1000, (5, 20))
    given = LinearConstraint(weights, ub=weights.sum(axis=1) // 2)
    objectives = weights.mean(axis=0) + rng.uniform(0, 20, (6, 20))
    halves = np.array(list(itertools.product((0, 1), repeat=10)))
    loads = (halves @ weights[:, :10].T)[:, None] + halves @ weights[:, 10:].T
    fits = (loads <= given.ub).all(axis=2)
    optima = [np.add.outer(halves @ c[:10], halves @ c[10:])[fits].max() for c in objectives]
    prove(given, objectives, optima)


@pytest.mark.parametrize("seed", range(3))
def test_a_long_stream_stays_exact_while_its_kind_of_scores_changes(seed):
    """What is learned from one stretch, such as the usual gap, is far off for the next."""
    rng, n, stretch = np.random.default_rng(seed), 12, 1500
    weights = rng.integers(-20, 100, (4, n))
    given = LinearConstraint(weights, ub=weights.sum(axis=1) // 2)
    every = np.array(list(itertools.product((0, 1), repeat=n)))
    feasible = every[(every @ weights.T <= given.ub).all(axis=1)]
    stretches = [
        weights.mean(axis=0) * np.exp(rng.normal(0, 0.005, (stretch, n)).cumsum(axis=0)),
        rng.normal(size=(stretch, n)) * 10.0 ** rng.integers(-4, 3, (stretch, n)),
        weights[0] + rng.normal(size=(stretch, n)) * 1e-3,
        np.zeros((stretch, n)),
        rng.integers(-2, 5, (stretch, n)).astype(float),
        rng.normal(1, 1, (stretch, n)),
    ]
    plan, scratch = plan_of(SIMPLEX, class_of(given)), {}
    for objectives in stretches:
        optima = (objectives @ feasible.T).max(axis=1)
        assert hold_offers_against_optima(plan, given, objectives, optima, AMPLE, scratch).all()


def test_a_class_that_overflows_the_inverse_keeps_true_bounds_and_spoils_no_later_program():
    given, hard = classes.large_closure(np.random.default_rng(0), MAX_TIGHT + 500)
    easy = np.where(np.arange(hard.shape[1]) < 50, hard[0], -np.abs(hard[0]))
    objectives = np.array([easy, hard[0], easy, hard[1], easy])
    optima = [highs_optimum(objective, given) for objective in objectives]
    plan = plan_of(SIMPLEX, class_of(given))
    proven = hold_offers_against_optima(plan, given, objectives, optima)
    assert proven.tolist() == [True, False, True, False, True]
