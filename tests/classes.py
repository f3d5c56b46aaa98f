"""Classes too large to enumerate."""

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint

from tests.corpora import side_by_side


def choose_some(rng):
    return LinearConstraint(np.ones((1, 60)), ub=rng.integers(5, 15))


def knapsack(rng):
    weights = rng.integers(1, 30, (1, 30))
    return LinearConstraint(weights, ub=weights.sum() // 3)


def packing(rng):
    weights = rng.integers(1, 1000, (3, 22))
    return LinearConstraint(weights, ub=weights.sum(axis=1) // 2)


def assignment(rng):
    ones, identity = np.ones((1, 7)), np.eye(7)
    return LinearConstraint(np.vstack([np.kron(identity, ones), np.kron(ones, identity)]), 1, 1)


def labels_with_conflicts(rng):
    conflicts = np.zeros((40, 120))
    for row in conflicts:
        row[rng.choice(120, 2, replace=False)] = 1
    matrix = np.vstack([np.kron(np.eye(30), np.ones((1, 4))), conflicts])
    return LinearConstraint(matrix, np.repeat([1, 0], [30, 40]), 1)


def independent_parts(rng):
    return side_by_side([packing(rng), knapsack(rng), LinearConstraint(np.eye(2), [1, 0], [1, 0])])


def large_closure(rng, pairs):
    """Each of the first variables needs two neighbours among the others. Its LP is whole."""
    needing = np.repeat(np.arange(pairs), 2)
    needed = pairs + (needing + np.tile([0, 1], pairs)) % pairs
    variables = sparse.eye_array(2 * pairs, format="csr")
    constraints = LinearConstraint(variables[needing] - variables[needed], ub=0)
    # Nearly all of the first are worth taking, and each then needs a tight row of its own.
    objectives = np.hstack([rng.uniform(0.8, 3, (2, pairs)), rng.uniform(-1, -0.5, (2, pairs))])
    return constraints, objectives
