"""The objectives of one class, and the answers that stages write beside them.

Every objective here is maximised. `-inf` forbids a variable; a finite coefficient at or below
MASK counts at face value but is not *ordinary*, so it does not set the scale.
"""

from __future__ import annotations

import math
import sys
from typing import NamedTuple

import numpy as np

RELATIVE_TOLERANCE = 1e-9
# No score widens the tolerance beyond this, nor beyond this share of the largest *modest* score.
MAX_TOLERANCE = 5e-7
MODEST = 100.0
MASK = -1e9
# A score this low is worth testing for whether it outweighs all the others.
PENALTY = -1e6
ROUNDOFF = 2.0**-53
LARGEST_FLOAT = sys.float_info.max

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
HAS_FINITE_MASK, HAS_FORBIDDEN, HAS_PENALTY = 1, 2, 4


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

    def unit(self, row: int, scale: float) -> float | None:
        """A power of two that divides `scale` down to about 1, if that is safe for the row."""
        is_safe = 1e-200 < scale < 1e200 and self.tolerance.item(row) > 1e-200 * scale
        return math.ldexp(1.0, math.frexp(scale)[1]) if is_safe else None

    def still_open(self, rows: np.ndarray) -> np.ndarray:
        return rows[self.status[rows] == OPEN]


def forbid_dominant_penalties(objective: np.ndarray) -> np.ndarray:
    """Turn into -inf each penalty that outweighs all the higher scores together.

    Any assignment without these penalties beats any assignment with one. So an answer to the
    returned objective, if there is one, has the same gap under the original.
    """
    penalties = np.sort(objective[(objective <= PENALTY) & (objective > -np.inf)])[::-1]
    weight = float(np.abs(objective[objective > PENALTY]).sum())
    for penalty in penalties.tolist():
        # Short of a mask, it takes a wide gap to suggest that an answer can do without it.
        if -penalty > 2 * weight and (penalty <= MASK or -penalty > 1000 * weight > 0):
            return np.where(objective <= penalty, -np.inf, objective)
        weight -= penalty
    return objective


def rounded_up(value: float) -> float:
    """Step past the rounding of a few float operations that produced `value`."""
    return value + 8 * ROUNDOFF * abs(value) if math.isfinite(value) else value
