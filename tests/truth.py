"""Tiny random programs, and their optima by enumeration in exact arithmetic.

Nothing here uses the code under test.
"""

import itertools
import math
from fractions import Fraction

import numpy as np
from scipy.optimize import LinearConstraint

LOWEST = float(np.finfo(float).min)


def feasible_set(constraints):
    """Every feasible 0-1 vector, reading each number as its shortest decimal."""

    def exact(number):
        return number if math.isinf(number) else Fraction(repr(float(number)))

    matrix = [[exact(number) for number in row] for row in constraints.A]
    bounds = [
        (exact(low), exact(high)) for low, high in zip(constraints.lb, constraints.ub, strict=True)
    ]
    return [
        y
        for y in itertools.product((0, 1), repeat=constraints.A.shape[1])
        if all(
            low <= sum(itertools.compress(row, y)) <= high
            for row, (low, high) in zip(matrix, bounds, strict=True)
        )
    ]


def integer_feasible_set(matrix, lower, upper):
    """The same for integers too large for a float."""
    rows = list(zip(np.asarray(matrix).tolist(), map(int, lower), map(int, upper), strict=True))
    return [
        y
        for y in itertools.product((0, 1), repeat=np.shape(matrix)[1])
        if all(low <= sum(itertools.compress(row, y)) <= high for row, low, high in rows)
    ]


def exact_values(objective, assignments):
    """The value of each assignment that takes no variable at -inf."""
    terms = [None if score == -np.inf else Fraction(score) for score in objective.tolist()]
    return {
        y: sum(picked)
        for y in assignments
        if None not in (picked := list(itertools.compress(terms, y)))
    }


def tolerance(objective):
    """For an objective that is maximised."""
    finite = objective[objective > -np.inf]
    ordinary = finite[finite > -1e9]
    largest = np.abs(ordinary if len(ordinary) else finite).max(initial=0)
    modest = np.abs(finite[np.abs(finite) <= 100]).max(initial=0) or 1.0
    return min(Fraction(float(largest)) / 10**9, Fraction(min(float(modest), 1.0)) / 10**6)


def check(solution, objective, feasible, sense="max", exact=True):
    """Assert that everything a solution says is true."""
    sign = 1 if sense == "max" else -1
    gains = sign * np.asarray(objective, float)
    values = exact_values(gains, feasible)
    if not values:
        assert (solution.status, solution.active, solution.value) == ("infeasible", None, None)
        return
    assert solution.status in (("optimal",) if exact else ("optimal", "feasible"))
    value, optimum = values[tuple(solution.x.tolist())], max(values.values())
    assert math.isclose(max(sign * solution.value, LOWEST), max(value, LOWEST), rel_tol=1e-15)
    if solution.status == "optimal":
        assert optimum - value <= tolerance(gains)
        assert solution.bound == solution.value
    else:
        assert sign * solution.bound >= optimum


def check_gap(chosen, gap, objective, feasible):
    """Assert that nothing feasible gains more than `gap` over `chosen`, which may be anything."""
    assert not math.isnan(gap) and set(chosen.tolist()) <= {0, 1}
    values = exact_values(objective, feasible)
    if gap == -np.inf:
        assert not values
    elif values:
        for value in exact_values(objective, [tuple(chosen.tolist())]).values():
            assert max(values.values()) - value <= gap


def random_constraints(rng, most_variables=8):
    n = int(rng.integers(1, most_variables + 1))
    rows, lower, upper = [], [], []

    def add(row, low, high):
        rows.append(row), lower.append(low), upper.append(high)

    if rng.random() < 0.7:
        labels = rng.integers(0, 4, n)
        for label in np.unique(labels[labels > 0]):
            add(labels == label, rng.choice([1, 1, 0]), 1)
    for _ in range(rng.integers(0, 5)):
        size = rng.choice([1, 1, 3, 9, 40, 2**33, 2**45])
        row = rng.integers(-size, size + 1, n) * (rng.random(n) < rng.choice([0.3, 0.6, 1]))
        row = np.abs(row) if rng.random() < 0.4 else row
        anchor = row @ rng.integers(0, 2, n) + (rng.random() < 0.1)
        divisor = rng.choice([1, 1, 10, 100]) if size < 100 else 1
        low, high = [
            (-np.inf, anchor),
            (anchor, np.inf),
            (anchor, anchor),
            (anchor - size, anchor),
        ][rng.choice(4, p=[0.45, 0.3, 0.1, 0.15])]
        add(row / divisor, low / divisor, high / divisor)
    return LinearConstraint(np.array(rows, float).reshape(len(rows), n), lower, upper)


def structured_constraints(rng):
    """A tiny member of a family that a method may be specialised in, in random order."""
    kind = rng.integers(5)
    if kind == 0:  # choose some
        matrix, lower, upper = np.ones((1, 7)), [rng.choice([0, 2])], [rng.integers(2, 6)]
    elif kind == 1:  # a knapsack
        matrix, lower, upper = rng.integers(1, 30, (1, 8)), [-np.inf], [rng.integers(20, 70)]
    elif kind == 2:  # a matching
        matrix = np.vstack([np.kron(np.eye(3), np.ones(3)), np.kron(np.ones(3), np.eye(3))])
        lower, upper = np.full(6, rng.integers(2)), np.ones(6)
    else:
        arcs = rng.permutation(list(itertools.combinations(range(5), 2)))[:8]
        incidence = np.eye(5)[arcs[:, 0]] - np.eye(5)[arcs[:, 1]]
        if kind == 3:  # a path
            matrix, lower, upper = incidence.T, [1, 0, 0, 0, -1], [1, 0, 0, 0, -1]
        else:  # a closure
            matrix, lower, upper = incidence, np.full(8, -np.inf), np.zeros(8)
    return LinearConstraint(rng.permutation(matrix, axis=1), lower, upper)


def any_constraints(rng, seed):
    return structured_constraints(rng) if seed % 3 == 2 else random_constraints(rng)


def outsized_objectives(rng, n, count):
    """Scores near 1, some with bonuses and penalties from 1e4 to 1e30, in a stream that drifts."""
    stream = []
    for _ in range(count):
        if not stream or rng.random() < 0.4:
            sizes = 10.0 ** (
                rng.integers(4, 31, n) if rng.random() < 0.5 else rng.uniform(4, 13, n)
            )
            sizes = rng.choice([sizes, np.full(n, sizes[0]), np.full(n, 999_999_999.0)])
            signs = rng.choice([[1], [-1], [1, -1]][rng.integers(3)], n)
            extra = sizes * signs * (rng.random(n) < rng.choice([0.15, 0.5, 1]))
            scores = rng.uniform(-0.5, 1.5, n)
        scores = scores + rng.normal(size=n) * rng.choice([0, 1e-5, 0.05])
        stream.append(np.round(scores, rng.choice([1, 15])) + extra)
    return np.array(stream)


def masked_objectives(rng, n, count):
    """Scores near 1 among -inf and masks at the end of the range, where sums overflow."""
    masks = [-np.inf, LOWEST, np.nextafter(LOWEST, 0), LOWEST / 2, np.finfo(np.float32).min, -1e9]
    masked = rng.random((count, n)) < rng.choice([0, 0.3, 0.7, 1], (count, 1))
    return np.where(masked, rng.choice(masks, (count, n)), rng.integers(-1, 3, (count, n)))


def random_objectives(rng, n, count):
    """A stream with repeats, multiples, sums, ties, near ties, wild scales and masks."""
    stream = []
    for _ in range(count):
        kind = rng.integers(0, 10) if stream else rng.integers(0, 4)
        earlier = stream[rng.integers(len(stream))] if stream else None
        if kind == 0:
            objective = rng.normal(size=n)
        elif kind == 1:
            objective = rng.integers(-2, 3, n).astype(float)
        elif kind == 2:
            objective = rng.integers(-1, 3, n) + rng.normal(size=n) * 10.0 ** rng.integers(-13, -5)
        elif kind == 3:
            objective = rng.normal(size=n) * 10.0 ** rng.integers(-9, 8, n)
        elif kind == 4:
            objective = earlier.copy()
        elif kind == 5:
            objective = earlier + rng.normal(size=n) * 10.0 ** rng.integers(-10, 0)
        elif kind == 6:
            objective = earlier * rng.random() + stream[rng.integers(len(stream))] * rng.random()
        elif kind == 7:
            objective = np.where(np.abs(earlier) == np.abs(earlier).max(), 0, earlier)
        else:
            objective = np.where(earlier > -1e9, earlier, rng.normal(size=n))
        if rng.random() < 0.25:
            objective = objective * 10.0 ** rng.integers(-9, 8)
        objective = np.minimum(objective, 1e40)
        if rng.random() < 0.25:
            masks = rng.choice([-np.inf, -1e9, -1e9 - 0.5, -3e12, -1e30], n)
            objective = np.where(
                rng.random(n) < 0.35, masks[0] if rng.random() < 0.5 else masks, objective
            )
        stream.append(objective)
    return np.array(stream)


def tied_objectives(rng, n, count):
    """Nothing but ties: all 0, all equal, and small multiples of one number."""
    stream = rng.integers(-1, 3, (count, n)) * rng.choice([1, 1, 0.1, 1 / 3, 2**40], (count, 1))
    stream[0], stream[1], stream[2], stream[3] = 0, 1, -1, 0.1
    return stream


STREAMS = {
    "ordinary": random_objectives,
    "outsized": outsized_objectives,
    "masked": masked_objectives,
    "tied": tied_objectives,
}


def distance(one, other):
    return sum(a != b for a, b in zip(one, other, strict=True))


def check_ranks(solutions, objective, feasible, k, min_distance=1, sense="max"):
    """Assert that each is the best that is far enough from those before it, and none is missing."""
    sign = 1 if sense == "max" else -1
    left = list(exact_values(sign * np.asarray(objective, float), feasible))
    for solution in solutions:
        assert solution.status == "optimal"
        check(solution, objective, left, sense)
        left = [y for y in left if distance(y, solution.x.tolist()) >= min_distance]
    assert len(solutions) == k or (len(solutions) < k and not left)
    values = [sign * solution.value for solution in solutions]
    assert values == sorted(values, reverse=True)


def random_locks(rng, feasible, variables):
    """Mostly some ones of a feasible assignment, and sometimes any variables."""
    if feasible and rng.random() < 0.75:
        return np.array(feasible[rng.integers(len(feasible))], bool) & (rng.random(variables) < 0.6)
    return rng.random(variables) < 0.25


def with_locks(feasible, locks):
    return [y for y in feasible if all(itertools.compress(y, locks))]
