import itertools

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer, InputError, SettingsError
from amortize_cli.api.explaining import conflict, oracle
from amortize_cli.structures import Clusters, Ordering, Tags, Tree
from examples.tours import Tours
from tests import truth
from tests.corpora import market_split
from tests.enumeration import APPROXIMATE, EXACT, SEEDS, name

KNAPSACK = LinearConstraint([[3, 4, 5, 6]], ub=9)
BIO = Tags(["O", "B-X", "I-X"])
SCHEMES = pytest.mark.parametrize("options", [*EXACT, *APPROXIMATE], ids=name)


def each_row(rows):
    """The assignments that each row admits."""
    return [
        set(truth.feasible_set(LinearConstraint(row[None], low, high)))
        for row, low, high in zip(rows.A, rows.lb, rows.ub, strict=True)
    ]


def check(found, allowed, rows, locks, masks):
    """`allowed` is what always holds. Return whether the conflict needs that."""
    everything = set(itertools.product((0, 1), repeat=rows.A.shape[1]))
    admitted = each_row(rows)

    def sets(numbers, ones, zeros):
        fixed = [*((at, 1) for at in ones), *((at, 0) for at in zeros)]
        fixings = [{y for y in everything if y[at] == value} for at, value in fixed]
        return [admitted[row] for row in numbers] + fixings

    is_feasible = bool(allowed.intersection(*sets(range(len(admitted)), locks, masks)))
    assert (found.status, bool(found)) == (("infeasible", True), ("feasible", False))[is_feasible]
    members = sets(found.constraints, found.required, found.forbidden)
    if is_feasible:
        assert not members
        return False
    assert set(found.required) <= set(locks) and set(found.forbidden) <= set(masks)
    assert found.variables == sorted({*found.required, *found.forbidden})
    assert found.is_minimal and not allowed.intersection(*members)
    for at in range(len(members)):
        assert allowed.intersection(*members[:at], *members[at + 1 :])
    return bool(everything.intersection(*members))


def random_fixings(rng, n):
    shares = rng.choice([0, 0.15, 0.4], 2)
    locks, masks = (np.flatnonzero(rng.random(n) < share).tolist() for share in shares)
    return locks, masks, np.where(np.isin(np.arange(n), masks), -np.inf, rng.normal(size=n))


def random_rows(rng, n, count):
    matrix = rng.integers(-2, 4, (count, n)) * (rng.random((count, n)) < 0.5)
    anchors = (matrix * rng.integers(0, 2, (count, n))).sum(1)
    return LinearConstraint(matrix, anchors - rng.choice([0, 1, 9], count), anchors)


@SCHEMES
def test_conflicts_in_matrices_are_minimal(options, tmp_path, monkeypatch):
    sizes = []
    with Amortizer(**options, cache=tmp_path) as amortizer:
        for seed in SEEDS:
            monkeypatch.setattr(conflict, "WORTH_A_CORE", 64 * (seed % 2))
            rng = np.random.default_rng([seed, *name(options).encode()])
            first = truth.any_constraints(rng, seed)
            more = random_rows(rng, n := first.A.shape[1], rng.integers(4))
            locks, masks, objective = random_fixings(rng, n)
            lower, upper = np.append(first.lb, more.lb), np.append(first.ub, more.ub)
            bounds = (
                {"upper": (upper := upper - (rng.random(len(upper)) < 0.1))} if len(upper) else {}
            )
            sense, sign = [("max", 1), ("min", -1)][seed % 2]
            given = [
                [first, more],
                amortizer.prepare([first, more]),
                [amortizer.prepare(first), more],
            ]
            found = amortizer.explain(
                given[seed % 3], objective=sign * objective, sense=sense, required=locks, **bounds
            )
            rows = LinearConstraint(np.vstack([first.A, more.A]), lower, upper)
            assert not check(found, set(itertools.product((0, 1), repeat=n)), rows, locks, masks)
            assert not found.uses_structure and not found.uses_lazy
            sizes.append(len(found.constraints) + len(found.variables))
    assert min(sizes) == 0 and max(sizes) >= 3
    assert not list(tmp_path.glob("*.parquet")) and not amortizer.counts


def allowed_by(structure):
    """Written out apart from the structures, for three words or four members."""
    if structure == BIO:
        words = [w for w in map("".join, itertools.product("OBI", repeat=3)) if "OI" not in "O" + w]
        return 3, {tuple(int(tag == own) for own in word for tag in "OBI") for word in words}
    if structure == Tree():
        trees = set()
        for order in itertools.permutations((1, 2, 3)):
            for last in order[:2]:
                heads = dict(zip(order, (0, order[0], last), strict=True))
                trees.add(tuple(int(heads[w] == head) for w in (1, 2, 3) for head in range(4)))
        return 3, trees
    pairs = list(itertools.combinations(range(4), 2))
    if structure == Clusters():
        labels = itertools.product(range(4), repeat=4)
        return 4, {tuple(int(own[i] == own[j]) for i, j in pairs) for own in labels}
    orders = itertools.permutations(range(3))
    pairs = list(itertools.combinations(range(3), 2))
    return 3, {tuple(int((o[i] < o[j]) == b) for i, j in pairs for b in (1, 0)) for o in orders}


@pytest.mark.parametrize("structure", [BIO, Tree(), Clusters(), Ordering()], ids=repr)
@pytest.mark.parametrize("options", EXACT, ids=name)
def test_conflicts_under_structures_are_minimal(structure, options, monkeypatch):
    (length, allowed), amortizer = allowed_by(structure), Amortizer(**options)
    n = structure.variables(length)
    for seed in SEEDS[: len(SEEDS) // 5]:
        monkeypatch.setattr(conflict, "WORTH_A_CORE", 64 * (seed % 2))
        rng = np.random.default_rng([seed, *name(options).encode()])
        rows, (locks, masks, objective) = random_rows(rng, n, seed % 3), random_fixings(rng, n)
        if structure == Tree():
            masks = [at for at in masks if at not in (1, 6, 11)]  # A word's own score is ignored.
        given = amortizer.prepare([rows, structure]) if seed % 2 else [structure, rows]
        found = amortizer.explain(given, objective=objective, required=locks)
        assert found.uses_structure == check(found, allowed, rows, locks, masks)


@SCHEMES
def test_lazy_rows_always_hold(options):
    amortizer, uses = Amortizer(**options), set()
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        rows, hidden = random_rows(rng, 6, rng.integers(3)), random_rows(rng, 6, 2)
        locks, masks, objective = random_fixings(rng, 6)

        def lazy(x, hidden=hidden):
            return hidden if np.min(hidden.residual(x)) < 0 else None

        found = amortizer.explain(rows, objective=objective, required=locks, lazy=lazy)
        assert found.uses_lazy == check(found, set(truth.feasible_set(hidden)), rows, locks, masks)
        uses.add(found.uses_lazy)
    assert uses == {False, True}


def test_a_callback_that_presumes_the_rows_still_serves():
    tours = Tours(8)
    found = Amortizer().explain(tours.two_roads_each, required=[0, 1, 7], lazy=tours.no_short_cycle)
    assert (found.required, found.constraints, found.uses_lazy) == ([0, 1, 7], [], True)
    assert "under the lazy rows" in str(found)
    with pytest.raises(ZeroDivisionError) as caught:
        Amortizer().explain(KNAPSACK, required=[2, 3], lazy=lambda x: None if x @ x < 2 else 1 / 0)
    assert "breaks constraint 0" in caught.value.__notes__[0]


def test_the_text_has_rows_locks_and_masks():
    rows = [KNAPSACK, (np.float32([[0, -0.1, 0, 1]]), 0.5, None)]
    assert str(Amortizer().explain(rows, required=[0, 2])).splitlines() == [
        "Infeasible: these 3 cannot all hold. Without any one of them, the rest can.",
        "  constraint 0: 3 x[0] + 4 x[1] + 5 x[2] + 6 x[3] <= 9",
        "  constraint 1: - 0.1 x[1] + x[3] >= 0.5",
        "  required variable 2: x[2] = 1",
    ]
    both = Amortizer().explain(KNAPSACK, objective=[1, -np.inf, 1, 1], required=[1])
    assert (both.required, both.forbidden, both.variables) == ([1], [1], [1])
    assert "forbidden variable 1: x[1] = 0" in str(both)
    assert str(Amortizer().explain(KNAPSACK)) == "Feasible: there is no conflict."


def test_a_structure_names_its_variables():
    mask = np.zeros((2, 3), bool)
    mask[0, 0] = mask[1, 2] = True
    found = Amortizer().explain(BIO, length=2, required=mask)
    assert found.variable_names == ["word 0 is O", "word 1 is I-X"] and found.uses_structure
    found = Amortizer().explain(Tree(), length=2, required=[2, 4])
    assert found.variable_names == ["word 0 has word 1 as head", "word 1 has word 0 as head"]
    hopeless = Amortizer().explain(Tags(["a"], forbidden=[("a", "a")]), length=2, required=[0])
    assert hopeless and str(hopeless) == "Infeasible: nothing meets the structure's rules."


def test_masks_that_cut_words_off_from_the_root():
    scores = np.zeros((30, 31))
    scores[:10, 11:] = scores[:10, 0] = scores[20, 3] = -np.inf
    found = Amortizer().explain(Tree(), objective=scores)
    assert found.is_minimal and found.forbidden == np.flatnonzero(scores[:10]).tolist()


def test_rows_that_prepare_finds_idle_keep_their_numbers():
    idle = LinearConstraint(np.ones((2, 6)), ub=6)
    prepared = Amortizer().prepare([BIO, idle])
    assert Amortizer().explain(prepared, upper=[6, 1]).constraints == [1]
    assert Amortizer().explain([prepared, LinearConstraint(np.ones(6), ub=1)]).constraints == [2]


@pytest.mark.parametrize(
    "planted",
    [
        [([k, (k + 1) % 5], 1, 1) for k in range(5)],
        [*((range(k, k + 10), 3, 10) for k in (0, 10, 20)), (range(30), 0, 8)],
        [([3, 9], 2, 2), ([9, 11], 0, 1), ([11], 1, 1)],
        [([1, 2], 3, 9)],
    ],
)
def test_a_small_conflict_among_thousands_of_rows(planted):
    rng, count = np.random.default_rng(0), 3000
    entries = np.ones(3 * count), rng.integers(30, 1000, 3 * count), np.arange(count + 1) * 3
    matrix = sparse.csr_array(entries, (count, 1000)).toarray()
    lower, upper = np.ones(count), np.full(count, np.inf)
    places = rng.choice(count, len(planted), replace=False)
    for row, (variables, low, high) in zip(places, planted, strict=True):
        matrix[row], lower[row], upper[row] = np.isin(np.arange(1000), variables), low, high
    found = Amortizer().explain(LinearConstraint(matrix, lower, upper))
    assert found.is_minimal and found.constraints == sorted(places)


def test_a_time_limit_claims_nothing_unproven():
    hard = market_split()
    rows = LinearConstraint(hard["a_dense"], hard["upper"], hard["upper"])
    undecided = Amortizer(time_limit=0.2).explain(rows)
    assert (undecided.status, bool(undecided), undecided.constraints) == ("unknown", False, [])
    assert "time limit" in str(undecided)


def test_a_conflict_that_time_has_cut_short_is_true_but_not_minimal(monkeypatch):
    rows = LinearConstraint(np.eye(8), [0, 0, 1, 0, 0, 0, 0, 0], 0.5 + np.eye(8)[2])
    outcomes = set()
    for allowed in range(12):
        left = itertools.chain([9.0] * allowed, itertools.repeat(0.0))
        monkeypatch.setattr(oracle.Oracle, "seconds_left", property(lambda _, s=left: next(s)))
        found = Amortizer().explain(rows, required=[5])
        assert found and 5 in found.constraints and found.required == [5]
        assert not found.is_minimal or found.constraints == [5]
        assert ("fewer may do" in str(found)) != found.is_minimal
        outcomes.add(len(found.constraints))
    assert len(outcomes) > 1


@pytest.mark.parametrize(
    ("constraints", "arguments", "error", "message"),
    [
        (KNAPSACK, {"required": [4]}, InputError, "from 0 to 3"),
        (KNAPSACK, {"objective": [1, 2]}, InputError, "2 coefficients for 4"),
        (KNAPSACK, {"objective": [1, np.inf, 1, 1]}, InputError, "entry 1 is inf"),
        (KNAPSACK, {"upper": [1, 2]}, InputError, "give a vector of 1"),
        (KNAPSACK, {"lazy": 3}, InputError, "give a function"),
        (KNAPSACK, {"length": 4}, SettingsError, "for a structure"),
        (BIO, {}, SettingsError, "a structure needs"),
        (BIO, {"objective": np.zeros((2, 3)), "length": 3}, SettingsError, "not the objective's"),
        (BIO, {"length": 2, "upper": [1]}, InputError, "no rows"),
    ],
)
def test_bad_input_is_named(constraints, arguments, error, message):
    with pytest.raises(error, match=message):
        Amortizer().explain(constraints, **arguments)
