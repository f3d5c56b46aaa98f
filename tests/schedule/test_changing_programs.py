"""Limits for one program, and rows added to a class, held against enumeration."""

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

from amortize_cli.base.settings import Settings
from amortize_cli.cache import maintenance
from amortize_cli.methods.table import METHODS
from amortize_cli.problem.constraints import UNBOUNDED
from amortize_cli.problem.work import Limit
from amortize_cli.schedule import schemes
from amortize_cli.schedule.engine import Engine
from amortize_cli.schedule.split import Split
from tests import truth
from tests.enumeration import EXACT, SEEDS, name
from tests.workbench import class_of, noted, only_stages, solutions_of, work_of

WAYS = {name(options): (options, None) for options in EXACT}
WAYS |= {f"only {method}": ({"scheme": "auto"}, method) for method in METHODS}
WAYS["only parts"] = {"scheme": "auto"}, Split
TWO_KNAPSACKS = LinearConstraint([[3, 4, 5, 6, 2, 7, 4], [5, 2, 6, 3, 7, 4, 1]], ub=[15, 14])


@pytest.fixture(params=WAYS)
def new_engine(request, monkeypatch, lp_for_all):
    """Every exact scheme, and every way of `auto` on its own."""
    options, kept = WAYS[request.param]
    if kept:
        monkeypatch.setitem(schemes.SCHEMES, "auto", only_stages(kept))
    return lambda cache=None: Engine(Settings.from_options(**options), cache)


def cells(constraints):
    """A row of coefficients for each cell: the variables, and then the class's own rows."""
    rows, n = constraints.rows, constraints.variables
    matrix = np.zeros((len(rows.lower), n), np.int64)
    matrix[np.repeat(np.arange(len(matrix)), np.diff(rows.indptr)), rows.indices] = rows.data
    return np.vstack([np.eye(n, dtype=np.int64), matrix])


def random_limits(rng, matrix, feasible, count):
    """Mostly around one feasible assignment, and sometimes impossible together."""
    limits = []
    for cell in rng.integers(len(matrix), size=count).tolist():
        if not limits or rng.random() < 0.2:
            y = rng.choice(feasible) if feasible else np.zeros(matrix.shape[1], int)
        value = int(matrix[cell] @ y) + int(rng.choice([0, 1, -1], p=[0.9, 0.05, 0.05]))
        low, high = [(value, value), (-UNBOUNDED, value), (value, UNBOUNDED)][rng.integers(3)]
        limits.append(Limit(cell, low, high))
    return limits


def solve_and_check(engine, constraints, objectives, feasible, limits=None):
    work, matrix = work_of(objectives), cells(constraints)
    engine.solve(constraints, work.limited(limits) if limits else work)
    answers = solutions_of(work)
    for at, (objective, answer) in enumerate(zip(objectives, answers, strict=True)):
        own = limits[at] if limits else []
        left = [y for y in feasible if all(low <= matrix[c] @ y <= high for c, low, high in own)]
        with noted(f"{objective.tolist()} within {own} got {answer}"):
            truth.check(answer, objective, left)
    return answers


def tiny_programs(seeds):
    for seed in seeds:
        rng = np.random.default_rng(seed)
        given = (truth.structured_constraints if seed % 3 else truth.random_constraints)(rng)
        stream = [truth.random_objectives, truth.outsized_objectives][seed % 4 == 3]
        yield rng, class_of(given), truth.feasible_set(given), stream(rng, given.A.shape[1], 6)


def test_limits_hold_for_their_program_alone(new_engine):
    """Each objective comes with and without limits, so that either could mislead the other."""
    engine, statuses = new_engine(), set()
    for rng, constraints, feasible, objectives in tiny_programs(SEEDS[::2]):
        matrix = cells(constraints)
        limits = [random_limits(rng, matrix, feasible, n) for n in [1, 3] * 3 + [0, 0, 2] * 2]
        twice = np.vstack([objectives, objectives])
        statuses.update(solve_and_check(engine, constraints, twice, feasible, limits).statuses)
    assert statuses == {"optimal", "infeasible"}


def test_limited_programs_teach_nothing_and_need_no_class_or_plan_of_their_own(
    new_engine, monkeypatch, tmp_path
):
    rng, planned = np.random.default_rng(0), []
    for method in METHODS.values():

        def prepare(problem, budget, method=method, real=method.prepare):
            prepared = real(problem, budget)
            planned.extend([(method, problem.constraints.fingerprint)] * bool(prepared.plan))
            return prepared

        monkeypatch.setattr(method, "prepare", prepare)
    constraints, feasible = class_of(TWO_KNAPSACKS), truth.feasible_set(TWO_KNAPSACKS)
    engine, objectives = new_engine(tmp_path), rng.uniform(1, 2, (12, 7))
    limits = [[Limit(at % 7, at % 2, at % 2), Limit(7 + at % 2, 0, 10)] for at in range(12)]
    solve_and_check(engine, constraints, objectives, feasible, limits)
    engine.cache.save()
    stored = maintenance.describe(tmp_path)
    assert (stored["solutions"], stored["proofs"], stored["support"]) == (0, 0, 0)
    assert engine.context.counts["classes"] == 1
    assert not any(constraints.within(np.ravel(own)) in engine.cache for own in limits)
    solve_and_check(engine, constraints, objectives, feasible)
    assert len(set(planned)) == len(planned)
    assert {fingerprint for _, fingerprint in planned} <= {constraints.fingerprint}
