"""Turning an LP's word into a proof, from the rows alone.

For any multipliers p on the rows, and any 0-1 *anchor* a,

    c.(y - a)  =  p.A(y - a)  +  (c - A'p).(y - a),

and each term is limited by the bounds of its row or variable. Poor multipliers give a weak limit,
never a false one. Near the anchor the terms are small, and so is their rounding.
"""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import inlined, subroutine
from amortize_cli.problem.relaxation import Matrix, entries
from amortize_cli.proof.rounding import ROUNDOFF

# `gain` limits what a variable adds to the bound by leaving its anchor.
TERM = np.dtype([("anchor", "f8"), ("gain", "f8"), ("noise", "f8")])
MULTIPLIER = np.dtype([("cell", "i8"), ("value", "f8")])


@subroutine
def dual_bound(
    matrix: Matrix, cells: np.ndarray, cost: np.ndarray, terms: np.ndarray, multipliers: np.ndarray
) -> float:
    """Limit cost . (y - anchor) within the cells' `low` and `high`, and fill in the gains.

    Each cost may be off by one rounding. With costs of 0, a negative limit proves infeasibility.
    """
    for variable in range(len(cost)):
        terms[variable].gain, terms[variable].noise = cost[variable], abs(cost[variable])
    limit = magnitude = 0.0
    for at in range(len(multipliers)):
        row, multiplier, activity = multipliers[at].cell, multipliers[at].value, 0.0
        for k in entries(matrix, row):
            term, product = terms[matrix.neighbour[k]], multiplier * matrix.weight[k]
            term.gain -= product
            term.noise += abs(product) + abs(term.gain)
            activity += matrix.weight[k] * term.anchor
        part = multiplier * ((cells[row].high if multiplier > 0 else cells[row].low) - activity)
        limit, magnitude = limit + part, magnitude + abs(part)
    for variable in range(len(cost)):
        term, cell = terms[variable], cells[variable]
        term.gain = term.gain * (1 - 2 * term.anchor) + 4 * ROUNDOFF * term.noise
        part = max(
            term.gain * abs(cell.low - term.anchor), term.gain * abs(cell.high - term.anchor)
        )
        limit, magnitude = limit + part, magnitude + abs(part)
    limit += 2 * ROUNDOFF * (len(cost) + len(multipliers) + 4) * magnitude
    return limit if limit == limit else np.inf


@inlined
def bound_against(limit: float, gain: float) -> float:
    """The bound once a free variable takes the value that its gain speaks against."""
    return limit - (1 - 4 * ROUNDOFF) * abs(gain)
