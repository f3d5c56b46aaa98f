"""A time limit holds for a program through all its stages, so each is charged for its turns."""

from __future__ import annotations

import math

import numpy as np

from amortize_cli.base.settings import Settings
from amortize_cli.problem.work import Work
from amortize_cli.schedule.constants import EFFORT_BY_SECOND_LEFT, LEAST_TIMED_BUDGET


def seconds_left(settings: Settings, work: Work, programs: np.ndarray | int) -> np.ndarray:
    limit = math.inf if settings.time_limit is None else settings.time_limit
    return limit - work.facts["seconds"][programs].astype(np.float64)


def budget_for(seconds: float) -> float:
    """What one turn may spend of the time that its program has left."""
    return max(EFFORT_BY_SECOND_LEFT * float(seconds), LEAST_TIMED_BUDGET)


def charge(work: Work, programs: np.ndarray, seconds: float) -> None:
    """They share the time equally."""
    if len(programs):
        work.facts["seconds"][programs] += seconds / len(programs)
