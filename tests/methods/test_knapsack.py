"""The knapsack method, against enumeration, a table over capacities and HiGHS."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint, linprog

from amortize_cli import Amortizer
from amortize_cli.methods.knapsack import method as knapsack
from amortize_cli.methods.table import METHODS
from amortize_cli.problem.constraints import UNBOUNDED
from tests import truth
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
    table,
    work_of,
)


def tiny_rows(rng, has_two_bounds=False, sizes=None):
    """One weighted row over groups and fixed variables, disguised by order, sign and scale."""
    n = int(rng.integers(3, 10))
    size = rng.choice(sizes or [1, 3, 30, 10**5, 2**40, 2**60 // (3 * n)])
    weights = rng.integers(rng.choice([1, 1, 0, -size]), size + 1, n)
    reached = int(weights @ (rng.random(n) < 0.5))
    bounds = [(-UNBOUNDED, reached), (reached, UNBOUNDED)]
    if has_two_bounds:
        bounds = [(reached, reached), (reached - size // 2 - 1, reached)]
    rows = [(weights, *bounds[rng.integers(2)])]
    labels = rng.integers(0, rng.choice([1, 3, 4]), n)
    rows += [(labels == label, rng.integers(2), 1) for label in np.unique(labels[labels > 0])]
    if rng.random() < 0.2:
        rows.append((np.arange(n) == rng.integers(n), *[rng.integers(2)] * 2))
    disguised = []
    for row, low, high in rows:
        factor = int(rng.choice([1, -1, 3, -2]))
        ends = (
            np.clip(factor * int(end), -UNBOUNDED, UNBOUNDED, dtype=object) for end in (low, high)
        )
        disguised.append((factor * row, *sorted(ends)))
    return [
        np.array(part)
        for part in zip(*(disguised[at] for at in rng.permutation(len(rows))), strict=True)
    ]


def one_entry_away(rng):
    matrix, lower, upper = tiny_rows(rng)
    matrix[rng.integers(len(matrix)), rng.integers(matrix.shape[1])] += rng.choice([-1, 1])
    return matrix, lower, upper


def statuses_on(draw, stream, budgets, seeds=SEEDS):
    statuses = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        rows = draw(rng)
        constraints = integer_class(*rows)
        if plan := plan_of(knapsack, constraints):
            objectives = truth.STREAMS[stream](rng, constraints.variables, 12)
            with noted(f"seed {seed}"):
                statuses += hold_offers_against_enumeration(
                    plan, constraints, objectives, truth.integer_feasible_set(*rows), budgets
                )
    return statuses


# Sums that lose small scores beside huge ones, or might overflow, are left to the later stages.
LEAST_ENDED = {"ordinary": 0.9, "tied": 0.99, "outsized": 0.5, "masked": 0.6}


@pytest.mark.parametrize("stream", truth.STREAMS)
def test_a_row_with_one_bound_is_solved(stream):
    statuses = statuses_on(tiny_rows, stream, [AMPLE, AMPLE])
    assert 1 - statuses.count("open") / len(statuses) >= LEAST_ENDED[stream]


def test_a_row_with_two_bounds_is_solved_if_its_weights_are_short():
    statuses = statuses_on(lambda rng: tiny_rows(rng, True, [3, 30, 10**4]), "tied", [AMPLE] * 2)
    assert set(statuses) <= {"optimal", "infeasible"} and len(statuses) > 3 * len(SEEDS)


@pytest.mark.parametrize("stream", truth.STREAMS)
@pytest.mark.parametrize(
    "draw", [tiny_rows, one_entry_away, lambda rng: tiny_rows(rng, has_two_bounds=True)]
)
def test_every_gap_is_true_under_any_budget(draw, stream):
    assert "optimal" in statuses_on(draw, stream, [1.0, 100.0, 300.0, AMPLE])


def test_a_second_weighted_row_or_none_is_no_knapsack():
    weights = [[3, 4, 5, 6], [6, 2, 5, 3], [1, 1, 0, 0]]
    applies = {
        rows: bool(plan_of(knapsack, integer_class(np.take(weights, rows, 0), lower, upper)))
        for rows, lower, upper in [
            ((0,), [0], [9]),
            ((0, 2), [0, 1], [9, 1]),
            ((0, 1), [0, 0], [9, 9]),
            ((2,), [1], [1]),
        ]
    }
    assert applies == {(0,): True, (0, 2): True, (0, 1): False, (2,): False}


@pytest.mark.parametrize("least, most", [(0, 20), (20, 20), (10, 30), (45, 45), (45, 60)])
def test_choosing_so_many_is_solved_whichever_bound_binds(least, most):
    rng, given = np.random.default_rng(0), LinearConstraint(np.ones((1, 60)), least, most)
    objectives = np.vstack([truth.tied_objectives(rng, 60, 12), rng.normal(size=(12, 60))])
    objectives[12:] += np.linspace(-2, 2, 12)[:, None]
    objectives = np.clip(objectives, -9, 9)
    optima = (-np.sort(-objectives)).cumsum(axis=1)[:, max(least, 1) - 1 : most].max(axis=1)
    optima = optima if least else np.maximum(optima, 0)
    plan = plan_of(knapsack, class_of(given))
    assert hold_offers_against_optima(plan, given, objectives, optima - 1e-9).all()


@pytest.mark.parametrize("largest", [10, 10**5])
def test_an_exact_total_is_met_with_the_fewest_items(largest):
    weights = np.random.default_rng(0).integers(1, largest, 60)
    total = weights[::3].sum()
    fewest = np.append(0, np.full(total, np.inf))
    for weight in weights:
        fewest[weight:] = np.minimum(fewest[weight:], fewest[:-weight] + 1)
    given = LinearConstraint(weights, total, total)
    plan = plan_of(knapsack, class_of(given))
    assert hold_offers_against_optima(plan, given, -np.ones((1, 60)), [-fewest[-1]]).all()


def optimum_by_table(scores, weights, capacity):
    best = np.zeros(capacity + 1)
    for score, weight in zip(scores, weights, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + score)
    return best[-1]


def hard_scores(rng, weights):
    """The kinds on which branch and bound fails, as whole numbers and as floats."""
    spread, n = weights.max() // 10, len(weights)
    whole = [
        weights,
        weights + spread,
        weights - weights.min() // 2,
        weights + spread + rng.integers(-2, 3, n),
        weights + rng.integers(-spread, spread + 1, n),
        3 * np.ceil(weights / 3),
        weights + spread * (weights % 3),
    ]
    floats = [scores / 777.7 for scores in (*whole, weights * rng.normal(1, 1e-3, n))]
    masked = np.where(rng.random((3, n)) < 0.2, -np.inf, whole[:3])
    return np.vstack([whole, floats, masked])


WEIGHTS = {
    "distinct": lambda rng: rng.integers(50, 1000, 120),
    "sorted": lambda rng: np.sort(rng.integers(50, 1000, 120)),
    "few kinds": lambda rng: rng.choice(rng.integers(50, 300, 4), 300),
    "copies in a row": lambda rng: rng.integers(50, 300, 8).repeat(40),
    "no tight fit": lambda rng: np.append(10 * rng.integers(5, 100, 150), 1001),
}


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize("share", [0.03, 0.5])
@pytest.mark.parametrize("is_covering", [False, True])
def test_hard_kinds_match_a_table(kind, share, is_covering):
    rng = np.random.default_rng(0)
    weights = WEIGHTS[kind](rng)
    capacity, objectives = int(share * weights.sum()) // 10 * 10 + 7, hard_scores(rng, weights)
    optima = np.array([optimum_by_table(scores, weights, capacity) for scores in objectives])
    given = LinearConstraint(weights[None], ub=capacity)
    if is_covering:  # Choose what to leave out.
        given = LinearConstraint(weights[None], lb=weights.sum() - capacity)
        objectives, optima = -objectives[:-3], optima[:-3] - objectives[:-3].sum(axis=1)
    plan = plan_of(knapsack, class_of(given))
    for budget in (1e3, 3e4, 3e5):
        hold_offers_against_optima(plan, given, objectives, optima, budget)
    assert hold_offers_against_optima(plan, given, objectives, optima).all()


def multiple_choice(weights, least, capacity):
    groups, size = weights.shape
    matrix = sparse.vstack([sparse.kron(sparse.eye(groups), np.ones((1, size))), weights.ravel()])
    return LinearConstraint(matrix, [least] * groups + [-np.inf], [1] * groups + [capacity])


def multiple_choice_optimum(scores, weights, least, capacity):
    best = np.zeros(capacity + 1)
    for own_scores, own_weights in zip(scores.reshape(weights.shape), weights, strict=True):
        before, best = best, np.full(capacity + 1, -np.inf) if least else best.copy()
        for score, weight in zip(own_scores, own_weights, strict=True):
            best[weight:] = np.maximum(best[weight:], before[:-weight] + score)
    return best[-1]


@pytest.mark.parametrize("shape", [(60, 2), (40, 5), (4, 70)])
@pytest.mark.parametrize("least", [0, 1])
def test_hard_kinds_with_groups_match_a_table(shape, least):
    rng = np.random.default_rng(0)
    weights = rng.integers(20, 300, shape)
    capacity = int(weights.mean(axis=1).sum())
    given, objectives = multiple_choice(weights, least, capacity), hard_scores(rng, weights.ravel())
    objectives = objectives[:-3] if shape[1] == 2 else objectives
    optima = [multiple_choice_optimum(scores, weights, least, capacity) for scores in objectives]
    plan = plan_of(knapsack, class_of(given))
    hold_offers_against_optima(plan, given, objectives, optima, 2e4)
    assert hold_offers_against_optima(plan, given, objectives, optima).all()


def test_large_weights_in_many_groups_match_highs():
    rng = np.random.default_rng(0)
    given = multiple_choice(rng.integers(-(10**4), 10**5, (150, 4)), 1, 150 * 30_000)
    objectives = rng.normal(size=(3, 600))
    optima = [highs_optimum(objective, given) for objective in objectives]
    plan = plan_of(knapsack, class_of(given))
    assert hold_offers_against_optima(plan, given, objectives, optima).all()


@pytest.mark.parametrize("scale", [1e-200, 1.0, 1e5])
def test_rounding_stays_within_the_tolerance_for_very_many_items(scale):
    rng = np.random.default_rng(0)
    weights = rng.integers(10**4, 10**5, (1, 100_000))
    plan = plan_of(knapsack, integer_class(weights, [0], [weights.sum() // 3]))
    work = work_of(scale * rng.random((2, 100_000)))
    chosen, gaps = offers_of(plan, work)
    assert (gaps <= work.facts["tolerance"]).all()
    assert (chosen @ weights[0] <= weights.sum() // 3).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("digits", "items"), [(7, 50), (9, 200)])
def test_a_sum_of_long_weights_is_met_exactly(seed, digits, items):
    weights = np.random.default_rng(seed).integers(10 ** (digits - 1), 10**digits, items)
    capacity = weights[::2].sum()
    plan = plan_of(knapsack, integer_class([weights], [0], [capacity]))
    chosen, gaps = offers_of(plan, work_of([weights]))
    assert chosen[0] @ weights == capacity and gaps[0] < 1e-3


@pytest.mark.parametrize("shift", [-(10**4), 10**4])
def test_counting_the_items_proves_scores_that_are_the_weights_plus_a_constant(shift):
    """No answer beats a full knapsack with the most items, or the fewest if each has a cost."""
    weights = np.random.default_rng(0).integers(2 * 10**4, 10**5, 1000)
    capacity = weights.sum() // 2
    plan = plan_of(knapsack, integer_class([weights], [0], [capacity]))
    chosen, gaps = offers_of(plan, work_of([weights + shift]), 1e7)
    totals = np.sort(weights)[:: np.sign(shift)].cumsum()
    items = np.count_nonzero(totals <= capacity)
    optimum = capacity + shift * items
    if shift < 0:
        optimum = max(optimum + shift, totals[items - 1] + shift * items)
    assert chosen[0] @ weights <= capacity and gaps[0] < 1e-3
    assert chosen[0] @ (weights + shift) == optimum


@pytest.mark.parametrize("budget", [1e5, AMPLE])
def test_a_hopeless_search_ends_with_its_budget_or_its_memory(budget):
    """No two subsets weigh the same and none fills the knapsack, so every state survives."""
    weights = 4 * np.random.default_rng(0).integers(2**44, 2**45, 60)
    weights[0] += 1
    capacity = weights.sum() // 8 * 4 + 3
    plan = plan_of(knapsack, integer_class([weights], [0], [capacity]))
    offers = plan.answer(work_of([weights]), np.arange(1), budget, {})
    left = capacity - offers.chosen[0] @ weights
    assert 0 < left <= offers.gap[0] < 1e-4 * capacity
    assert offers.effort < min(3 * budget, 5e8)


def test_a_dear_program_gets_the_time_that_the_solver_would():
    """Priced by what the diagram promises, these went to CP-SAT, which is far slower on them."""
    rng = np.random.default_rng(0)
    weights = rng.integers(1, 10**5, 400)
    given = LinearConstraint(weights[None], ub=weights.sum() // 2)
    objectives = weights + 10**4 + rng.integers(-200, 201, (4, 400))
    methods = {"knapsack": knapsack, "compiled": METHODS["compiled"]}
    with table(methods):
        answers = Amortizer(time_limit=1).solve_many(objectives, given, "max")
        assert set(answers.sources.tolist()) == {"knapsack"}


def test_the_pricing_of_a_cutting_stock_loop_needs_no_other_stage():
    rng, roll = np.random.default_rng(0), 10_000
    widths, demands = rng.integers(500, 4000, 15), rng.integers(5, 50, 15)
    piece = np.arange(15).repeat(roll // widths)
    patterns, given = list(np.diag(roll // widths)), LinearConstraint(widths[piece], ub=roll)
    with table({"knapsack": knapsack}):
        amortizer = Amortizer()
        while True:
            master = linprog(np.ones(len(patterns)), -np.transpose(patterns), -demands)
            duals = -master.ineqlin.marginals[piece]
            answer = amortizer.solve(duals, given, "max")
            assert (answer.status, answer.source) == ("optimal", "knapsack")
            assert answer.value == pytest.approx(optimum_by_table(duals, widths[piece], roll))
            if answer.value < 1 + 1e-7:
                break
            patterns.append(np.bincount(piece, answer.x))
    assert len(patterns) > 30
