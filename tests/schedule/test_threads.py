"""Several jobs give the values and the order of one, and stop when one of them does."""

import signal
import threading
import time

import numpy as np
import pyarrow.parquet as pq
import pytest

from amortize_cli import Amortizer, SettingsError, SolverError, write_corpus
from amortize_cli.base.crew import aside
from amortize_cli.methods.solver.cpsat import CpSat
from amortize_cli.runs.signals import signals_interrupt
from amortize_cli.schedule import planning, schemes
from amortize_cli.schedule.scheduler import Scheduler
from benchmarks.families import generate
from tests import classes
from tests.enumeration import APPROXIMATE, EXACT, SEEDS, hold_against_enumeration, name
from tests.workbench import only_stages


@pytest.fixture
def eager(monkeypatch):
    """Share even the cheapest programs, in small blocks."""
    monkeypatch.setattr("amortize_cli.schedule.sharing.LEAST_SHARED", 0)
    monkeypatch.setattr("amortize_cli.schedule.constants.LEAST_ASIDE", 0)
    monkeypatch.setattr("amortize_cli.schedule.sharing.HANDLING_EFFORT", 0)
    monkeypatch.setattr("amortize_cli.schedule.matrix.BLOCK_SCORES", 64)


@pytest.fixture
def threads(monkeypatch):
    """The threads that have judged an offer."""
    seen, judge = set(), Scheduler._judge

    def noting(*arguments):
        seen.add(threading.get_ident())
        return judge(*arguments)

    monkeypatch.setattr(Scheduler, "_judge", noting)
    return seen


@pytest.mark.parametrize("options", EXACT + APPROXIMATE[::2], ids=name)
def test_every_scheme_stays_true_on_three_threads(eager, threads, options):
    hold_against_enumeration(Amortizer(**options, jobs=3), SEEDS[::3], options in EXACT)
    assert 1 < len(threads) <= 3


@pytest.mark.parametrize("jobs", [2, 5])
def test_threads_share_one_class_and_its_plans(threads, jobs):
    block = generate("set-cover")[0].first(60)
    alone, together = Amortizer(), Amortizer(jobs=jobs)
    expected = alone.solve_many(block.objectives, block.constraints, block.sense)
    answers = together.solve_many(block.objectives, block.constraints, block.sense)
    assert answers.values == pytest.approx(expected.values, rel=1e-12)
    assert set(answers.statuses) == {"optimal"} and together.counts["classes"] == 1
    assert 1 < len(threads) <= jobs


def test_easy_programs_start_no_thread(threads):
    block = generate("path-small")[0]
    Amortizer(jobs=4).solve_many(block.objectives, block.constraints, block.sense)
    assert threads == {threading.get_ident()}


def test_only_turns_that_promise_to_be_long_let_another_thread_in(monkeypatch):
    turns = []
    monkeypatch.setattr(planning, "aside", lambda *call: turns.append(call) or aside(*call))
    easy, hard = generate("path-small")[0].first(200), generate("set-cover")[0].first(20)
    for block, least, most in (easy, 0, 10), (hard, 20, 100):
        turns.clear()
        amortizer = Amortizer(jobs=2)
        for objective in block.objectives:
            amortizer.solve(objective, block.constraints, block.sense)
        assert least <= len(turns) <= most


def test_the_command_shares_many_classes_and_keeps_the_order(amortize, eager, threads):
    rng = np.random.default_rng(0)
    pool = [
        family(rng) for family in (classes.packing, classes.independent_parts) for _ in range(4)
    ]
    constraints = [pool[at] for at in rng.integers(0, len(pool), 300)]
    constraints += [classes.packing(rng) for _ in range(50)]
    write_corpus(
        "c.parquet", [rng.normal(1, 1, one.A.shape[1]) for one in constraints], constraints
    )
    tables = []
    for jobs in (1, 3):
        threads.clear()
        amortize("run", "c.parquet", "--no-cache", "--jobs", jobs, "--out", jobs)
        tables.append(pq.read_table(f"{jobs}/solutions.parquet").drop_columns("source"))
    assert tables[0].equals(tables[1]) and len(threads) > 1


class Watched:
    """CP-SAT as a user's own solver, which calls `on_helper` when a helping thread has it."""

    def __init__(self, on_helper=lambda request: None):
        self.on_helper, self.inside, self.most_inside, self.callers = on_helper, 0, 0, set()

    def __call__(self, constraints):
        self.model = CpSat()(constraints)
        return self

    def solve(self, request):
        self.callers.add(threading.get_ident())
        if threading.current_thread() is not threading.main_thread():
            self.on_helper(request)
        self.inside += 1
        self.most_inside = max(self.most_inside, self.inside)
        outcome = self.model.solve(request)
        self.inside -= 1
        return outcome


@pytest.fixture
def knapsacks(eager, monkeypatch):
    """Programs for the solver, in a scheme whose only method gives the other threads a chance."""

    def lingering(*call):
        # The argmax alone may be over before a busy machine wakes a helper.
        aside(time.sleep, 0.01)
        return aside(*call)

    monkeypatch.setattr(planning, "aside", lingering)
    rng = np.random.default_rng(0)
    given, objectives = classes.knapsack(rng), rng.random((60, 30))
    optima = Amortizer().solve_many(objectives, given).values
    monkeypatch.setitem(schemes.SCHEMES, "auto", only_stages())
    return objectives, given, optima


def test_a_users_solver_is_called_by_one_thread_at_a_time(knapsacks):
    objectives, given, optima = knapsacks
    answers = Amortizer(solver=(solver := Watched()), jobs=3).solve_many(objectives, given)
    assert answers.values == pytest.approx(optima)
    assert solver.most_inside == 1 < len(solver.callers)


def fail(request):
    raise SolverError("no licence")


def interrupt_and_go_on(request):
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    while True:
        request.pulse()


@pytest.mark.parametrize(
    ("on_helper", "error"), [(fail, SolverError), (interrupt_and_go_on, KeyboardInterrupt)]
)
def test_a_stop_on_any_thread_reaches_all_and_spoils_nothing(knapsacks, on_helper, error):
    (objectives, given, optima), solver = knapsacks, Watched(on_helper)
    amortizer = Amortizer(solver=solver, jobs=2)
    with signals_interrupt(), pytest.raises(error):
        amortizer.solve_many(objectives, given)
    solver.on_helper = lambda request: None
    assert amortizer.solve_many(objectives, given).values == pytest.approx(optima)


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_in_a_compiled_loop_arrives_as_itself(jobs):
    """Numba turned it into a SystemError, which `except Exception` would swallow."""
    block, main = generate("set-cover")[0], threading.main_thread().ident
    Amortizer().solve_many(block.objectives[:30], block.constraints, "min")
    for delay in (0.02, 0.04, 0.06):
        with signals_interrupt(), pytest.raises(KeyboardInterrupt):
            threading.Timer(delay, signal.pthread_kill, [main, signal.SIGINT]).start()
            while True:
                Amortizer(jobs=jobs).solve_many(block.objectives, block.constraints, "min")


@pytest.mark.parametrize("jobs", [0, -1, 1.5, "2", None, 5000])
def test_jobs_is_a_count(jobs):
    with pytest.raises(SettingsError, match="use a whole number from 1 to 1024"):
        Amortizer(jobs=jobs)
