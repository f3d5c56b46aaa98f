"""Each method of the table on its own. A new one is tested without an edit here."""

import functools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from amortize_cli.methods.table import METHODS, SEARCHES
from benchmarks.families import FAMILIES
from tests import classes, truth
from tests.corpora import highs_answer, highs_optimum
from tests.enumeration import SEEDS
from tests.workbench import (
    AMPLE,
    class_of,
    hold_offers_against_enumeration,
    hold_offers_against_optima,
    noted,
    offers_of,
    plan_of,
    work_of,
)

# The searches of structures have their own tests.
FOR_MATRICES = [name for name in METHODS if name not in SEARCHES]
pytestmark = [pytest.mark.parametrize("name", FOR_MATRICES), pytest.mark.usefixtures("lp_for_all")]
# A diagram of most of the families would take far more.
PLAN_BUDGET = 5e7


@functools.cache
def tiny_class(seed):
    given = truth.any_constraints(np.random.default_rng(seed), seed)
    return class_of(given), truth.feasible_set(given)


def hold_on_tiny_classes(name, stream, budgets):
    statuses = []
    for seed in range(2 * len(SEEDS)):
        constraints, feasible = tiny_class(seed)
        if plan := plan_of(METHODS[name], constraints):
            objectives = stream(np.random.default_rng([seed, 1]), constraints.variables, 10)
            with noted(f"seed {seed}"):
                statuses += hold_offers_against_enumeration(
                    plan, constraints, objectives, feasible, budgets
                )
    return statuses


@pytest.mark.parametrize("stream", truth.STREAMS)
def test_every_gap_is_true_and_some_prove_an_optimum(name, stream):
    statuses = hold_on_tiny_classes(name, truth.STREAMS[stream], [AMPLE, AMPLE])
    assert statuses.count("optimal") >= len(statuses) / 10 > 0


@pytest.mark.parametrize("stream", truth.STREAMS)
def test_every_gap_is_true_when_the_budget_runs_out(name, stream):
    assert hold_on_tiny_classes(name, truth.STREAMS[stream], [1.0, 500.0, 1500.0, 6000.0])


@functools.cache
def large_programs():
    """By name: the constraints, a few objectives, and their optima by HiGHS."""
    rng, found = np.random.default_rng(0), {}

    def add(name, given, objectives):
        # A model that is sure of a feasible answer leaves no conflict.
        best = highs_answer(objectives[0], given)
        objectives = np.vstack([objectives, 2 * best - 1 + rng.uniform(-0.4, 0.4, len(best))])
        found[name] = given, objectives, [highs_optimum(c, given) for c in objectives]

    for at, (name, family) in enumerate(FAMILIES.items()):
        blocks = list(family(rng))
        block = blocks[len(blocks) // 3].first(3)
        block = block.shuffled(rng) if at % 2 else block
        add(name, block.constraints, block.objectives * (1 if block.sense == "max" else -1))
    for family in (classes.choose_some, classes.knapsack, classes.assignment):
        given = family(rng)
        add(f"small {family.__name__}", given, rng.normal(1, 1, (3, given.A.shape[1])))
    return found


def large_plans(name):
    for family, (given, objectives, optima) in large_programs().items():
        if plan := plan_of(METHODS[name], class_of(given), PLAN_BUDGET):
            yield family, plan, given, objectives, optima


def test_large_programs_match_highs(name):
    proven = []
    for family, plan, *programs in large_plans(name):
        with noted(family):
            for budget in (1e4, 1e5, 1e6):
                hold_offers_against_optima(plan, *programs, budget)
            proven += hold_offers_against_optima(plan, *programs).tolist()
    assert sum(proven) >= len(proven) / 5 > 0


def contents(value):
    """Everything that a plan holds, as values that can be compared."""
    if isinstance(value, np.ndarray):
        return value.tobytes()
    if isinstance(value, tuple | list):
        return [contents(part) for part in value]
    parts = value if isinstance(value, dict) else getattr(value, "__dict__", None)
    return value if parts is None else {key: contents(part) for key, part in parts.items()}


def test_answering_changes_neither_the_plan_nor_the_work(name):
    for family, plan, _, objectives, _ in large_plans(name):
        work = work_of(objectives)
        before = contents((plan, work))
        offers_of(plan, work, 1e5), offers_of(plan, work, 1e7)
        assert contents((plan, work)) == before, family


def test_two_threads_on_one_plan_agree_with_one_thread(name):
    barrier = threading.Barrier(2)

    def answer(plan, objectives, wait=barrier.wait):
        wait()
        return contents(offers_of(plan, work_of(objectives), 1e7))

    with ThreadPoolExecutor(2) as pool:
        for family, plan, _, objectives, _ in large_plans(name):
            streams = np.tile(objectives, (2, 1)), np.tile(objectives[::-1], (2, 1))
            alone = [answer(plan, stream, lambda: None) for stream in streams]
            assert list(pool.map(answer, [plan, plan], streams)) == alone, family


def test_a_plan_that_can_be_stored_answers_alike_from_its_bytes(name):
    method = METHODS[name]
    for _, plan, _, objectives, _ in large_plans(name) if hasattr(method, "VERSION") else ():
        loaded, work = method.from_bytes(method.to_bytes(plan)), work_of(objectives)
        assert contents(offers_of(loaded, work)) == contents(offers_of(plan, work))
