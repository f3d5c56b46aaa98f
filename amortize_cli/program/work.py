"""The objectives of one class, and the answers that stages write beside them.

Every objective here is maximised. `-inf` forbids a variable; a finite coefficient at or below
MASK counts at face value but is not *ordinary*, so it does not widen the tolerance.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

RELATIVE_TOLERANCE = 1e-9
MASK = -1e9
ROUNDOFF = 2.0**-53

OPEN, OPTIMAL, FEASIBLE, INFEASIBLE, UNKNOWN, INVALID = range(6)
STATUSES = ("open", "optimal", "feasible", "infeasible", "unknown", "invalid")

# Cheapest first: a row answered in parts is credited to the costliest source that it needed.
SOURCES = (
    "relaxation",
    "compiled",
    "search",
    "most-frequent",
    "top-k",
    "net",
    "thm1",
    "margin",
    "thm2",
    "thm3",
    "tree",
    "lp",
    "solver",
)

# Bits of `Work.masks`.
HAS_FINITE_MASK, HAS_FORBIDDEN = 1, 2


class Work(NamedTuple):
    """Hot loops take these fields as separate arguments: a named tuple is slow to pass."""

    objectives: np.ndarray  # rows x variables, float64
    scale: np.ndarray  # the largest ordinary magnitude in the row
    tolerance: np.ndarray  # the largest gap that still counts as optimal
    masks: np.ndarray
    keys: np.ndarray  # the hash of the row's class_key, or 0
    chosen: np.ndarray  # rows x variables, uint8; all 0 until the row has an answer
    gap: np.ndarray  # a proven limit on (optimum - value of `chosen`)
    status: np.ndarray
    source: np.ndarray

    def settle(
        self, row: int, status: int, source: int, gap: float, chosen: np.ndarray | None
    ) -> None:
        if chosen is not None:
            self.chosen[row] = chosen
        self.status[row], self.source[row], self.gap[row] = status, source, gap

    def unit(self, row: int) -> float | None:
        """A power of two that divides the row down to unit scale, if that is safe in floats."""
        scale = self.scale.item(row)
        return math.ldexp(1.0, math.frexp(scale)[1]) if 1e-200 < scale < 1e200 else None

    def still_open(self, rows: np.ndarray) -> np.ndarray:
        return rows[self.status[rows] == OPEN]


def forbid_dominated_masks(objective: np.ndarray) -> np.ndarray:
    """Turn into -inf each mask that outweighs all the other coefficients together.

    Any assignment without these masks beats any assignment with one. So an answer to the
    returned objective, if there is one, has the same gap under the original.
    """
    masks = np.unique(objective[(objective <= MASK) & (objective > -np.inf)])[::-1]
    weight = float(np.abs(objective[objective > MASK]).sum())
    for mask in masks.tolist():
        if -mask > 2 * weight:
            return np.where(objective <= mask, -np.inf, objective)
        weight -= mask * int(np.count_nonzero(objective == mask))
    return objective


def rounded_up(value: float) -> float:
    """Step past the rounding of a few float operations that produced `value`."""
    return value + 8 * ROUNDOFF * abs(value) if math.isfinite(value) else value
