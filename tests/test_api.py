import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from amortize_cli import Amortizer, InputError, Outcome, SettingsError, SolverError

PICK_ONE = LinearConstraint([[1, 1, 1]], 1, 1)
KNAPSACK = LinearConstraint([[3, 4, 5, 6]], ub=9)


def test_one_objective_in_either_sense():
    amortizer = Amortizer()
    best, least = amortizer.solve([1, 5, 2], PICK_ONE), amortizer.solve([1, 5, 2], PICK_ONE, "min")
    assert (best.status, best.x.tolist(), best.value, best.bound) == ("optimal", [0, 1, 0], 5, 5)
    assert (least.active.tolist(), least.value) == ([0], 1)
    assert amortizer.solve([np.inf, 5, 2], PICK_ONE, "min").value == 2
    assert amortizer.counts["instances"] == 3


def test_a_matrix_gives_a_sequence_and_arrays():
    answers = Amortizer().solve_many(np.array([[1, 5, 2], [-np.inf] * 3], np.float32), PICK_ONE)
    assert answers.statuses.tolist() == ["optimal", "infeasible"]
    assert answers.x.tolist() == [[0, 1, 0], [0, 0, 0]]
    assert answers[-1].x is None and np.isnan(answers.values[1])
    assert len(Amortizer().solve_many(np.zeros((0, 3)), PICK_ONE)) == 0


def test_products_of_answers_do_not_wrap_around():
    answers = Amortizer().solve_many(np.ones((1, 200)), LinearConstraint(np.ones(200), ub=200))
    assert answers[0].x @ answers[0].x == (answers.x @ answers.x.T).item() == 200


def test_constraints_may_be_sparse_stacked_or_prepared():
    amortizer = Amortizer()
    stacked = [
        LinearConstraint(sparse.coo_array([[1, 1, 1]]), 1, 1),
        LinearConstraint([[0, 1, 0]], ub=0),
    ]
    assert amortizer.solve([1, 5, 2], stacked).value == 2
    assert amortizer.solve([1, 5, 2], amortizer.prepare(stacked)).value == 2


def test_a_list_that_could_mean_one_constraint_an_objective_is_refused():
    with pytest.raises(InputError, match="ambiguous"):
        Amortizer().solve_many(np.eye(2, 3), [PICK_ONE, PICK_ONE])


def test_sparse_float32_rows_mean_their_decimals():
    matrix = sparse.csr_array(np.float32([[0.1, 0.6]]))
    assert Amortizer().solve([1, 1], LinearConstraint(matrix, ub=np.float32(0.7))).value == 2


def test_constraints_changed_in_place_are_a_new_class():
    amortizer, constraints = Amortizer("thm1"), LinearConstraint(np.ones((1, 3)), ub=1)
    assert amortizer.solve([1, 5, 2], constraints).value == 5
    constraints.A[0, 1] = 2
    assert amortizer.solve([1, 5, 2], constraints).value == 2


def test_a_cache_on_disk_serves_the_next_amortizer(tmp_path):
    with Amortizer("thm1", cache=tmp_path) as first:
        assert first.solve([4, 5, 7, 6], KNAPSACK).source == "solver"
    assert Amortizer("thm1", cache=tmp_path).solve([4, 6, 8, 5], KNAPSACK).source == "thm1"


class Highs:
    """A user's own solver."""

    def __init__(self, constraints):
        rows = constraints.rows
        shape = len(rows.lower), constraints.variables
        matrix = sparse.csr_array((rows.data, rows.indices, rows.indptr), shape=shape)
        self.rows = LinearConstraint(matrix, rows.lower, rows.upper)

    def solve(self, request):
        upper = np.ones(len(request.objective))
        upper[request.forbidden] = 0
        x = milp(
            -request.objective, constraints=self.rows, integrality=1, bounds=Bounds(0, upper)
        ).x
        return Outcome("infeasible") if x is None else Outcome("optimal", x)


def test_a_solver_of_ones_own_is_built_once_a_class_and_amortized():
    built = []
    amortizer = Amortizer("thm1", solver=lambda c: built.append(c) or Highs(c))
    objectives = [[4, 5, 7, 6], [4, 6, 8, 5], [9, 1, 1, 9], [9, 1, 2, -np.inf]]
    answers = amortizer.solve_many(objectives, KNAPSACK)
    assert answers.values.tolist() == [12, 14, 18, 11]
    assert (len(built), amortizer.counts["solver_calls"]) == (1, 3)


def test_a_solvers_infeasible_answer_is_refused():
    class Careless(Highs):
        def solve(self, request):
            return Outcome("optimal", np.ones(4))

    with pytest.raises(SolverError, match="breaks the constraints"):
        Amortizer("baseline", solver=Careless).solve([1, 1, 1, 1], KNAPSACK)


@pytest.mark.parametrize(
    ("objective", "constraints", "message"),
    [
        ([1, np.nan, 2], PICK_ONE, "entry 1 is NaN"),
        ([1, 2], PICK_ONE, "2 coefficients for 3 columns"),
        ([[1, 2, 3]], PICK_ONE, "solve_many"),
        ([10**17, 10**17 + 1, 0], PICK_ONE, "too close for float64"),
        (["a", "b", "c"], PICK_ONE, "not an array of numbers"),
        ([1, 2, 3], np.ones((1, 3)), "LinearConstraint"),
        ([1, 2, 3], LinearConstraint([[1, np.nan, 1]], 1, 1), "NaN"),
    ],
)
def test_bad_input_is_named(objective, constraints, message):
    with pytest.raises(InputError, match=message):
        Amortizer().solve(objective, constraints)


@pytest.mark.parametrize("scheme", ["auto", "baseline"])
def test_a_bad_objective_far_down_a_large_matrix_is_named_soon(monkeypatch, scheme):
    monkeypatch.setattr("amortize_cli.schedule.matrix.BLOCK_SCORES", 400)
    objectives, amortizer = np.ones((3000, 4)), Amortizer(scheme)
    objectives[[2345, 2900], 2] = np.inf
    with pytest.raises(InputError, match=r"row 2345: .* entry 2 is inf"):
        amortizer.solve_many(objectives, KNAPSACK)
    assert amortizer.counts["solver_calls"] <= 100


def test_an_option_of_another_scheme_is_refused():
    with pytest.raises(SettingsError, match="eps"):
        Amortizer("thm2", eps=0.1)
