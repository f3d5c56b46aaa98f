"""`solve_many` and `write_corpus` read `constraints` alike."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer, InputError, write_corpus
from amortize_cli.api.classes import Classes
from amortize_cli.api.programs import Programs
from amortize_cli.structures import Tree
from tests import truth
from tests.corpora import solutions
from tests.enumeration import EXACT, name

ONES = np.ones((1, 6))
SCORES = np.tile([1.0, 0, 5, 2, 4, 0], (3, 1))
NOT_BEST = LinearConstraint([[0, 0, 1, 0, 0, 0]], ub=0)


def at_most(k):
    return LinearConstraint(ONES, ub=k)


@pytest.mark.parametrize(
    ("make", "values"),
    [
        (lambda a: (ONES, None, 2), [9] * 3),
        (lambda a: (sparse.coo_array(ONES), [0], [2]), [9] * 3),
        (lambda a: [(ONES, 0, 2), NOT_BEST], [6] * 3),
        (lambda a: [a.prepare(at_most(2)), NOT_BEST], [6] * 3),
        (lambda a: a.prepare([at_most(3), at_most(2), NOT_BEST]), [6] * 3),
        (lambda a: [at_most(1), at_most(2), at_most(3)], [5, 9, 11]),
        (lambda a: tuple((ONES, 0, k) for k in (1, 2, 1)), [5, 9, 5]),
        (lambda a: [[at_most(1), NOT_BEST], [a.prepare(at_most(1))], []], [4, 5, 12]),
        (lambda a: [Tree(), NOT_BEST, at_most(2)], [5] * 3),
        (lambda a: [at_most(2), a.prepare([Tree(), NOT_BEST])], [5] * 3),
        (lambda a: [Tree(), [Tree(), lambda length: NOT_BEST], at_most(1)], [7, 5, 5]),
        (lambda a: [[Tree(), (NOT_BEST.A, k, k)] for k in (0, 1, 0)], [5, 7, 5]),
    ],
)
def test_both_give_each_form_the_same_meaning(amortize, make, values):
    constraints = make(Amortizer())
    assert Amortizer().solve_many(SCORES, constraints).values.tolist() == values
    write_corpus("c.parquet", SCORES, constraints)
    amortize("run", "c.parquet", "--out", "out")
    assert solutions()["value"] == values


@pytest.mark.parametrize("options", EXACT, ids=name)
def test_each_objective_under_its_own_constraints_and_length(options):
    rng = np.random.default_rng(0)
    pool = [truth.any_constraints(rng, seed) for seed in range(8)]
    pool += [LinearConstraint(own.A, own.lb, own.ub + 1) for own in pool]
    each = [pool[at] for at in rng.integers(len(pool), size=40)]
    objectives = [truth.random_objectives(rng, own.A.shape[1], 1)[0] for own in each]
    amortizer = Amortizer(**options)
    answers = amortizer.solve_many(objectives, each)
    for objective, own, answer, x in zip(objectives, each, answers, answers.x, strict=True):
        truth.check(answer, objective, truth.feasible_set(own))
        assert answer.variables == len(objective) and not x[len(objective) :].any()
    assert amortizer.counts["instances"] == 40


def test_a_flat_list_is_refused_where_it_may_be_meant_for_all():
    amortizer, many = Amortizer(), [LinearConstraint(row, ub=0) for row in np.eye(9)]
    with pytest.raises(InputError, match=r"prepare\(constraints\).*\[\[c\] for c in constraints\]"):
        amortizer.solve_many(np.ones((8, 9)), many[:8])
    assert amortizer.solve_many(np.ones((9, 9)), many).values.tolist() == [8] * 9
    assert amortizer.solve_many(np.ones((10, 9)), many).values.tolist() == [0] * 10
    with pytest.raises(InputError, match="ambiguous"):
        amortizer.solve_many(np.ones((9, 9)), many)
    assert amortizer.solve_many(np.ones((9, 9)), [[c] for c in many]).values.tolist() == [8] * 9
    assert amortizer.solve_many([np.ones(9), SCORES[0]], [many[0], NOT_BEST]).values.tolist() == [
        8,
        7,
    ]


@pytest.mark.parametrize(
    ("objectives", "constraints", "message"),
    [
        (SCORES, [[NOT_BEST]] * 2, "2 lists for 3"),
        (SCORES, [], "is empty"),
        (SCORES, "model.lp", r"prepare\(path\)"),
        (SCORES, (ONES, [0, 0], 1), "2 lower bounds for the 1 rows"),
        (SCORES, [NOT_BEST, LinearConstraint([1, 1])], "2 and 6 columns"),
        ([[1] * 6, [1] * 5], [[NOT_BEST]] * 2, "row 1: objective: 5 coefficients"),
        (SCORES, [[Tree(), ([1, 1], 0, k)] for k in range(3)], "row 0: .* for 2 columns"),
        ([[1] * 6, [1] * 6, [np.nan] * 6], [[at_most(k)] for k in (1, 2, 2)], "row 2: .* NaN"),
        (SCORES, [[at_most(k)] for k in (1, np.nan, 2)], "row 1: constraints"),
    ],
)
def test_bad_input_names_its_row(objectives, constraints, message):
    with pytest.raises(InputError, match=message):
        Amortizer().solve_many(objectives, constraints)


def test_programs_are_grouped_by_matrix_before_bounds():
    each = [[at_most(1)], [NOT_BEST], [(sparse.csr_array(ONES), None, 2)], [at_most(1)]]
    programs = Programs.many(Classes(), np.ones((4, 6)), each, None)
    shared, other = programs.groups
    assert (shared.programs.tolist(), other.programs.tolist()) == ([0, 2, 3], [1])
    assert programs.own_bounds(shared, "upper").tolist() == [[1], [2], [1]]
    assert programs.bounds(None, [1, 2, 3, 4])[1].tolist() == [[1], [2], [3], [4]]
    assert programs.required([5]).values.tolist() == [5] * 4


def test_equal_rows_are_one_object_and_survive_changes_and_pickling():
    classes, rows = Classes(), at_most(2)
    rows.A, rows.ub = ONES.copy(), rows.ub.copy()
    prepared = classes.prepare([rows, NOT_BEST])
    stated = classes.stated([at_most(2), NOT_BEST])
    assert stated is prepared.stated is classes.stated(pickle.loads(pickle.dumps(prepared)))
    assert stated is classes.stated([Tree(), lambda length: [at_most(2), NOT_BEST]], 2)
    rows.A[0, 0] = rows.ub[0] = 9
    assert (stated.upper.tolist(), stated.data.max()) == ([2, 0], 1)
    assert classes.stated([rows, NOT_BEST]) is not stated and classes.stated(Tree(), 2) is None
    assert classes.prepare([NOT_BEST, at_most(2)]).stated.upper.tolist() == [0, 2]
    assert prepared.stated is stated
