"""Random paths, matchings, flows and closures, as users might write them down."""

import numpy as np
from scipy.optimize import LinearConstraint


def incidence(nodes, tails, heads):
    return (np.eye(nodes)[tails] - np.eye(nodes)[heads]).T


def path(rng, nodes=5, arcs=9):
    """No cycles. It may have no way through, and may leave out the row of either end."""
    tails = rng.integers(0, nodes - 1, arcs)
    heads = np.minimum(tails + rng.integers(1, 4, arcs), nodes - 1)
    supply = np.eye(nodes)[0] - np.eye(nodes)[-1]
    stated = [slice(None), slice(1, None), slice(-1)][rng.integers(3)]
    return LinearConstraint(incidence(nodes, tails, heads)[stated], supply[stated], supply[stated])


def flow(rng, nodes=5, arcs=9):
    """Any arcs, cycles and loops too, with limits around the net flow of some of them."""
    matrix = incidence(nodes, *rng.integers(0, nodes, (2, arcs)))
    net = matrix @ (rng.random(arcs) < rng.choice([0, 0.2, 0.5])) + (
        rng.random(nodes) < 0.2 / nodes
    )
    slack = rng.choice([0, 0, 1, np.inf], (2, nodes)) if rng.random() < 0.6 else np.zeros((2, 1))
    return LinearConstraint(matrix, net - slack[0], net + slack[1])


def matching(rng, nodes=6, arcs=9):
    """Perfect, partial or rectangular, with some pairs missing and some variables for "nobody"."""
    left = int(rng.integers(nodes // 3, nodes // 2 + 1))
    pairs = np.array([(a, b) for a in range(left) for b in range(left, nodes)])
    lone = rng.integers(0, nodes, rng.choice([0, 0, nodes // 3]))
    pairs = pairs[np.sort(rng.permutation(len(pairs))[: arcs - len(lone)])]
    matrix = np.hstack([np.abs(incidence(nodes, *pairs.T)), np.eye(nodes)[:, lone]])
    needs = [np.zeros(nodes), np.arange(nodes) < left, rng.random(nodes) < 0.3, np.ones(nodes)]
    return LinearConstraint(matrix, needs[rng.integers(3 + (2 * left == nodes))], 1)


def closure(rng, nodes=9, arcs=10):
    """Variables that need others, in cycles too."""
    tails = rng.integers(0, nodes, arcs)
    matrix = incidence(nodes, tails, (tails + rng.integers(1, nodes, arcs)) % nodes).T
    return LinearConstraint(matrix, np.where(rng.random(arcs) < 0.05, 0, -np.inf), 0)


KINDS = {"path": path, "matching": matching, "flow": flow, "closure": closure}


def disguised(rng, given):
    """Shuffle the rows and variables, and multiply each row by a number of either sign."""
    rows, variables = map(rng.permutation, given.A.shape)
    factors = rng.choice([1, -1, 3, -0.5], len(rows))
    ends = factors * given.lb[rows], factors * given.ub[rows]
    matrix = factors[:, None] * given.A[rows][:, variables]
    return LinearConstraint(matrix, np.minimum(*ends), np.maximum(*ends))


def with_extras(rng, given):
    """Add a variable that is in no row, and fix another."""
    matrix = np.pad(given.A, ((0, 1), (0, 1)))
    matrix[-1, rng.integers(matrix.shape[1])] = 1
    value = rng.integers(2)
    return LinearConstraint(matrix, np.append(given.lb, value), np.append(given.ub, value))


def one_entry_away(rng, given):
    matrix, bounds = given.A.copy(), np.array([given.lb, given.ub])
    row, change = rng.integers(len(matrix)), rng.choice([-2, -1, 1, 2])
    if rng.random() < 0.75:
        matrix[row, rng.integers(matrix.shape[1])] += change
    else:
        bounds[int(change > 0) if rng.random() < 0.5 else slice(None), row] += change
    return LinearConstraint(matrix, *bounds)
