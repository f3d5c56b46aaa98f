"""The scheduler, with made-up methods whose efforts are known."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer, Outcome
from amortize_cli.methods.protocol import Cost, Prepared
from amortize_cli.problem.work import Offers
from amortize_cli.schedule import constants
from tests import truth
from tests.corpora import market_split
from tests.enumeration import SEEDS, hold_against_enumeration
from tests.workbench import table

N, K = 30, 5
CHOOSE = LinearConstraint(np.ones((1, N)), K, K)


@dataclass
class Method:
    """It is its own plan, and makes `offer(objective)` for one program at a time."""

    offer: object
    each: float = 1e3
    efforts: list = field(default_factory=list)
    brought: list = field(default_factory=list)  # each program's answer so far, and its gap
    nbytes = 0

    def likely_cost(self, problem):
        return Cost(0, self.each)

    def prepare(self, problem, budget):
        return Prepared(self, 0)

    def answer(self, work, programs, budget, scratch):
        facts = work.facts[programs[0]]
        if facts["has_answer"]:
            self.brought.append((work.chosen[programs[0]].tolist(), float(facts["gap"])))
        self.efforts.append(min(self.each, budget))
        chosen, gap = self.offer(work.sharpened[programs[0]])
        return Offers.single(np.array(chosen, np.uint8), gap, self.efforts[-1])


class Unplannable(Method):
    def prepare(self, problem, budget):
        self.efforts.append(budget)
        return Prepared(None, budget)


def nothing(objective):
    return np.zeros(len(objective)), np.inf


def best(objective):
    return objective >= np.sort(objective)[-K], 0.0


@dataclass
class Solver:
    effort: float
    calls: int = 0

    def __call__(self, constraints):
        return self

    def solve(self, request):
        self.calls += 1
        return Outcome("optimal", best(request.objective)[0], effort=self.effort)


class TimedOut(Solver):
    def solve(self, request):
        return Outcome("unknown")


def stream(count):
    """Their optima hardly ever repeat, so no theorem helps."""
    objectives = np.random.default_rng(0).uniform(1, 2, (count, N))
    return objectives, np.sort(objectives)[:, -K:].sum(axis=1)


def everything(objective):
    """Forbidden variables too. The gap is true where it means anything."""
    lost = sum(-score for score in objective.tolist() if score < 0)
    return np.ones(len(objective)), 2 * lost


def all_that_gain(objective):
    return objective > 0, 0.0


def forbidden_too(objective):
    return (objective > 0) | (objective == -np.inf), 0.0


@pytest.mark.parametrize("offer", [everything, all_that_gain, forbidden_too])
@pytest.mark.parametrize("stream", ["ordinary", "masked"])
def test_a_method_that_ignores_the_constraints_causes_no_wrong_answer(offer, stream):
    with table({"careless": (careless := Method(offer))}):
        hold_against_enumeration(Amortizer(), SEEDS[::4], stream=truth.STREAMS[stream])
    assert careless.efforts


@pytest.fixture
def no_easy_answer(monkeypatch):
    monkeypatch.setattr("amortize_cli.schedule.solver.easy_answer", lambda *_: None)


@pytest.mark.parametrize("chosen", [np.ones(N), np.arange(N) < K], ids=["too many", "forbidden"])
def test_a_lie_is_no_answer_even_if_there_is_no_other(chosen, no_easy_answer):
    objectives, _ = stream(20)
    objectives[:, 0] = -np.inf if chosen.sum() == K else 1
    with table({"liar": (liar := Method(lambda _: (chosen, 0.0)))}):
        answers = Amortizer(solver=TimedOut(0)).solve_many(objectives, CHOOSE)
    assert liar.efforts and set(answers.statuses) == {"unknown"} and not answers.x.any()


def test_an_answer_and_a_bound_outlive_the_methods_that_gave_up_and_the_solver(
    no_easy_answer,
):
    objective, first = np.arange(1.0, N + 1), np.arange(N) < K
    good = np.roll(first, -K - 1)  # K short of the optimum
    methods = {
        "finder": Method(lambda _: (good, 50.0)),
        "bounder": Method(lambda _: (first, objective @ good - objective @ first + 7.0)),
        "idler": Method(nothing),
    }
    with table(methods):
        answer = Amortizer(solver=TimedOut(0)).solve(objective, CHOOSE)
    assert methods["bounder"].brought[0] == (good.tolist(), 50)
    assert methods["idler"].brought[0] == (good.tolist(), pytest.approx(7))
    assert (answer.status, answer.x.tolist()) == ("feasible", good.tolist())
    assert (answer.value, answer.bound) == (objective @ good, pytest.approx(objective @ good + 7))


def test_they_outlive_the_time_limit_of_the_real_solver(
    no_easy_answer,
):
    """The objective is the sum of the rows, so the sum of their bounds limits it."""
    program, chosen = market_split(), np.arange(70) < 20
    value, bound = np.array(program["objective"]) @ chosen, sum(program["upper"])
    constraints = LinearConstraint(program["a_dense"], ub=program["upper"])
    with table({"finder": Method(lambda _: (chosen, bound - value))}):
        answer = Amortizer(time_limit=1e-9).solve(program["objective"], constraints)
    assert (answer.status, answer.value, answer.bound) == ("feasible", value, pytest.approx(bound))


@pytest.mark.parametrize("kind", [Method, Unplannable])
@pytest.mark.parametrize("price", [1e5, 1e8], ids=["cheap", "dear"])
@pytest.mark.parametrize("batch", [1, 1000])
def test_a_method_that_never_answers_wastes_a_small_share(kind, price, batch):
    (objectives, optima), idler, worker = stream(1000), kind(nothing, price), Method(best, price)
    with table({"idler": idler, "worker": worker}):
        amortizer = Amortizer(solver=(solver := Solver(100 * price)))
        batches = objectives.reshape(-1, batch, N)
        values = [amortizer.solve_many(some, CHOOSE).values for some in batches]
    assert np.concatenate(values) == pytest.approx(optima)
    useful = sum(worker.efforts) + solver.calls * solver.effort
    # A method has two places in `auto`, and a share in each.
    share = min(3 * constants.TRIAL_SHARE, 0.3)
    if kind is Unplannable and batch == 1:  # A loop bets on going on.
        share += min(constants.LOOP_FORECAST * constants.TRIAL_SHARE, 0.3)
    assert 0 < sum(idler.efforts) <= share * useful
    assert len(idler.efforts) < len(objectives) / 3


@pytest.mark.parametrize("price", [1e3, 1e7], ids=["cheap", "dear"])
def test_a_method_that_pays_gets_nearly_every_program(price):
    objectives, optima = stream(300)
    with table({"worker": Method(best, price)}):
        answers = Amortizer(solver=Solver(1e9)).solve_many(objectives, CHOOSE)
        assert (answers.sources == "worker").mean() > 0.9
    assert answers.values == pytest.approx(optima)


@dataclass
class Costly(Method):
    setup: float = 30 * 1e5
    is_sure: bool = False

    def likely_cost(self, problem):
        return Cost(self.setup, self.each, self.is_sure)


@pytest.mark.parametrize("is_sure", [False, True])
def test_only_a_plan_that_cannot_fail_may_cost_much_of_the_batch(is_sure):
    objectives, optima = stream(200)
    with table({"fast": Costly(best, setup=80 * 1e5, is_sure=is_sure), "slow": Method(best, 1e5)}):
        answers = Amortizer(solver=Solver(1e9)).solve_many(objectives, CHOOSE)
        assert ((answers.sources == "fast").mean() > 0.8) == is_sure
    assert answers.values == pytest.approx(optima)


@pytest.mark.parametrize("batch", [1, 1000])
def test_a_loop_gets_its_plan_about_as_soon_as_a_batch(batch):
    """The plan costs 30 slow answers, so nobody could know sooner than that that it pays."""
    objectives, slow = stream(1000)[0], Method(best, 1e5)
    with table({"fast": Costly(best), "slow": slow}):
        amortizer = Amortizer(solver=Solver(1e9))
        for some in objectives.reshape(-1, batch, N):
            amortizer.solve_many(some, CHOOSE)
    assert len(slow.efforts) <= 40


def test_a_method_that_fails_at_first_is_tried_again():
    (objectives, optima), worker = stream(600), Method(nothing, 1e5)
    with table({"worker": worker}):
        amortizer = Amortizer(solver=Solver(1e8))
        assert "worker" not in amortizer.solve_many(objectives[:200], CHOOSE).sources
        worker.offer = best
        answers = amortizer.solve_many(objectives[200:], CHOOSE)
        assert set(answers.sources[-100:]) == {"worker"}
    assert answers.values == pytest.approx(optima[200:])
