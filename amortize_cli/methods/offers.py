"""Room for a kernel's offers. It fills arrays sooner than it returns any."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from amortize_cli.problem.work import Offers, Work

# The offers of one call take this many bytes at most.
MAX_OFFERED = 1 << 22


def offered_at_once(work: Work, programs: np.ndarray) -> np.ndarray:
    return programs[: MAX_OFFERED // (work.chosen.shape[1] + 1) + 1]


def blank_offers(work: Work, programs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Assignments that are all 0, and room for gaps."""
    return np.zeros((len(programs), work.chosen.shape[1]), np.uint8), np.empty(len(programs))


def offers_within(
    budget: float,
    work: Work,
    programs: np.ndarray,
    kernel: Callable[..., tuple[int, float]],
    *plan: np.ndarray,
) -> Offers:
    """For a kernel that writes whole offers until the budget is spent, and counts them."""
    some = offered_at_once(work, programs)
    chosen, gaps = np.empty((len(some), work.chosen.shape[1]), np.uint8), np.empty(len(some))
    count, effort = kernel(*plan, float(budget), work.sharpened, work.facts, some, chosen, gaps)
    return Offers(chosen[:count], gaps[:count], effort)
