"""What `judge` makes of offers, honest or not."""

import itertools
import math

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

from amortize_cli.proof.verdict import APPROXIMATE, LAST_WORD, PASS_ON
from tests import truth
from tests.enumeration import SEEDS
from tests.workbench import class_of, judged, limited, solutions_of, work_of

PICK_ONE = LinearConstraint([[1, 1, 1]], 1, 1)


def offer(constraints, work, chosen, gap, ending=PASS_ON):
    """Make an offer for the only program, and return its answer so far."""
    still_open = judged(constraints, work, np.arange(1), [chosen], [gap], ending)
    answer = solutions_of(work)[0]
    assert len(still_open) == (answer.status == "open")
    return answer


@pytest.mark.parametrize("ending", [PASS_ON, LAST_WORD, APPROXIMATE])
@pytest.mark.parametrize("gap", [0.0, -1.0, 1.0, np.inf])
def test_exactly_the_feasible_offers_become_answers(ending, gap):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        given = truth.random_constraints(rng, 6)
        n, feasible = given.A.shape[1], truth.feasible_set(given)
        objective = np.where(rng.random(n) < 0.2, -np.inf, rng.normal(size=n))
        every = list(itertools.product((0, 1), repeat=n))
        allowed = truth.exact_values(objective, feasible)
        work = work_of([objective] * len(every))
        judged(class_of(given), work, np.arange(len(every)), every, [gap] * len(every), ending)
        is_allowed = np.array([y in allowed for y in every])
        assert (work.facts["has_answer"] == is_allowed).all()
        statuses = solutions_of(work).statuses
        assert set(statuses[~is_allowed]) <= {"open", "unknown"}
        assert ("optimal" in statuses) == (bool(allowed) and gap <= 0 and ending != APPROXIMATE)


@pytest.mark.parametrize("limit", [(1, 0, 0), (0, 1, 1), (3, 0, 1)])
def test_an_offer_beyond_a_programs_own_limits_is_no_answer(limit):
    constraints, work = class_of(LinearConstraint([[1, 1, 1]], ub=2)), work_of([[1, 2, 3]])
    assert offer(constraints, limited(work, [[limit]]), [0, 1, 1], 0, LAST_WORD).status == "unknown"


def test_a_claim_of_infeasibility_cannot_take_an_answer_away():
    constraints, work = class_of(PICK_ONE), work_of([[1, 2, 3]])
    offer(constraints, work, [0, 1, 0], 5)
    answer = offer(constraints, work, [0, 0, 0], -np.inf, LAST_WORD)
    assert (answer.status, answer.value, answer.bound) == ("feasible", 2, pytest.approx(7))


def test_a_program_that_needs_a_penalty_gets_it_back():
    constraints, work = class_of(PICK_ONE), work_of([[-1e30, -1e12, -np.inf]])
    assert offer(constraints, work, [0, 0, 0], -np.inf, LAST_WORD).status == "open"
    assert (work.sharpened == work.objectives).all()
    assert offer(constraints, work, [0, 1, 0], 0).value == -1e12


def test_one_offers_bound_proves_anothers_answer():
    for order in itertools.permutations([([0, 0, 1], np.inf), ([1, 1, 1], -3)]):
        constraints, work = class_of(PICK_ONE), work_of([[1, 2, 3]])
        first, second = (offer(constraints, work, *made) for made in order)
        assert (first.status, second.status, second.value) == ("open", "optimal", 3)


@pytest.mark.parametrize("stream", ["ordinary", "outsized", "tied"])
def test_true_offers_in_any_order_leave_the_best_answer_and_the_tightest_bound(stream):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        given = truth.random_constraints(rng, 5)
        n, feasible, constraints = given.A.shape[1], truth.feasible_set(given), class_of(given)
        for objective in truth.STREAMS[stream](rng, n, 8):
            work = work_of([objective])
            values = truth.exact_values(work.sharpened[0], itertools.product((0, 1), repeat=n))
            if not (allowed := values.keys() & set(feasible)):
                continue
            optimum, found, bounds = max(values[y] for y in allowed), [], []
            for at, y in enumerate(map(tuple, rng.choice(list(values), 4).tolist())):
                gap = math.nextafter(optimum - values[y], np.inf) + rng.choice([0.1, 2, np.inf])
                answer = offer(constraints, work, y, gap, LAST_WORD if at == 3 else PASS_ON)
                found += [values[y]] * (y in allowed)
                bounds.append(values[y] + (max(gap, 0) if work.facts["is_sharpened"][0] else gap))
                if answer.status != "open":
                    break
            noise = 1e-12 * (1 + float(max(map(abs, values.values()))))
            assert answer.bound <= min(bounds) + noise
            if found:
                truth.check(answer, objective, feasible, exact=False)
                assert values[tuple(answer.x)] >= max(found) - truth.tolerance(objective)
            else:
                assert answer.status == "unknown" and answer.bound >= optimum
