"""Programs too large to enumerate, held against HiGHS."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint, linprog

from amortize_cli import Amortizer
from tests.corpora import highs_optimum, market_split


def knapsack(rng):
    weights = rng.integers(1, 30, (1, 30))
    return LinearConstraint(weights, ub=weights.sum() // 3)


def packing(rng):
    weights = rng.integers(1, 1000, (3, 22))
    return LinearConstraint(weights, ub=weights.sum(axis=1) // 2)


def assignment(rng):
    ones, identity = np.ones((1, 7)), np.eye(7)
    return LinearConstraint(np.vstack([np.kron(identity, ones), np.kron(ones, identity)]), 1, 1)


def labels_with_conflicts(rng):
    conflicts = np.zeros((40, 120))
    for row in conflicts:
        row[rng.choice(120, 2, replace=False)] = 1
    matrix = np.vstack([np.kron(np.eye(30), np.ones((1, 4))), conflicts])
    return LinearConstraint(matrix, np.repeat([1, 0], [30, 40]), 1)


def independent_parts(rng):
    parts = [packing(rng), knapsack(rng), LinearConstraint(np.eye(2), [1, 0], [1, 0])]
    lower, upper = (np.concatenate([getattr(p, side) for p in parts]) for side in ("lb", "ub"))
    return LinearConstraint(sparse.block_diag([sparse.csr_array(p.A) for p in parts]), lower, upper)


@pytest.mark.parametrize(
    ("family", "source"),
    [
        (knapsack, "compiled"),
        (packing, "tree"),
        (assignment, "compiled"),
        (labels_with_conflicts, "search"),
        (independent_parts, "tree"),
    ],
)
def test_auto_matches_highs_and_rarely_needs_the_solver(family, source):
    rng, amortizer = np.random.default_rng(1), Amortizer()
    constraints = family(rng)
    objectives = rng.normal(1, 1, (25, constraints.A.shape[1]))
    answers = amortizer.solve_many(objectives, constraints)
    assert set(answers.statuses) == {"optimal"}
    assert answers.values == pytest.approx([highs_optimum(c, constraints) for c in objectives])
    assert all((np.array(constraints.residual(x)) >= 0).all() for x in answers.x)
    assert source in answers.sources
    assert amortizer.counts["solver_calls"] <= 5


def test_unlike_programs_share_the_work_on_their_parts():
    rng, amortizer = np.random.default_rng(0), Amortizer()
    pool = [knapsack(rng) for _ in range(3)]
    for _ in range(40):
        parts = [pool[at] for at in rng.integers(0, 3, 4)]
        matrix = sparse.block_diag([sparse.csr_array(part.A) for part in parts])
        constraints = LinearConstraint(matrix, ub=np.concatenate([part.ub for part in parts]))
        objective = rng.random(120)
        answer = amortizer.solve(objective, constraints)
    assert answer.value == pytest.approx(highs_optimum(objective, constraints))
    assert answer.source == "compiled"
    assert (amortizer.counts["decomposed"], amortizer.counts["compilations"]) == (40, 3)


@pytest.mark.parametrize("scheme", ["thm1", "thm2", "thm3"])
def test_the_theorems_hit_exactly_when_the_papers_loop_does(scheme):
    """The paper's one-at-a-time loop, with HiGHS for the cones, though all rows come at once."""
    objectives = np.random.default_rng(3).random((120, 5))
    constraints = LinearConstraint([[1, 1, 1, 0, 0], [0, 0, 1, 1, 1]], ub=1)
    answers, cached = Amortizer(scheme).solve_many(objectives, constraints), {}
    for objective, answer in zip(objectives, answers, strict=True):
        signs, proofs = 2 * answer.x - 1, cached.setdefault(tuple(answer.active), [])
        columns, free = np.array(proofs).reshape(-1, 5).T, np.zeros(len(proofs))
        if scheme == "thm1" or not proofs:
            holds = any((signs * (objective - proof) >= 0).all() for proof in proofs)
        elif scheme == "thm2":
            holds = linprog(free, A_eq=columns, b_eq=objective).success
        else:
            holds = linprog(free, signs[:, None] * columns, signs * objective).success
        assert (answer.source != "solver") == holds
        proofs += [] if holds else [objective]
    assert (answers.sources != "solver").sum() > 10


def test_a_margin_covers_what_theorem_1_does_not_and_its_solve_is_counted():
    amortizer, pick_one = Amortizer("margin"), LinearConstraint([[1, 1, 1]], 1, 1)
    answers = amortizer.solve_many([[5, 1, 0], [4, 3, 0], [3, 4, 0]], pick_one)
    assert answers.sources.tolist() == ["solver", "margin", "solver"]
    assert amortizer.counts["solver_calls"] == 4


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
    program, amortizer = market_split(), Amortizer(scheme, time_limit=seconds)
    constraints = LinearConstraint(program["a_dense"], ub=program["upper"])
    first, again = amortizer.solve_many([program["objective"]] * 2, constraints)
    assert {first.status, again.status} <= {"feasible", "unknown"}
    assert again.source == "solver"
    found = Amortizer(time_limit=0.1).solve(program["objective"], constraints).value
    assert first.bound >= max(found or 0, first.value or 0)
    assert (first.active is None) == (first.status == "unknown")


def test_the_network_answers_feasibly_with_a_true_bound():
    rng, amortizer = np.random.default_rng(0), Amortizer("net", support=20)
    constraints = labels_with_conflicts(rng)
    objectives = rng.random((60, 120))
    objectives[40:, 0] = -np.inf
    answers, optima = (
        amortizer.solve_many(objectives, constraints),
        Amortizer().solve_many(objectives, constraints),
    )
    by_net = answers.sources == "net"
    assert by_net[20:].any() and not by_net[:20].any()
    assert set(answers.statuses[by_net]) == {"feasible"}
    assert all((np.array(constraints.residual(x)) >= 0).all() for x in answers.x)
    assert (answers.values <= optima.values + 1e-9).all() and (
        optima.values <= answers.bounds + 1e-9
    ).all()
    assert not answers.x[40:, 0].any()


def test_theorem_2_finds_combinations_of_many_proofs():
    rng, amortizer = np.random.default_rng(0), Amortizer("thm2")
    pairs = LinearConstraint(np.kron(np.eye(15), np.ones((1, 2))), 1, 1)
    cached = np.tile([5, 0], 15) + rng.uniform(-1, 1, (60, 30))
    amortizer.solve_many(cached, pairs)
    assert set(amortizer.solve_many(rng.random((20, 60)) @ cached, pairs).sources) == {"thm2"}


@pytest.mark.parametrize("scheme", ["auto", "baseline", "thm3", "margin"])
def test_rows_of_nothing_but_the_largest_mask(scheme):
    """`np.nan_to_num(-inf)` gives this value. Scaling by it overflowed, and hung the LP."""
    mask, inf = -np.finfo(float).max, -np.inf
    rows = LinearConstraint([[6, 7, 1, 7, 4, 5, 6], [3, 8, 1, 3, 4, 5, 4]], [12, 9], [18, 14])
    answers = Amortizer(scheme).solve_many([[inf, inf, mask, mask, inf, mask, mask]] * 5, rows)
    assert set(answers.statuses) == {"optimal"}
    assert set(answers.x.sum(axis=1)) == {3}


def test_a_long_chain_of_implications_is_followed_to_its_end():
    n, order = 6000, np.random.default_rng(0).permutation(6000)
    chain = sparse.vstack([sparse.eye(n - 1, n) - sparse.eye(n - 1, n, 1), sparse.eye(1, n, n - 1)])
    constraints = LinearConstraint(chain.tocsr()[:, order], np.append(np.zeros(n - 1), 1), np.inf)
    answer = Amortizer().solve(-np.ones(n), constraints)
    assert (answer.value, answer.source) == (-n, "relaxation")
