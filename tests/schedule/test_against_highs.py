"""Programs too large to enumerate, held against HiGHS."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer
from amortize_cli.methods.table import METHODS
from amortize_cli.schedule import schemes
from amortize_cli.schedule.split import Split
from tests import classes
from tests.corpora import highs_optimum, market_split, obeys, side_by_side
from tests.workbench import only_stages, table


@pytest.mark.parametrize(
    ("family", "source"),
    [
        (classes.knapsack, "compiled"),
        (classes.packing, "simplex"),
        (classes.assignment, "compiled"),
        (classes.labels_with_conflicts, "simplex"),
        (classes.independent_parts, "simplex"),
    ],
)
@pytest.mark.parametrize("has_rivals", [True, False])
def test_auto_matches_highs_and_rarely_needs_the_solver(family, source, has_rivals):
    """Which of two apt methods gets a short stream is a matter of tuning, so each goes alone."""
    rng = np.random.default_rng(1)
    constraints = family(rng)
    objectives = rng.normal(1, 1, (25, constraints.A.shape[1]))
    with table(METHODS if has_rivals else {source: METHODS[source]}):
        amortizer = Amortizer()
        answers = amortizer.solve_many(objectives, constraints)
        assert has_rivals or source in answers.sources
    assert set(answers.statuses) == {"optimal"}
    assert answers.values == pytest.approx([highs_optimum(c, constraints) for c in objectives])
    assert all(obeys(x, constraints) for x in answers.x)
    assert amortizer.counts["solver_calls"] <= 5


def test_unlike_programs_share_the_work_on_their_parts(monkeypatch):
    """No method gets to see these programs whole, as one might well answer them."""

    def parts_first(context):
        scheduler = only_stages(Split, "compiled")(context)
        scheduler.slots[1:-1] = sorted(
            scheduler.slots[1:-1], key=lambda slot: not isinstance(slot.stage, Split)
        )
        return scheduler

    monkeypatch.setitem(schemes.SCHEMES, "auto", parts_first)
    rng, amortizer = np.random.default_rng(0), Amortizer()
    pool = [classes.knapsack(rng) for _ in range(3)]
    for _ in range(40):
        parts = [pool[at] for at in rng.integers(0, 3, 4)]
        constraints, objective = side_by_side(parts), rng.random(120)
        answer = amortizer.solve(objective, constraints)
        optimum = sum(map(highs_optimum, objective.reshape(4, 30), parts))
        assert (answer.status, answer.source) == ("optimal", "compiled")
        assert answer.value == pytest.approx(optimum) and obeys(answer.x, constraints)
    assert (amortizer.counts["decomposed"], amortizer.counts["compilations"]) == (40, 3)


@pytest.mark.parametrize(
    ("scores", "fixed"),
    [
        ([-np.inf], LinearConstraint([[1]], 1, 1)),
        ([1, 1], LinearConstraint([[1, 1], [2, 1]], [1, 0], [1, 0])),
    ],
    ids=["forced and forbidden", "contradictory"],
)
def test_infeasibility_is_proven_where_it_lies_in_no_part(monkeypatch, scores, fixed):
    """The rows fix the first variables. The penalty keeps the argmax from ending the program."""
    part, objective = LinearConstraint([[2, 3, 4]], ub=5), np.array([*scores, -1e9, 1, 1, 1, 1, 1])
    constraints = side_by_side([fixed, part, part])
    monkeypatch.setitem(schemes.SCHEMES, "auto", only_stages(Split))
    assert highs_optimum(objective, constraints) is None
    assert Amortizer().solve(objective, constraints).status == "infeasible"


@pytest.mark.parametrize("scheme", ["baseline", "auto"])
def test_thousands_of_variables_keep_their_near_ties(scheme):
    """53 bits shared among this many coefficients round by more than the tolerance."""
    rng, groups = np.random.default_rng(0), 4000
    objective = 1 - rng.integers(0, 4, 2 * groups) * 1e-11 * rng.random(2 * groups)
    constraints = LinearConstraint(sparse.kron(sparse.eye(groups), np.ones((1, 2))), 1, 1)
    answer = Amortizer(scheme).solve(objective, constraints)
    lost = objective.reshape(-1, 2).max(axis=1) - objective[answer.active]
    assert answer.status == "optimal"
    assert lost.sum() <= 1e-9


@pytest.mark.parametrize("scheme", ["baseline", "thm3", "auto"])
@pytest.mark.parametrize("seconds", [1e-9, 0.05])
def test_a_time_limit_gives_a_true_bound_and_no_evidence(scheme, seconds):
    """One assignment is planted that fills every row, so its value is the optimum."""
    weights, planted = np.array(market_split()["a_dense"]), np.arange(70) % 2
    constraints, objective = LinearConstraint(weights, ub=weights @ planted), weights.sum(axis=0)
    amortizer = Amortizer(scheme, time_limit=seconds)
    first, again = amortizer.solve_many([objective] * 2, constraints)
    assert {first.status, again.status} <= {"feasible", "unknown"}
    assert again.source == "solver"
    for answer in (first, again):
        assert answer.bound >= max(planted @ objective, answer.value or 0)
        assert (answer.active is None) == (answer.status == "unknown")
        assert answer.active is None or obeys(answer.x, constraints)


@pytest.mark.parametrize("scheme", ["auto", "baseline", "thm3", "margin"])
def test_rows_of_nothing_but_the_largest_mask(scheme):
    """`np.nan_to_num(-inf)` gives this value. Scaling by it overflowed, and hung the LP."""
    mask, inf = -np.finfo(float).max, -np.inf
    rows = LinearConstraint([[6, 7, 1, 7, 4, 5, 6], [3, 8, 1, 3, 4, 5, 4]], [12, 9], [18, 14])
    answers = Amortizer(scheme).solve_many([[inf, inf, mask, mask, inf, mask, mask]] * 5, rows)
    assert set(answers.statuses) == {"optimal"}
    assert set(answers.x.sum(axis=1)) == {3}


def test_penalties_that_cannot_be_avoided_leave_a_program_cheap():
    """Such programs start over at the stage that found this out."""
    rng, amortizer = np.random.default_rng(0), Amortizer()
    pairs = LinearConstraint(np.kron(np.eye(10), np.ones((1, 2))), 1, 1)
    objectives = rng.integers(0, 9, (50, 20)) - 1e9 * (np.arange(20) < 2)
    answers = amortizer.solve_many(objectives, pairs)
    assert answers.values.tolist() == objectives.reshape(50, 10, 2).max(axis=2).sum(axis=1).tolist()
    assert (answers.sources == "relaxation").sum() >= 45


@pytest.mark.parametrize(
    "rows",
    [LinearConstraint([[1, 1], [1, 2]], [2, 0], [2, 2]), LinearConstraint(np.zeros((1, 0)), 1, 1)],
)
def test_an_impossible_class_can_be_split(monkeypatch, rows):
    """Its broken row becomes a part without variables, which once could not be split in turn."""

    def without_argmax(context):
        scheduler = only_stages(Split)(context)
        del scheduler.slots[0]
        return scheduler

    monkeypatch.setitem(schemes.SCHEMES, "auto", without_argmax)
    assert Amortizer().solve(np.ones(rows.A.shape[1]), rows).status == "infeasible"
