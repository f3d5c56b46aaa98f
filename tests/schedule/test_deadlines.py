"""Gaps and time limits. Time is made up here, so that no test depends on the machine."""

import itertools
import threading
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer, Outcome, write_corpus
from amortize_cli.base import clock
from amortize_cli.base.settings import Settings
from amortize_cli.methods.solver import cpsat, running
from amortize_cli.problem.dive import easy_answer
from amortize_cli.problem.structure import Problem
from amortize_cli.runs.options import RunOptions
from amortize_cli.runs.run import run_corpus
from amortize_cli.schedule.batch import Batch
from amortize_cli.structures import Clusters, Tree
from tests import classes, truth
from tests.corpora import highs_optimum, market_split, obeys, side_by_side, solutions, write
from tests.enumeration import EXACT, SEEDS, name
from tests.workbench import class_of, noted, table

INSTANT = 1e-9


class SlowSolver:
    """Each solve takes what it is given, or `needs` seconds if that is less, on a false clock."""

    def __init__(self, monkeypatch, needs):
        self.now, self.needs = 0.0, needs
        monkeypatch.setattr(clock, "now", lambda: self.now)

    def __call__(self, constraints):
        solver, model = self, cpsat.CpSat()(constraints)

        class Model:
            def solve(self, request):
                needs = solver.needs(constraints)
                solver.now += min(needs, request.time_limit)
                if needs > request.time_limit:
                    return Outcome("unknown")
                return model.solve(request._replace(time_limit=None))

        return Model()


def check_within(answer, objective, feasible, gap):
    truth.check(answer, objective, feasible, exact=False)
    if answer.status == "feasible":
        slack = 1e-14 * abs(Fraction(answer.value))
        assert (
            Fraction(answer.bound) - Fraction(answer.value)
            <= gap * abs(Fraction(answer.value)) + slack
        )


def test_an_answer_is_within_its_gap(new_amortizer):
    for seed in SEEDS[::2]:
        rng = np.random.default_rng(seed)
        given, gap = truth.any_constraints(rng, seed // 2), rng.choice([0.001, 0.05, 0.5, 1])
        feasible, amortizer = truth.feasible_set(given), new_amortizer(gap=gap)
        objectives = [truth.random_objectives, truth.tied_objectives][seed % 4 == 0](
            rng, given.A.shape[1], 8
        )
        locks = np.array(
            [truth.random_locks(rng, feasible, given.A.shape[1]) & (at > 4) for at in range(8)]
        )
        answers = amortizer.solve_many(objectives, given, required=locks)
        for answer, objective, own in zip(answers, objectives, locks, strict=True):
            with noted(f"seed {seed}: {objective.tolist()} got {answer}"):
                check_within(answer, objective, truth.with_locks(feasible, own), gap)


@pytest.mark.parametrize("scheme", ["auto", "baseline", "thm1"])
@pytest.mark.parametrize("make", [classes.packing, classes.independent_parts, classes.knapsack])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_gap_is_of_the_value_with_its_constant(scheme, make, sign, tmp_path, amortize):
    rng = np.random.default_rng(0)
    given = make(rng)
    objectives = (np.abs(given.A).sum(0) + 30) * rng.uniform(0.9, 1.1, (6, given.A.shape[1]))
    optima = np.array([highs_optimum(own, given) for own in objectives])
    offsets = -optima * [0, 0, 0.5, 0.9, 1, 3]
    sense = "max" if sign > 0 else "min"
    write_corpus("c.parquet", sign * objectives, given, sense=sense, offset=sign * offsets)
    amortize("run", "c.parquet", "--out", "out", "--scheme", scheme, "--gap", "0.1")
    found = solutions()
    values, bounds = sign * np.array(found["value"]), sign * np.array(found["bound"])
    assert (values <= optima + offsets + 1e-6).all() and (bounds >= optima + offsets - 1e-6).all()
    assert (bounds - values <= 0.1 * np.abs(values)).all()
    assert "feasible" in found["status"] or make is classes.knapsack


def test_what_a_gap_leaves_unproven_is_no_evidence(tmp_path):
    rng = np.random.default_rng(1)
    given = classes.packing(rng)
    objectives = given.A.sum(0) * rng.uniform(0.9, 1.1, (5, 22))
    with Amortizer("thm1", cache=tmp_path, gap=0.3) as loose:
        assert "feasible" in loose.solve_many(objectives, given).statuses
    exact = Amortizer("thm1", cache=tmp_path).solve_many(objectives, given)
    assert exact.values == pytest.approx([highs_optimum(own, given) for own in objectives])


def test_the_best_few_within_a_gap():
    rng = np.random.default_rng(2)
    given = classes.packing(rng)
    objective = given.A.sum(0) * rng.uniform(0.9, 1.1, 22)
    true, found = (
        Amortizer(*options[:1], gap=options[1]).best(objective, given, 6)
        for options in (("auto", None), ("baseline", 0.2))
    )
    assert "feasible" in found.statuses and len({tuple(own.active) for own in found}) == 6
    assert (np.diff(found.values) <= 0).all() and (found.values <= true.values).all()
    assert (found.bounds >= true.values).all() and (found.bounds <= 1.2 * found.values).all()


@pytest.mark.parametrize("options", EXACT[:4], ids=name)
def test_whatever_a_program_gets_without_time_is_true(options):
    amortizer, statuses = Amortizer(**options, time_limit=INSTANT), set()
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        given = truth.any_constraints(rng, seed)
        feasible, objectives = (
            truth.feasible_set(given),
            truth.random_objectives(rng, given.A.shape[1], 6),
        )
        locks = np.array(
            [truth.random_locks(rng, feasible, given.A.shape[1]) & (at > 2) for at in range(6)]
        )
        answers = amortizer.solve_many(objectives, given, required=locks)
        for answer, objective, own in zip(answers, objectives, locks, strict=True):
            left = truth.with_locks(feasible, own)
            with noted(f"seed {seed}: {objective.tolist()}, {own} got {answer}"):
                if answer.status == "unknown":
                    assert all(
                        value <= answer.bound
                        for value in truth.exact_values(objective, left).values()
                    )
                else:
                    truth.check(answer, objective, left, exact=False)
        statuses.update(answers.statuses)
    assert "feasible" in statuses or options["scheme"] == "auto"


def test_parts_share_one_time_limit(monkeypatch):
    rng, solver = np.random.default_rng(3), SlowSolver(monkeypatch, lambda constraints: 50)
    given = side_by_side([classes.packing(rng) for _ in range(10)])
    with table({}):
        answers = Amortizer(time_limit=1, solver=solver).solve_many(rng.random((3, 220)), given)
        assert answers.statuses.tolist() == ["feasible"] * 3
    assert 2.9 < solver.now < 3.01 and all(obeys(x, given) for x in answers.x)


def test_a_slow_part_gets_the_time_that_the_others_leave(monkeypatch):
    rng = np.random.default_rng(4)
    solver = SlowSolver(
        monkeypatch, lambda constraints: 0.6 if constraints.variables == 5 else 0.001
    )
    small = LinearConstraint(rng.integers(3, 9, (2, 5)), ub=12)
    given = side_by_side([small, *(classes.packing(rng) for _ in range(6))])
    with table({}):
        assert (
            Amortizer(time_limit=1, solver=solver).solve(rng.random(137), given).status == "optimal"
        )


@pytest.mark.parametrize("scheme", ["baseline", "margin"])
def test_rounds_of_lazy_rows_and_ranks_share_one_time_limit(monkeypatch, scheme):
    solver, given = (
        SlowSolver(monkeypatch, lambda constraints: 0.3),
        LinearConstraint(np.ones(9), ub=9),
    )
    amortizer = Amortizer(scheme, time_limit=1, solver=solver)

    def one_fewer(x):
        return LinearConstraint(np.ones(9), ub=x.sum() - 1) if x.sum() > 2 else None

    answer = amortizer.solve(np.arange(1.0, 10), given, lazy=one_fewer)
    assert solver.now < 1.01 and answer.status == "feasible" and answer.value <= 17 <= answer.bound
    found = amortizer.best(np.arange(1.0, 10), given, 50)
    assert solver.now < 2.01 and found.values[:3].tolist() == [45, 44, 43]
    assert len(found) < 50 and found[-1].status == "unknown" and found[-1].bound >= 42


def test_a_huge_knapsack_gets_an_answer_without_time():
    rng = np.random.default_rng(5)
    weights = rng.integers(1000, 100_000, 10_000)
    given = LinearConstraint(sparse.csr_array(weights[None]), ub=weights.sum() // 2)
    for scheme in ("auto", "baseline"):
        answer = Amortizer(scheme, time_limit=INSTANT).solve(weights + 1000.5, given)
        assert answer.status in ("feasible", "optimal") and obeys(answer.x, given)
        assert answer.value >= 0.9 * weights.sum() / 2


@pytest.mark.parametrize(("structure", "shape"), [(Tree(), (12, 13)), (Clusters(), (60, 60))])
def test_lazy_structures_get_an_answer_without_time(structure, shape):
    scores = np.random.default_rng(6).normal(size=shape)
    found = Amortizer("baseline", time_limit=INSTANT).decode(scores[None], structure)
    assert found.statuses[0] == "feasible" and found.values[0] <= found.bounds[0]


@pytest.mark.parametrize(
    "make", [classes.packing, classes.assignment, classes.labels_with_conflicts]
)
def test_a_dive_finds_an_answer_to_packings_and_assignments(make):
    rng = np.random.default_rng(7)
    given = make(rng)
    for sign, _ in itertools.product((1, -1), range(3)):
        assert obeys(
            easy_answer(Problem(class_of(given)), sign * rng.random(given.A.shape[1])), given
        )


def test_a_dive_covers_a_set_without_taking_all():
    rng = np.random.default_rng(8)
    given = LinearConstraint(rng.random((40, 100)) < 0.1, lb=1)
    chosen = easy_answer(Problem(class_of(given)), -rng.random(100))
    assert obeys(chosen, given) and chosen.sum() < 30


def test_a_gap_is_not_of_what_cancels():
    scores = [1e15, -1e15, 2.2, 12.3, 3.9, -9.4, 14.8, 4.2, 0.3, 6.9, -6.9, 11.6]
    weights = [
        [1, 1, 16, 27, 17, 5, 27, 19, 14, 19, 5, 25],
        [1, 1, 1, 20, 10, 25, 20, 8, 22, 3, 15, 22],
    ]
    answer = Amortizer(gap=0.01).solve(scores, LinearConstraint(weights, ub=[88, 74]), required=[1])
    assert answer.bound <= 1.01 * answer.value


def test_a_rank_of_value_0_is_solved_to_the_end():
    found = Amortizer("baseline", gap=0.3).best(
        [1.2, 0.7, 1.4], LinearConstraint([3, 7, 4], ub=7), 12
    )
    assert (found[-1].status, found[-1].value, found[-1].bound) == ("optimal", 0, 0)


def test_a_list_of_trees_ends_with_its_time():
    scores = np.random.default_rng(9).normal(size=(1, 100, 101))
    found = Amortizer(time_limit=INSTANT).decode(scores, Tree(), k=5000)
    assert found.statuses[0, 0] == "optimal" and found.statuses[0, -1] == "unknown"


def test_a_solver_that_overruns_is_not_waited_for(monkeypatch):
    release, started, real = threading.Event(), [], running.sat.SolveWrapper

    class Deaf(real):
        def solve(self, proto):
            started.append(self)
            release.wait()
            return real.solve(self, proto)

    monkeypatch.setattr(running.sat, "SolveWrapper", Deaf)
    weights = np.arange(3000) % 50 + 1
    amortizer, given = Amortizer("baseline", time_limit=0.4), LinearConstraint(weights, ub=9000)
    try:
        answer, *_ = amortizer.solve_many([weights + 0.5] * 4, given)
    finally:
        release.set()
    assert len(started) == running.MAX_LEFT_BEHIND
    assert answer.status == "feasible" and obeys(answer.x, given)


@pytest.mark.parametrize("best", [None, 2])
def test_a_slow_solver_tells_its_best_answer_so_far(amortize, monkeypatch, best):
    seen, real = [], Batch.slow_programs

    def until_one_has_figures(self, seconds):
        seen.extend(own for own in real(self, 0) if np.isfinite(own[2:]).all())
        if seen:
            raise KeyboardInterrupt
        return []

    monkeypatch.setattr(Batch, "slow_programs", until_one_has_figures)
    write("c.jsonl", [market_split()])
    with pytest.raises(KeyboardInterrupt):
        run_corpus(RunOptions((Path("c.jsonl"),), Settings("baseline", best=best), out=Path("out")))
    ((row, _, value, bound),) = seen
    assert row == 0 and value != bound


@pytest.mark.parametrize(("seconds", "status"), [(1e9, "feasible"), (0.0, "optimal")])
def test_a_large_objective_of_a_wide_range_is_refined_only_if_there_is_time(
    monkeypatch, seconds, status
):
    monkeypatch.setattr(cpsat, "REFINING_SECONDS", seconds)
    scores = np.append(1e17, np.random.default_rng(10).random(2999))
    answer = Amortizer("baseline", time_limit=600).solve(
        scores, LinearConstraint(np.ones(3000), ub=2)
    )
    assert answer.status == status and answer.bound >= 1e17
    assert status == "feasible" or answer.active.tolist() == [0, 1 + scores[1:].argmax()]


def test_a_gap_spares_the_refining_of_a_wide_range():
    scores, amortizer = (
        np.append(1e17, np.random.default_rng(11).random(29)),
        Amortizer("baseline", gap=0.05),
    )
    answer = amortizer.solve(scores, LinearConstraint(np.ones(30), ub=3))
    assert (answer.status, amortizer.counts["solver_calls"]) == ("feasible", 1)
    assert answer.value <= answer.bound <= 1.05 * answer.value


def test_what_a_solver_tells_on_its_way_is_kept():
    class Forgetful:
        def __init__(self, constraints):
            pass

        def solve(self, request):
            request.progress(np.array([0, 1, 1, 0]), None)
            return Outcome("unknown")

    answer = Amortizer("baseline", solver=Forgetful).solve(
        [4, 5, 7, 6], LinearConstraint([3, 4, 5, 6], ub=9)
    )
    assert (answer.status, answer.value) == ("feasible", 12) and answer.bound > 12
