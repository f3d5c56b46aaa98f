"""Driving one method, one stage or the engine, below the API."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np

from amortize_cli import Amortizer, Constraints, Solutions
from amortize_cli.methods.table import METHODS
from amortize_cli.problem.constraints import Rows
from amortize_cli.problem.limits import LIMIT, Limits
from amortize_cli.problem.structure import Problem
from amortize_cli.problem.work import OPTIMAL, Offers
from amortize_cli.proof.verdict import PASS_ON, judge
from amortize_cli.schedule import schemes
from amortize_cli.schedule.matrix import load_matrix, values_and_bounds
from amortize_cli.schedule.scheduler import Slot
from tests import truth
from tests.corpora import obeys

# An effort that no program here should need.
AMPLE = 2e9


def class_of(constraints):
    return Amortizer().prepare(constraints)


def integer_rows(matrix, lower, upper):
    matrix = np.asarray(matrix, np.int64)
    rows, columns = matrix.nonzero()
    indptr = np.searchsorted(rows, np.arange(len(matrix) + 1))
    parts = indptr, columns, matrix[rows, columns], lower, upper
    return Rows(*(np.array(part, np.int64) for part in parts))


def integer_class(matrix, lower, upper):
    return Constraints(np.shape(matrix)[1], integer_rows(matrix, lower, upper))


def work_of(objectives):
    return load_matrix(np.array(objectives, np.float64))


def limited(work, limits):
    """Give each program a list of limits, each as a cell and its two bounds."""
    work.facts["is_narrowed"] |= np.array([len(own) > 0 for own in limits])
    listed = np.array([(*limit, 0) for own in limits for limit in own], LIMIT)
    return work._replace(limits=Limits(np.cumsum([0, *map(len, limits)]), listed))


def solutions_of(work):
    figures = values_and_bounds(1.0, work)
    return Solutions(work.chosen, work.facts, figures)


@contextmanager
def table(methods):
    """Give `auto` only the argmax and these methods. Sources must be read within the block."""
    with patch.dict(METHODS, {"relaxation": METHODS["relaxation"], **methods}, clear=True):
        yield


def only_stages(*kept):
    """Return `auto` with only its first and last stage and these, by type or by method's name.

    None of them has to pay its way, so that the scheduler's constants cannot hide one.
    """

    def scheme(context):
        scheduler = schemes.auto(context)
        first, *middle, last = (slot.stage for slot in scheduler.slots)
        middle = [stage for stage in middle if getattr(stage, "name", type(stage)) in kept]
        scheduler.slots[:] = map(Slot, (first, *middle, last))
        return scheduler

    return scheme


def plan_of(method, constraints, budget=AMPLE):
    """Return None if the method does not apply, or finds the budget too small."""
    problem = Problem(constraints)
    return method.likely_cost(problem) and method.prepare(problem, budget).plan


def offers_of(plan, work, budget=AMPLE, scratch=None, programs=None):
    """Ask until every program has an offer, and return their assignments and gaps."""
    scratch, chosen, gaps = {} if scratch is None else scratch, [], []
    programs = np.arange(len(work.facts)) if programs is None else programs
    while len(programs):
        offers = plan.answer(work, programs, budget, scratch)
        assert 1 <= len(offers.gap) <= len(programs) and 0 <= offers.effort < np.inf
        assert offers.chosen.shape == (len(offers.gap), work.chosen.shape[1])
        chosen.append(offers.chosen), gaps.append(offers.gap)
        programs = programs[len(offers.gap) :]
    return np.concatenate(chosen), np.concatenate(gaps)


def judged(constraints, work, programs, chosen, gaps, ending=PASS_ON):
    """Return the programs that these offers leave open."""
    offers = Offers(np.array(chosen, np.uint8), np.array(gaps, np.float64))
    return judge(constraints, work, programs, offers, np.zeros(1, np.uint8), ending)


def hold_offers_against_enumeration(plan, constraints, objectives, feasible, budgets=(AMPLE,)):
    """Check every gap and every verdict exactly, and return the statuses.

    What stays open is offered again under the next budget, with the answer that it has so far.
    """
    work, scratch, programs = work_of(objectives), {}, np.arange(len(objectives))
    for budget in budgets:
        if not len(programs):
            break
        chosen, gaps = offers_of(plan, work, budget, scratch, programs)
        for program, offer, gap in zip(programs, chosen, gaps.tolist(), strict=True):
            with noted(f"budget {budget}: {objectives[program].tolist()} got {offer}, gap {gap}"):
                truth.check_gap(offer, gap, work.sharpened[program], feasible)
        programs = judged(constraints, work, programs, chosen, gaps)
    answers = solutions_of(work)
    for objective, answer in zip(objectives, answers, strict=True):
        if answer.status != "open":
            with noted(f"{objective.tolist()} got {answer}"):
                truth.check(answer, objective, feasible)
    return answers.statuses.tolist()


def hold_offers_against_optima(plan, given, objectives, optima, budget=AMPLE, scratch=None):
    """The same with optima that are right to about 1e-6. Return which programs were proven."""
    work = work_of(objectives)
    chosen, gaps = offers_of(plan, work, budget, scratch)
    values = np.where(chosen, objectives, 0).sum(axis=1)
    assert (values + gaps >= np.array(optima) - 1e-9).all()
    judged(class_of(given), work, np.arange(len(gaps)), chosen, gaps)
    is_proven = work.facts["status"] == OPTIMAL
    assert all(obeys(x, given) for x in chosen[is_proven])
    assert np.allclose(values[is_proven], np.array(optima)[is_proven], rtol=0, atol=1e-5)
    return is_proven


@contextmanager
def noted(note):
    try:
        yield
    except (AssertionError, KeyError) as error:
        error.add_note(note)
        raise
