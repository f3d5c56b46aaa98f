"""The specialists for paths, matchings, flows and closures, on and just beside their structures."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint, linear_sum_assignment
from scipy.sparse import csgraph

from amortize_cli import Amortizer
from amortize_cli.methods.table import METHODS
from benchmarks.families import generate
from tests import classes, networks, truth
from tests.corpora import highs_optimum, obeys, side_by_side
from tests.enumeration import SEEDS
from tests.workbench import (
    AMPLE,
    class_of,
    hold_offers_against_enumeration,
    noted,
    offers_of,
    plan_of,
    work_of,
)

# Each method with each kind of network that it may meet.
PAIRS = [*((kind, kind) for kind in networks.KINDS), ("flow", "path"), ("flow", "matching")]


def tiny(kind, seed, change=lambda rng, given: given):
    rng = np.random.default_rng([seed, len(kind)])
    given = networks.KINDS[kind](rng)
    given = networks.with_extras(rng, given) if seed % 4 == 0 else given
    return rng, networks.disguised(rng, change(rng, given))


def hold_method(method, rng, given):
    """Return the statuses of ordinary programs, or nothing if the method does not apply."""
    constraints, feasible = class_of(given), truth.feasible_set(given)
    if not (plan := plan_of(METHODS[method], constraints)):
        return []
    for stream in truth.STREAMS.values():
        objectives = stream(rng, constraints.variables, 6)
        hold_offers_against_enumeration(plan, constraints, objectives, feasible, [1.0, AMPLE])
    objectives = rng.normal(size=(12, constraints.variables)).round(rng.choice([0, 1, 15]))
    objectives[6:][rng.random(objectives[6:].shape) < 0.2] = -np.inf
    statuses = hold_offers_against_enumeration(plan, constraints, objectives, feasible)
    is_possible = [bool(truth.exact_values(objective, feasible)) for objective in objectives]
    return list(zip(statuses, is_possible, strict=True))


@pytest.mark.parametrize(("method", "kind"), PAIRS)
def test_a_specialist_proves_every_optimum_of_its_structure(method, kind):
    outcomes = []
    for seed in range(2 * len(SEEDS)):
        with noted(f"seed {seed}"):
            outcomes += hold_method(method, *tiny(kind, seed))
    assert {status for status, is_possible in outcomes if is_possible} == {"optimal"}
    assert len(outcomes) > 12 * len(SEEDS) / 2
    assert (("infeasible", False) in outcomes) == (method in ("path", "flow"))


@pytest.mark.parametrize(("method", "kind"), PAIRS)
def test_one_entry_away_a_specialist_is_right_or_does_not_apply(method, kind):
    applied = []
    for seed in range(2 * len(SEEDS)):
        with noted(f"seed {seed}"):
            applied.append(bool(hold_method(method, *tiny(kind, seed, networks.one_entry_away))))
    assert any(applied) and not all(applied)


@pytest.mark.parametrize("kind", networks.KINDS)
@pytest.mark.parametrize("sense", ["max", "min"])
def test_auto_is_exact_one_entry_away(kind, sense):
    amortizer, sign = Amortizer(), 1 if sense == "max" else -1
    for seed in SEEDS:
        rng, given = tiny(kind, seed, networks.one_entry_away)
        feasible = truth.feasible_set(given)
        objectives = sign * truth.random_objectives(rng, given.A.shape[1], 8)
        answers = amortizer.solve_many(objectives, given, sense)
        for objective, answer in zip(objectives, answers, strict=True):
            with noted(f"seed {seed}: {objective.tolist()}"):
                truth.check(answer, objective, feasible, sense)


@pytest.mark.parametrize("kind", networks.KINDS)
@pytest.mark.parametrize("seed", range(6))
def test_larger_networks_match_highs_without_a_general_method(kind, seed):
    rng = np.random.default_rng(seed)
    given = networks.disguised(
        rng, networks.KINDS[kind](rng, 200 if kind == "closure" else 36, 300)
    )
    objectives = rng.normal([[-3], [0], [0], [3]], 1, (4, given.A.shape[1]))
    objectives[1] = objectives[1].round()
    objectives[2, rng.random(given.A.shape[1]) < 0.3] = -np.inf
    for objective, answer in zip(
        objectives, Amortizer().solve_many(objectives, given), strict=True
    ):
        optimum = highs_optimum(objective, given)
        assert answer.value == (optimum and pytest.approx(optimum, abs=1e-7))
        assert optimum is None or answer.source in (*networks.KINDS, "relaxation")


@pytest.mark.parametrize(
    ("family", "source"),
    [
        ("path-large", "path"),
        ("path-two-way", "flow"),
        ("assignment", "matching"),
        ("assignment-wide", "matching"),
    ],
)
def test_a_shuffled_family_gets_its_specialist_from_the_first_call(family, source):
    block = generate(family)[0].first(20)
    optima = block.specialist(block.objectives)
    block, amortizer = block.shuffled(np.random.default_rng(0)), Amortizer()
    answers = [amortizer.solve(costs, block.constraints, "min") for costs in block.objectives]
    assert [answer.value for answer in answers] == pytest.approx(optima, rel=1e-12)
    assert {(answer.status, answer.source) for answer in answers} == {("optimal", source)}


@pytest.mark.parametrize("shape", [(1, 9), (7, 7), (8, 8), (9, 33), (33, 9), (150, 150)])
def test_matchings_of_any_shape_agree_with_scipy(shape):
    """The widths lie on both sides of a vector's."""
    rng, (height, width) = np.random.default_rng(0), shape
    lines = sparse.kron(sparse.eye_array(height), np.ones((1, width)))
    columns = sparse.kron(np.ones((1, height)), sparse.eye_array(width))
    needs = np.repeat([height <= width, width <= height], shape)
    given = LinearConstraint(sparse.vstack([lines, columns]).tocsr(), needs, 1)
    rank_one = np.outer(rng.random(height), rng.random(width))
    tables = np.array([rng.random(shape), rng.integers(0, 3, shape), rank_one, 0 * rank_one])
    answers = Amortizer().solve_many(tables.reshape(len(tables), -1), given, "min")
    optima = [table[linear_sum_assignment(table)].sum() for table in tables]
    assert answers.values == pytest.approx(optima, abs=1e-9)
    assert set(answers.sources) <= {"relaxation", "matching"}


def test_a_long_path_gathers_no_rounding():
    """In floats, 20,000 potentials would together be off by more than the tolerance."""
    rng, nodes = np.random.default_rng(0), 20_000
    tails = np.concatenate([np.arange(nodes - 1), np.arange(nodes - 2), np.arange(1, nodes)])
    heads = np.concatenate([np.arange(1, nodes), np.arange(2, nodes), np.arange(nodes - 1)])
    identity, supply = sparse.eye_array(nodes, format="csr"), np.zeros(nodes)
    supply[[0, -1]] = 1, -1
    given = LinearConstraint((identity[tails] - identity[heads]).T.tocsr(), supply, supply)
    costs = rng.random(len(tails))
    answer = Amortizer().solve(costs, given, "min")
    length = csgraph.dijkstra(sparse.csr_array((costs, (tails, heads))), indices=0)[-1]
    assert (answer.status, answer.source) == ("optimal", "flow")
    assert answer.value == pytest.approx(length, rel=1e-12)


@pytest.mark.parametrize("big", [1e6, 1e8])
def test_a_big_m_leaves_the_small_costs_their_digits(big):
    rng, block = np.random.default_rng(0), generate("assignment", scale=10)[0].first(3)
    costs = np.where(rng.random(block.objectives.shape) < 0.3, big, block.objectives)
    answers = Amortizer().solve_many(costs, block.constraints, "min")
    assert answers.values == pytest.approx(block.specialist(costs), abs=1e-7)
    assert set(answers.sources) == {"matching"}


def test_the_fine_units_for_a_big_m_do_not_cost_the_next_program_its_proof():
    block = generate("path-two-way")[0].first(2)
    costs = np.random.default_rng(0).uniform(0.5, 1, block.objectives.shape)
    costs[0, 100] = 5e8
    work = work_of(-costs)
    _, gaps = offers_of(plan_of(METHODS["flow"], class_of(block.constraints)), work)
    assert (gaps <= work.facts["tolerance"]).all()


def test_a_tree_of_very_many_labels_is_proven():
    """Its payments add up to more than an int64 holds, though no balance comes near that."""
    labels = 100_000
    parents, identity = np.arange(labels - 1) // 4, sparse.eye_array(labels, format="csr")
    best = scores = np.random.default_rng(0).uniform(-1, 1, labels)
    answer = Amortizer().solve(scores, LinearConstraint(identity[1:] - identity[parents], ub=0))
    for label in range(labels - 1, 0, -1):
        best[parents[label - 1]] += max(best[label], 0)
    assert (answer.source, answer.value) == ("closure", pytest.approx(max(best[0], 0), abs=1e-8))


def test_a_negative_cycle_is_taken_beside_the_path():
    matrix = networks.incidence(5, [0, 0, 1, 2, 3, 1], [4, 1, 2, 3, 1, 4])
    given = LinearConstraint(matrix, [1, 0, 0, 0, -1], [1, 0, 0, 0, -1])
    answer = Amortizer().solve([1, 5, -2, 1, -2, 5], given, "min")
    assert (answer.active.tolist(), answer.value, answer.source) == ([0, 2, 3, 4], -2, "flow")


def test_specialists_serve_the_parts_of_a_larger_program():
    rng = np.random.default_rng(0)
    parts = [networks.path(rng, 200, 900), classes.assignment(rng), classes.packing(rng)]
    given, amortizer = side_by_side(parts), Amortizer()
    objectives = rng.normal(1, 1, (60, given.A.shape[1]))
    answers = amortizer.solve_many(objectives, given)
    assert answers.values[::20] == pytest.approx(
        [highs_optimum(c, given) for c in objectives[::20]]
    )
    assert all(obeys(x, given) for x in answers.x)
    assert amortizer.counts["decomposed"] == len(objectives)
