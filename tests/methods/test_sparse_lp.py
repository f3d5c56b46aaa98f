"""The LP in HiGHS, on a class that is truly too large for the simplex."""

import numpy as np
import pytest

from amortize_cli import Amortizer
from amortize_cli.methods.simplex.lp import MAX_TIGHT
from amortize_cli.methods.table import METHODS
from tests import classes
from tests.corpora import highs_optimum, obeys
from tests.workbench import class_of, hold_offers_against_optima, plan_of, table


@pytest.fixture(scope="module")
def large():
    given, objectives = classes.large_closure(np.random.default_rng(0), MAX_TIGHT + 500)
    return given, objectives, [highs_optimum(objective, given) for objective in objectives]


def test_it_leaves_smaller_classes_to_the_simplex():
    given, _ = classes.large_closure(np.random.default_rng(0), MAX_TIGHT // 2)
    assert plan_of(METHODS["lp"], class_of(given)) is None


def test_it_proves_a_whole_lp_and_only_bounds_one_that_it_cuts_short(large):
    plan = plan_of(METHODS["lp"], class_of(large[0]))
    assert hold_offers_against_optima(plan, *large).all()
    assert not hold_offers_against_optima(plan, *large, budget=1e5).any()


def test_it_takes_over_where_the_simplex_gives_up(large):
    given, objectives, optima = large
    with table({name: METHODS[name] for name in ("simplex", "lp")}):
        answers = Amortizer().solve_many(objectives, given)
        assert set(answers.statuses) == {"optimal"} and "lp" in answers.sources
    assert answers.values == pytest.approx(optima) and all(obeys(x, given) for x in answers.x)
