"""Choosing the cell that enters. Cheaper ones that cannot close the gap alone flip instead."""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import inlined, unsigned
from amortize_cli.methods.simplex.lp import NOWHERE, VIOLATION, Lp

SMALLEST_PIVOT = 1e-7
# Among more candidates than this, flips are found by halving and not one at a time.
FEW = 24


@inlined
def ratio_test(lp: Lp, touched: int, sign: float, excess: float) -> tuple[int, float]:
    """Order the candidates: first those that flip, then the one that enters.

    Returns the number of flips, or NOWHERE if all are too little, and the excess that they leave.
    """
    state, candidates, stop, tie = lp.state[0], lp.candidates, 0, lp.state[0].tie
    for at in range(touched):
        cell = lp.cells[lp.touched[at]]
        candidates[unsigned(stop)].cell = lp.touched[at]
        stop += sign * cell.rate * cell.side > SMALLEST_PIVOT
    for at in range(stop):
        candidate = candidates[at]
        cell = lp.cells[unsigned(candidate.cell)]
        # Among ties, `tie` prefers a large pivot.
        candidate.ratio = (abs(cell.reduced) + tie) / abs(cell.rate)
        candidate.reach = abs(cell.rate) * (cell.high - cell.low)
    state.steps += 2 * touched + 2 * stop
    flips, found = 0, NOWHERE
    while flips < stop and found == NOWHERE:
        state.steps += 10 + stop - flips
        if flips and stop - flips > FEW:
            cheaper, reach = _partition(candidates, flips, stop)
            if reach > excess:
                stop = cheaper
                continue
            if reach < excess - VIOLATION:
                flips, excess = cheaper, excess - reach
        best, least = flips, np.inf
        for at in range(flips, stop):
            ratio = candidates[unsigned(at)].ratio
            best, least = (at, ratio) if ratio < least else (best, least)
        _swap(candidates, flips, best)
        if candidates[flips].reach >= excess - VIOLATION:
            found = flips
        else:
            excess -= candidates[flips].reach
            flips += 1
    return found, excess


@inlined
def _partition(candidates: np.ndarray, first: int, stop: int) -> tuple[int, float]:
    """Bring forward those cheaper than the middle one. Return where they end, and their reach."""
    middle, reach, end = candidates[(first + stop) // 2].ratio, 0.0, first
    for at in range(first, stop):
        if candidates[at].ratio < middle:
            reach += candidates[at].reach
            _swap(candidates, end, at)
            end += 1
    return end, reach


@inlined
def _swap(candidates: np.ndarray, left: int, right: int) -> None:
    a, b = candidates[unsigned(left)], candidates[unsigned(right)]
    a.cell, a.ratio, a.reach, b.cell, b.ratio, b.reach = (
        b.cell, b.ratio, b.reach, a.cell, a.ratio, a.reach
    )  # fmt: skip
