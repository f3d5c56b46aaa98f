"""Turning an LP's word into a proof, from the rows alone.

For any multipliers p on the rows, and any 0-1 *anchor* a,

    c.(y - a)  =  p.A(y - a)  +  (c - A'p).(y - a),

and each term is limited by the bounds of its row or variable. Poor multipliers give a weak limit,
never a false one. Near the anchor the terms are small, and so is their rounding.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from amortize_cli.base.arrays import Bytes, Floats, Uint32s
from amortize_cli.base.jit import inlined, subroutine
from amortize_cli.problem.relaxation import Matrix, entries
from amortize_cli.proof.rounding import ROUNDOFF

# `gain` limits what a variable adds to the bound by leaving its anchor.
TERM = np.dtype([("gain", "f8"), ("noise", "f8")])
MULTIPLIER = np.dtype([("cell", "i8"), ("value", "f8")])
Multipliers = Annotated[np.ndarray, MULTIPLIER]


class Scores(NamedTuple):
    variables: Uint32s  # those that count, among them all that the multipliers' rows have
    cost: Floats  # by variable; each may be off by one rounding
    anchor: Bytes
    terms: Annotated[np.ndarray, TERM]


@subroutine
def dual_bound(matrix: Matrix, cells: np.ndarray, scores: Scores, multipliers: np.ndarray) -> float:
    """Limit cost . (y - anchor) within the cells' `low` and `high`, and fill in the gains."""
    variables, cost, anchor, terms = scores
    for at in range(len(variables)):
        term = terms[variables[at]]
        term.gain, term.noise = cost[variables[at]], abs(cost[variables[at]])
    limit = magnitude = 0.0
    for at in range(len(multipliers)):
        row, multiplier, activity = multipliers[at].cell, multipliers[at].value, 0.0
        for k in entries(matrix, row):
            term, product = terms[matrix.neighbour[k]], multiplier * matrix.weight[k]
            term.gain -= product
            term.noise += abs(product) + abs(term.gain)
            activity += matrix.weight[k] * anchor[matrix.neighbour[k]]
        part = multiplier * ((cells[row].high if multiplier > 0 else cells[row].low) - activity)
        limit, magnitude = limit + part, magnitude + abs(part)
    for at in range(len(variables)):
        term, cell, held = terms[variables[at]], cells[variables[at]], 1.0 * anchor[variables[at]]
        term.gain = gain = term.gain * (1 - 2 * held) + 4 * ROUNDOFF * term.noise
        part = max(gain * abs(cell.low - held), gain * abs(cell.high - held))
        limit, magnitude = limit + part, magnitude + abs(part)
    limit += 2 * ROUNDOFF * (len(variables) + len(multipliers) + 4) * magnitude
    return limit if limit == limit else np.inf


@inlined
def is_refuted(
    matrix: Matrix, cells: np.ndarray, scores: Scores, no_cost: np.ndarray, ray: np.ndarray
) -> bool:
    """With costs of 0, a negative limit proves that nothing is feasible."""
    costless = Scores(scores.variables, no_cost, scores.anchor, scores.terms)
    return dual_bound(matrix, cells, costless, ray) < 0


@inlined
def bound_against(limit: float, gain: float) -> float:
    """The bound once a free variable takes the value that its gain speaks against."""
    return limit - (1 - 4 * ROUNDOFF) * abs(gain)
