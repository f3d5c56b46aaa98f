"""A dual simplex on a dense tableau, for re-solving one small LP many thousands of times.

Variables 0 to n - 1 are the program's, and n + i is the activity of row i over its `row_scale`.
All have finite bounds, so any basis is dual feasible once each nonbasic variable sits at the
bound that its reduced cost prefers. Nothing here is trusted: see `certificate`.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import subroutine
from amortize_cli.problem.constraints import Rows

SOLVED, CUT_OFF, NO_SOLUTION, STALLED = range(4)
FEASIBILITY, PIVOT = 1e-7, 1e-7
# Rounding builds up in the tableau, which is therefore rebuilt after this many pivots.
MAX_AGE = 4000
# Places in `Tableau.notes`.
AGE, BLOCKED_ROW, BLOCKED_SIGN, STEPS = range(4)


class Tableau(NamedTuple):
    """basic[i] = sum over j of entries[j, i] * nonbasic[j]."""

    entries: np.ndarray
    basic: np.ndarray
    nonbasic: np.ndarray
    reduced: np.ndarray  # by nonbasic place
    basic_value: np.ndarray
    nonbasic_value: np.ndarray
    weight: np.ndarray  # by basic place: the Devex estimate of its row's squared norm
    cost: np.ndarray  # by variable, as are the bounds
    low: np.ndarray
    high: np.ndarray
    row_scale: np.ndarray
    pivot_row: np.ndarray
    candidates: np.ndarray
    notes: np.ndarray


def new_tableau(variables: int, rows: Rows) -> Tableau:
    height, total = len(rows.lower), variables + len(rows.lower)
    scale = np.maximum.reduceat(np.abs(rows.data), rows.indptr[:-1]).astype(np.float64)
    low, high = np.zeros(total), np.ones(total)
    low[variables:], high[variables:] = rows.lower / scale, rows.upper / scale
    return Tableau(
        entries=np.zeros((variables, height)),
        basic=np.zeros(height, np.int64),
        nonbasic=np.zeros(variables, np.int64),
        reduced=np.zeros(variables),
        basic_value=np.zeros(height),
        nonbasic_value=np.zeros(variables),
        weight=np.ones(height),
        cost=np.zeros(total),
        low=low,
        high=high,
        row_scale=scale,
        pivot_row=np.zeros(variables),
        candidates=np.zeros(variables, np.int64),
        notes=np.array([MAX_AGE, 0, 0, 0]),
    )


@subroutine
def reprice(lp: Tableau, rows: Rows) -> None:
    """Take up a new `cost`, from the rows' own basis if the tableau is too old."""
    width, height = lp.entries.shape
    if lp.notes[AGE] >= MAX_AGE:
        lp.notes[AGE] = 0
        for j in range(width):
            lp.nonbasic[j], lp.nonbasic_value[j] = j, 0.0
            for i in range(height):
                lp.entries[j, i] = 0.0
        for i in range(height):
            lp.basic[i], lp.basic_value[i], lp.weight[i] = width + i, 0.0, 1.0
            for k in range(rows.indptr[i], rows.indptr[i + 1]):
                lp.entries[rows.indices[k], i] = rows.data[k] / lp.row_scale[i]
    for j in range(width):
        lp.reduced[j] = lp.cost[lp.nonbasic[j]]
    for i in range(height):
        cost = lp.cost[lp.basic[i]]
        for j in range(width if cost else 0):
            lp.reduced[j] += cost * lp.entries[j, i]
    lp.notes[STEPS] += width * height


@subroutine
def _move(lp: Tableau, j: int, target: float) -> None:
    change, column, values = target - lp.nonbasic_value[j], lp.entries[j], lp.basic_value
    lp.nonbasic_value[j] = target
    for i in range(len(values)):
        values[i] += change * column[i]


@subroutine
def optimise(lp: Tableau, rows: Rows, cutoff: float) -> tuple[int, float]:
    """Maximise under the present bounds, or stop at `cutoff`. Return the outcome and the value."""
    width, height = lp.entries.shape
    if lp.notes[AGE] >= MAX_AGE:
        reprice(lp, rows)
    for j in range(width):
        low, high, at = lp.low[lp.nonbasic[j]], lp.high[lp.nonbasic[j]], lp.nonbasic_value[j]
        target = high if lp.reduced[j] > 0 or (not lp.reduced[j] and at >= high) else low
        if target != at:
            _move(lp, j, target)
            lp.notes[STEPS] += 5 + height // 4
    value = 0.0
    for _ in range(50 + 3 * height):
        value, leaving, worst, excess = 0.0, -1, 0.0, 0.0
        for j in range(width):
            value += lp.reduced[j] * lp.nonbasic_value[j]
        lp.notes[STEPS] += 30 + 4 * width + 3 * height
        if value <= cutoff:
            return CUT_OFF, value
        for i in range(height):
            at = lp.basic_value[i]
            outside = max(lp.low[lp.basic[i]] - at, at - lp.high[lp.basic[i]])
            if outside > FEASIBILITY and outside * outside > worst * lp.weight[i]:
                leaving, worst, excess = i, outside * outside / lp.weight[i], outside
        if leaving < 0:
            return SOLVED, value
        sign = 1 if lp.basic_value[leaving] < lp.low[lp.basic[leaving]] else -1
        entering = _ratio_test(lp, leaving, sign, excess)
        if entering < 0:
            lp.notes[BLOCKED_ROW], lp.notes[BLOCKED_SIGN] = leaving, sign
            return NO_SOLUTION, value
        _pivot(lp, leaving, entering, sign)
    return STALLED, value


@subroutine
def _ratio_test(lp: Tableau, leaving: int, sign: int, excess: float) -> int:
    """Return the nonbasic place that enters, flipping those that cannot close the gap alone."""
    count = 0
    for j in range(len(lp.nonbasic)):
        lp.pivot_row[j] = entry = lp.entries[j, leaving]
        low, high = lp.low[lp.nonbasic[j]], lp.high[lp.nonbasic[j]]
        if low < high and (sign * entry if lp.nonbasic_value[j] < high else -sign * entry) > PIVOT:
            lp.candidates[count] = j
            count += 1
    while count:
        best, least = 0, np.inf
        for at in range(count):
            j = lp.candidates[at]
            # The constant prefers a large pivot among ties.
            ratio = (abs(lp.reduced[j]) + 1e-14) / abs(lp.pivot_row[j])
            if ratio < least:
                best, least = at, ratio
        j = lp.candidates[best]
        low, high = lp.low[lp.nonbasic[j]], lp.high[lp.nonbasic[j]]
        excess -= abs(lp.pivot_row[j]) * (high - low)
        lp.notes[STEPS] += 3 * count
        if excess <= FEASIBILITY:
            return j
        _move(lp, j, high if lp.nonbasic_value[j] < high else low)
        count -= 1
        lp.candidates[best] = lp.candidates[count]
    return -1


@subroutine
def _pivot(lp: Tableau, leaving: int, entering: int, sign: int) -> None:
    width, height = lp.entries.shape
    column, pivot, left = lp.entries[entering], lp.pivot_row[entering], lp.basic[leaving]
    bound = lp.low[left] if sign > 0 else lp.high[left]
    _move(lp, entering, lp.nonbasic_value[entering] + (bound - lp.basic_value[leaving]) / pivot)
    lp.basic_value[leaving], lp.nonbasic_value[entering] = lp.nonbasic_value[entering], bound
    lp.basic[leaving], lp.nonbasic[entering] = lp.nonbasic[entering], left

    reference = lp.weight[leaving]
    for i in range(height):
        column[i] = column[i] / pivot if abs(column[i]) > 1e-13 else 0.0
        lp.weight[i] = max(lp.weight[i], column[i] * column[i] * reference)
    column[leaving], rate = 1 / pivot, lp.reduced[entering] / pivot
    lp.weight[leaving] = max(reference / (pivot * pivot), 1.0)
    for i in range(height if reference > 1e4 else 0):
        lp.weight[i] = 1.0
    for j in range(width):
        factor, other = lp.pivot_row[j], lp.entries[j]
        if j != entering:
            other[leaving] = 0.0
            if abs(factor) > 1e-13:
                for i in range(height):
                    other[i] -= factor * column[i]
                lp.reduced[j] -= factor * rate
                lp.notes[STEPS] += 6 + height // 4
    lp.reduced[entering] = rate
    lp.notes[AGE] += 1
