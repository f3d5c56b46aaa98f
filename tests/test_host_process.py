"""The API shares its process with the user's own forks and solvers."""

import subprocess
import sys

import pytest

from tests.corpora import ROOT

PRELUDE = """
import multiprocessing, highspy, numpy as np
from scipy.optimize import LinearConstraint
from amortize_cli import Amortizer
from amortize_cli.methods.simplex.lp import MAX_TIGHT
from amortize_cli.methods.table import METHODS
from tests.classes import large_closure
from tests.corpora import market_split
from tests.workbench import table

def solve_by_our_lp():
    rows, objectives = large_closure(np.random.default_rng(0), MAX_TIGHT + 500)
    with table({"lp": METHODS["lp"]}):
        sources = Amortizer().solve_many(objectives, rows).sources
    assert "lp" in sources, sources

def solve_by_own_highs():
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("threads", 4)
    highs.addVars(1, np.zeros(1), np.ones(1))
    assert highs.run() == highspy.HighsStatus.kOk

def in_forked_child(work):
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0
"""
SCRIPTS = {
    "fork after a long solve": """
amortizer, hard = Amortizer("baseline", time_limit=0.3), market_split()
amortizer.solve(hard["objective"], LinearConstraint(hard["a_dense"], ub=hard["upper"]))
def work():
    assert amortizer.solve([1, 2], LinearConstraint([[1, 1]], ub=1)).value == 2
in_forked_child(work)
""",
    "Ctrl-C while two jobs are in endless solves, then jobs in a child": """
import signal, threading
from amortize_cli.methods.solver.running import Runner
hard, solving, run = market_split(), set(), Runner.run
rows = LinearConstraint(hard["a_dense"], ub=hard["upper"])
def noting(*arguments):
    if len(solving) == 1 and threading.get_ident() not in solving:
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    solving.add(threading.get_ident())
    return run(*arguments)
Runner.run = noting
signal.signal(signal.SIGINT, signal.default_int_handler)
easy = np.random.default_rng(0).normal(0.3, 1, 70)
try:
    Amortizer("baseline", jobs=2).solve_many([easy, *[hard["objective"]] * 4], rows)
except KeyboardInterrupt:
    Runner.run = run
assert Runner.run is run
def work():
    answers = Amortizer("baseline", jobs=2).solve_many([easy] * 6, rows)
    assert set(answers.statuses) == {"optimal"}
work()
in_forked_child(work)
""",
    "our LP, then the user's, then ours in a child": """
solve_by_our_lp()
solve_by_own_highs()
solve_by_our_lp()
solve_by_own_highs()
in_forked_child(solve_by_our_lp)
""",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_in_a_fresh_process(name):
    command = [sys.executable, "-c", PRELUDE + SCRIPTS[name]]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
