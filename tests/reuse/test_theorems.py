"""The papers' theorems hit where they should."""

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, linprog

from amortize_cli import Amortizer
from tests.workbench import table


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


def test_a_margin_covers_what_theorem_1_does_not():
    amortizer, pick_one = Amortizer("margin"), LinearConstraint([[1, 1, 1]], 1, 1)
    answers = amortizer.solve_many([[5, 1, 0], [4, 3, 0], [3, 4, 0]], pick_one)
    assert answers.sources.tolist() == ["solver", "margin", "solver"]
    assert amortizer.counts["solver_calls"] == 2


def test_a_second_best_that_no_method_lists_is_a_solver_call():
    with table({}):
        amortizer, pick_one = Amortizer("margin"), LinearConstraint([[1, 1, 1]], 1, 1)
        answers = amortizer.solve_many([[5, 1, 0], [4, 3, 0], [3, 4, 0]], pick_one)
        assert answers.sources.tolist() == ["solver", "margin", "solver"]
    assert amortizer.counts["solver_calls"] == 4


def test_theorem_2_finds_combinations_of_many_proofs():
    rng, amortizer = np.random.default_rng(0), Amortizer("thm2")
    pairs = LinearConstraint(np.kron(np.eye(15), np.ones((1, 2))), 1, 1)
    cached = np.tile([5, 0], 15) + rng.uniform(-1, 1, (60, 30))
    amortizer.solve_many(cached, pairs)
    assert set(amortizer.solve_many(rng.random((20, 60)) @ cached, pairs).sources) == {"thm2"}
