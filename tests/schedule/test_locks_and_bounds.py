"""Locks and bounds for single programs, held against enumeration under one cache."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer, InputError
from amortize_cli.cache import maintenance
from amortize_cli.structures import Clusters, Tags, Tree
from tests import classes, truth, word_truth
from tests.corpora import highs_optimum
from tests.enumeration import APPROXIMATE, EXACT, SEEDS, name
from tests.workbench import noted

TWO_KNAPSACKS = LinearConstraint([[3, 4, 5, 6, 2, 7, 4], [5, 2, 6, 3, 7, 4, 1]], ub=[15, 14])
ROLES = ["O", "B-A0", "I-A0", "B-R-A0", "B-C-A0"]
STREAMS = list(truth.STREAMS.values())


def tiny_programs(seeds, count=6):
    for seed in seeds:
        rng = np.random.default_rng(seed)
        given = truth.any_constraints(rng, seed // 2)
        yield rng, given, STREAMS[seed // 2 % 4](rng, given.A.shape[1], count)


def other_bounds(rng, given, count):
    """Those of some rows move to the sums of other assignments, or go."""
    sums = np.round(rng.integers(0, 2, (count, given.A.shape[1])) @ given.A.T, 2)
    moves = rng.random(sums.shape) < (rng.random(len(given.lb)) < 0.6) * 0.8
    lower = np.where(moves & (rng.random(sums.shape) < 0.4), sums, given.lb)
    upper = np.where(moves & (rng.random(sums.shape) < 0.8), sums, given.ub)
    lower[moves & (rng.random(sums.shape) < 0.4)] = -np.inf
    upper[moves & (rng.random(sums.shape) < 0.1)] = np.inf
    return lower, upper


def check_all(answers, objectives, sets, sense="max", exact=True):
    for answer, objective, feasible in zip(answers, objectives, sets, strict=True):
        with noted(f"{objective.tolist()} got {answer} of {feasible}"):
            truth.check(answer, objective, feasible, sense, exact)


def test_locks_hold_for_their_program_alone(new_amortizer):
    """Each objective comes with and without locks, so that either could mislead the other."""
    amortizer, statuses = new_amortizer(), set()
    for rng, given, objectives in tiny_programs(SEEDS[::2]):
        feasible, thrice = truth.feasible_set(given), np.vstack([objectives] * 3)
        locks = np.array([truth.random_locks(rng, feasible, thrice.shape[1]) for _ in thrice])
        locks[6:12], (sense, sign) = False, [("max", 1), ("min", -1)][rng.integers(2)]
        answers = amortizer.solve_many(sign * thrice, given, sense, required=locks)
        sets = [truth.with_locks(feasible, own) for own in locks]
        check_all(answers, sign * thrice, sets, sense)
        statuses.update(answers.statuses)
    assert statuses == {"optimal", "infeasible"}


@pytest.mark.parametrize("options", EXACT + APPROXIMATE, ids=name)
def test_bounds_hold_for_their_program_alone(options, tmp_path):
    amortizer, exact = Amortizer(**options, cache=tmp_path), options in EXACT
    for rng, given, objectives in tiny_programs(SEEDS if options == EXACT[0] else SEEDS[::3]):
        if not len(given.lb):
            continue
        plain, twice = truth.feasible_set(given), np.vstack([objectives] * 2)
        lower, upper = other_bounds(rng, given, len(twice))
        sets = [
            truth.feasible_set(LinearConstraint(given.A, *own))
            for own in zip(lower, upper, strict=True)
        ]
        locks = np.array([truth.random_locks(rng, own, twice.shape[1]) for own in sets])
        locks[:6] = False
        sets = list(map(truth.with_locks, sets, locks))
        check_all(amortizer.solve_many(objectives, given), objectives, [plain] * 6, exact=exact)
        answers = amortizer.solve_many(twice, given, required=locks, lower=lower, upper=upper)
        check_all(answers, twice, sets, exact=exact)
        singly = [
            amortizer.solve(twice[at], given, lower=lower[at], upper=upper[at]) for at in range(3)
        ]
        check_all(singly, twice[:3], sets[:3], exact=exact)
        check_all(amortizer.solve_many(objectives, given), objectives, [plain] * 6, exact=exact)


def test_locked_programs_teach_nothing_and_need_no_class_of_their_own(new_amortizer, tmp_path):
    objectives = np.random.default_rng(0).uniform(1, 2, (14, 7))
    with new_amortizer(cache=tmp_path) as amortizer:
        amortizer.solve_many(
            objectives, TWO_KNAPSACKS, required=np.tile(np.eye(7, dtype=bool), (2, 1))
        )
    stored = maintenance.describe(tmp_path)
    assert (stored["solutions"], stored["proofs"], stored["support"]) == (0, 0, 0)
    assert amortizer.counts["classes"] == 1


@pytest.mark.parametrize("options", EXACT[:4], ids=name)
@pytest.mark.parametrize("kind", ["tags", "tree"])
def test_locks_and_bounds_under_a_structure(options, kind):
    rng, amortizer = np.random.default_rng(1), Amortizer(**options)
    if kind == "tags":
        structure, feasible = Tags(ROLES, "srl"), word_truth.taggings(4, ROLES, "srl")
    else:
        structure, feasible = Tree(), word_truth.trees(4, False)
    objectives, weights = rng.normal(size=(24, 20)), rng.integers(0, 4, 20)
    locks = np.array([truth.random_locks(rng, feasible, 20) for _ in objectives])
    sets = [truth.with_locks(feasible, own) for own in locks]
    check_all(amortizer.solve_many(objectives, structure, required=locks), objectives, sets)
    budgets, both = rng.integers(1, 12, 24), [structure, LinearConstraint(weights, ub=5)]
    sets = [[y for y in own if weights @ y <= top] for own, top in zip(sets, budgets, strict=True)]
    answers = amortizer.solve_many(objectives, both, required=locks, upper=budgets)
    check_all(answers, objectives, sets)
    assert set(answers.statuses) == {"optimal", "infeasible"}


@pytest.mark.parametrize("structure", [Tags(ROLES, "srl"), Tree()], ids=["tags", "tree"])
def test_decode_keeps_the_labels_that_are_required(structure):
    rng, amortizer = np.random.default_rng(2), Amortizer()
    scores = rng.normal(size=(40, 4, 5))
    required = np.where(rng.random((40, 4)) < 0.4, rng.integers(0, 5, (40, 4)), -1)
    locks = required[..., None] == np.arange(5)
    expected = amortizer.solve_many(scores, structure, required=locks.reshape(40, 20))
    found = amortizer.decode(scores, structure, required=required)
    assert found.statuses.tolist() == expected.statuses.tolist()
    assert np.array_equal(found.values, expected.values, equal_nan=True)
    is_kept = (found.labels == required) | (required < 0)
    assert (is_kept.all(1) == (found.statuses == "optimal"))[(required >= 0).any(1)].all()
    assert set(found.statuses) == {"optimal", "infeasible"} and not amortizer.counts["lp_calls"]
    with pytest.raises(InputError, match=r"entry \[0, 0\] is 5; use 0 to 4"):
        amortizer.decode(scores, structure, required=np.full((40, 4), 5))
    with pytest.raises(InputError, match="lock pairs with solve_many"):
        amortizer.decode(np.zeros((1, 3, 3)), Clusters(), required=[[0, 0, 0]])


def test_a_lock_does_not_hide_an_invalid_score():
    scores = np.array([[[0.0, np.nan, 1.0]]])
    with pytest.raises(InputError, match="NaN"):
        Amortizer().decode(scores, Tags(["a", "b", "c"]), required=[[0]])


def test_a_callback_is_asked_again_under_other_bounds():
    """Its rows need hold only for the constraints that it was called with."""
    amortizer, given, most = Amortizer(), LinearConstraint(np.ones(5), ub=5), 0

    def one_fewer(x):
        return LinearConstraint(np.ones(5), ub=most - 1) if x.sum() >= most else None

    for most in (2, 4, 3):
        assert amortizer.solve(np.ones(5), given, upper=most, lazy=one_fewer).value == most - 1


@pytest.mark.parametrize("make", [classes.knapsack, classes.packing, classes.choose_some])
@pytest.mark.parametrize("as_list", [False, True])
def test_many_bounds_share_one_class(make, as_list):
    rng, amortizer = np.random.default_rng(3), Amortizer(jobs=2)
    given = make(rng)
    objectives = rng.random((60, given.A.shape[1]))
    upper = np.floor(given.ub * rng.uniform(0.3, 3.5, (60, len(given.ub))))
    each = [LinearConstraint(given.A, ub=own) for own in upper]
    if as_list:
        answers = amortizer.solve_many(objectives, each)
    else:
        answers = amortizer.solve_many(objectives, given, upper=upper)
    assert answers.values == pytest.approx(list(map(highs_optimum, objectives, each)))
    assert amortizer.counts["classes"] <= 2 and set(answers.statuses) == {"optimal"}


def test_frequent_bounds_get_their_own_class():
    rng, amortizer = np.random.default_rng(4), Amortizer()
    objectives, upper = rng.random((300, 7)), np.tile([15.0, 14.0], (300, 1))
    upper[200:, 0] = rng.integers(0, 14, 100)
    answers = amortizer.solve_many(objectives, TWO_KNAPSACKS, upper=upper)
    sets = {
        top: truth.feasible_set(LinearConstraint(TWO_KNAPSACKS.A, ub=[top, 14]))
        for top in range(16)
    }
    check_all(answers, objectives, [sets[top] for top in upper[:, 0]])
    assert amortizer.counts["classes"] == 2


@pytest.mark.parametrize(
    "make", [classes.assignment, classes.labels_with_conflicts, classes.independent_parts]
)
def test_locks_in_larger_classes_agree_with_highs(make):
    rng, amortizer = np.random.default_rng(5), Amortizer()
    given = make(rng)
    objectives = rng.normal(size=(30, given.A.shape[1]))
    locks = rng.random(objectives.shape) < 2 / objectives.shape[1]
    answers = amortizer.solve_many(objectives, given, required=locks)
    for objective, own, answer in zip(objectives, locks, answers, strict=True):
        rows = (
            sparse.vstack([sparse.csr_array(given.A), own[None]]),
            np.append(given.lb, own.sum()),
            np.append(given.ub, np.inf),
        )
        assert answer.value == pytest.approx(highs_optimum(objective, LinearConstraint(*rows)))
    assert not amortizer.counts["solver_calls"]


def test_a_lock_that_costs_more_than_its_bonus_keeps_its_specialist():
    count, amortizer = 6000, Amortizer()
    variables = sparse.eye_array(count, format="csr")
    chain = LinearConstraint(variables[1:] - variables[:-1], ub=0)
    answer = amortizer.solve(-np.ones(count), chain, required=[count - 1])
    assert (answer.status, answer.value) == ("optimal", -count)
    weights = np.append(np.arange(400) % 7 + 1, 1500)
    answer = amortizer.solve(np.ones(401), LinearConstraint(weights, ub=1600), required=[400])
    assert (answer.source, answer.value) == ("knapsack", 1 + 58 + 21)
    assert not amortizer.counts["solver_calls"]


def test_a_long_list_names_the_program_whose_bound_is_bad():
    each = [LinearConstraint(np.ones(3), ub=np.nan if at == 11 else at % 3) for at in range(20)]
    with pytest.raises(InputError, match="row 11: constraints: a bound in upper is NaN"):
        Amortizer().solve_many(np.ones((20, 3)), each)
    with pytest.raises(InputError, match="row 19: objective: 2 coefficients for 3 columns"):
        Amortizer().solve_many([[1, 1, 1]] * 19 + [[1, 1]], each)
    each[11] = LinearConstraint([1, 1, 2], ub=2)
    assert Amortizer().solve_many(np.ones((20, 3)), each).values.tolist() == [
        at % 3 for at in range(20)
    ]
