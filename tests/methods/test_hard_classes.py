"""What the simplex keeps for a hard class makes later programs cheaper, and never wrong."""

import copy
import itertools

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

from amortize_cli.methods.simplex import lesson
from amortize_cli.methods.simplex.habits import Habits
from amortize_cli.methods.simplex.study import Study
from benchmarks.families import FAMILIES
from tests.corpora import highs_optimum
from tests.methods.test_simplex import NONE, SIMPLEX
from tests.workbench import (
    AMPLE,
    class_of,
    hold_offers_against_optima,
    integer_class,
    integer_rows,
    limited,
    offers_of,
    plan_of,
    work_of,
)


def hard_from_the_start(variables):
    """Tiny classes would take too long to show that they are."""
    return {"study": Study(Habits.first(variables).for_hard_class(np.zeros(variables, np.uint8)))}


def cut_count(scratch):
    return len(scratch["study"].cuts.pool.merits)


def nearby_conflicts(rng, n=90, reach=0.18):
    """A stable set, edge by edge, in a graph that is full of cliques."""
    places, unit = rng.random((n, 2)), np.eye(n)
    pairs = itertools.combinations(range(n), 2)
    edges = [unit[a] + unit[b] for a, b in pairs if np.hypot(*(places[a] - places[b])) < reach]
    return LinearConstraint(np.array(edges), ub=1), rng.uniform(0.5, 1.5, (60, n))


def aggregated_facilities(rng, sites=12, customers=30):
    """One big-M row for each site."""
    served = np.hstack([np.zeros((customers, sites)), np.kron(np.eye(customers), np.ones(sites))])
    opened = np.hstack([-customers * np.eye(sites), np.tile(np.eye(sites), customers)])
    lower, upper = (np.repeat(ends, [customers, sites]) for ends in ([1, -np.inf], [1, 0]))
    distance = np.linalg.norm(rng.random((customers, 1, 2)) - rng.random((sites, 2)), axis=2)
    costs = np.append(np.ones(sites), distance)
    objectives = -costs * rng.uniform(0.5, 1.5, (100, len(costs)))
    return LinearConstraint(np.vstack([served, opened]), lower, upper), objectives


def generalised_assignment(rng, agents=6, jobs=36):
    weights = rng.integers(5, 25, (jobs, agents))
    loads = np.tile(np.eye(agents), jobs) * weights.ravel()
    matrix = np.vstack([np.kron(np.eye(jobs), np.ones(agents)), loads])
    upper = np.append(np.ones(jobs), 0.8 * weights.sum(axis=0) // agents)
    given = LinearConstraint(matrix, np.repeat([1, 0], [jobs, agents]), upper)
    return given, -rng.uniform(10, 50, (20, jobs * agents))


def lp_counts(plan, objectives, scratch):
    work = work_of(objectives)
    each = np.arange(len(objectives))[:, None]
    return [plan.answer(work, program, AMPLE, scratch).lp_calls for program in each]


@pytest.mark.parametrize("make", [nearby_conflicts, aggregated_facilities, generalised_assignment])
def test_the_first_programs_take_fewer_lps_once_the_class_has_learned(make):
    given, objectives = make(np.random.default_rng(0))
    plan, scratch = plan_of(SIMPLEX, class_of(given)), {}
    first = sum(lp_counts(plan, objectives[[at]], {})[0] for at in range(6))
    lp_counts(plan, objectives[6:], scratch)
    assert sum(lp_counts(plan, objectives[:6], copy.deepcopy(scratch))) < first / 2
    optima = [highs_optimum(objective, given) for objective in objectives[:3]]
    assert hold_offers_against_optima(plan, given, objectives[:3], optima, AMPLE, scratch).all()
    assert len(scratch["study"].cuts.pool.rows.data) <= lesson.POOL_ENTRIES + plan.problem.size


def test_a_lone_program_gets_cuts_within_its_own_turn():
    """Without them, its tree would take more than the budget."""
    given, objectives = nearby_conflicts(np.random.default_rng(0), 150, 0.15)
    plan, optima = plan_of(SIMPLEX, class_of(given)), [highs_optimum(objectives[0], given)]
    assert hold_offers_against_optima(plan, given, objectives[:1], optima, 1e8).all()


def test_reruns_agree():
    given, objectives = aggregated_facilities(np.random.default_rng(1))
    plan = plan_of(SIMPLEX, class_of(given))
    assert lp_counts(plan, objectives, {}) == lp_counts(plan, objectives, {})


def test_cuts_that_cost_more_than_they_save_go_unused():
    rng = np.random.default_rng(0)
    weights = rng.integers(100, 10_000, (5, 60))
    plan = plan_of(SIMPLEX, class_of(LinearConstraint(weights, ub=weights.sum(axis=1) // 3)))
    offers_of(plan, work_of(rng.random((300, 60))), AMPLE, scratch := {})
    assert cut_count(scratch) and scratch["study"].verdict < 0


@pytest.mark.parametrize("family", ["knapsack-3d", "lineup", "facilities", "coreference"])
def test_easy_classes_never_look_for_cuts(family):
    for block in FAMILIES[family](np.random.default_rng(0)):
        objectives = block.objectives if block.sense == "max" else -block.objectives
        plan = plan_of(SIMPLEX, class_of(block.constraints))
        offers_of(plan, work_of(objectives), AMPLE, scratch := {})
        assert "study" not in scratch


def tiny_class(rng, n=12):
    """Two knapsacks, some conflicts and a group. Returns the class and its feasible points."""
    matrix = np.zeros((15, n), np.int64)
    matrix[:2], matrix[2, :3] = rng.integers(-10, 60, (2, n)), 1
    for row in matrix[3:]:
        row[rng.choice(n, 2, replace=False)] = 1
    upper = np.append(np.abs(matrix[:2]).sum(axis=1) // 3, np.ones(13, int))
    every = np.array(list(itertools.product((0, 1), repeat=n)))
    feasible = every[(every @ matrix.T <= upper).all(axis=1)]
    return integer_class(matrix, np.full(15, -NONE), upper), feasible


def assert_optimal(offer, gap, objective, feasible):
    values = np.where(feasible, objective, 0).sum(axis=1)
    if not (values > -np.inf).any():
        assert gap == -np.inf
    else:
        assert 0 <= gap < 1e-7 and (feasible == offer).all(axis=1).any()
        assert objective[offer == 1].sum() > values.max() - 1e-7


@pytest.mark.parametrize("seed", range(8))
def test_what_masked_and_limited_programs_teach_holds_for_the_others(seed):
    rng = np.random.default_rng(seed)
    (constraints, feasible), count, n = tiny_class(rng), 400, 12
    rows, plan, scratch = constraints.rows, plan_of(SIMPLEX, constraints), hard_from_the_start(n)
    terms = feasible[:, rows.indices] * rows.data
    cells = np.hstack([feasible, np.add.reduceat(terms, rows.indptr[:-1], axis=1)])
    objectives = np.where(rng.random((count, n)) < 0.07, -np.inf, rng.normal(1, 0.5, (count, n)))
    limits = [
        [(cell, *np.sort(rng.choice(cells[:, cell], 2))) for cell in own]
        for own in (rng.choice(cells.shape[1], rng.integers(4)) for _ in range(count))
    ]
    work, most_cuts = limited(work_of(objectives), limits), 0
    for program, own in enumerate(limits):
        study = scratch["study"]
        study.credit, study.verdict, study.usual_effort = 0.0, 0.0, 1e7
        study.next_trial = 0.0 if program % 7 == 0 else np.inf
        offers = plan.answer(work, np.array([program]), AMPLE, scratch)
        obeys = np.ones(len(feasible), bool)
        for cell, low, high in own:
            obeys &= (low <= cells[:, cell]) & (cells[:, cell] <= high)
        assert_optimal(offers.chosen[0], offers.gap[0], objectives[program], feasible[obeys])
        most_cuts = max(most_cuts, cut_count(scratch))
    assert most_cuts


@pytest.mark.parametrize("seed", range(4))
def test_cuts_pass_to_a_class_with_more_rows_and_never_back(seed):
    """The two classes share one scratch, and the narrower one's cuts are false for the wider."""
    rng = np.random.default_rng(seed)
    (wide, feasible), scratch = tiny_class(rng), hard_from_the_start(12)
    weights = rng.integers(5, 20, 12)
    narrow = wide.with_rows(integer_rows([weights], [0], [30]))
    for constraints, points in 3 * [(wide, feasible), (narrow, feasible[feasible @ weights <= 30])]:
        plan, objectives = plan_of(SIMPLEX, constraints), rng.normal(1, 0.3, (30, 12))
        if earlier := scratch["study"].cuts:
            kept = lesson.cuts_for(plan.problem, plan.model, earlier).pool
            assert len(kept.merits) == (cut_count(scratch) if constraints is narrow else 0)
        scratch["study"].credit, scratch["study"].verdict = 0.0, 0.0
        offers = offers_of(plan, work_of(objectives), AMPLE, scratch)
        for offer, gap, objective in zip(*offers, objectives, strict=True):
            assert_optimal(offer, gap, objective, points)
        assert cut_count(scratch)


def test_rows_that_are_usually_dear_shorten_the_root():
    block = next(FAMILIES["set-cover"](np.random.default_rng(0)))
    plan, work = plan_of(SIMPLEX, class_of(block.constraints)), work_of(-block.objectives[:80])
    offers_of(plan, work, AMPLE, scratch := {}, np.arange(10, 80))
    first, learned = (
        sum(plan.model.solve_root(work, one, AMPLE, habits)[1] for one in np.arange(10)[:, None])
        for habits in (Habits.first(300), scratch["study"].habits)
    )
    assert learned < 0.7 * first
