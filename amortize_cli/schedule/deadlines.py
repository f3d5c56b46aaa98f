"""A time limit holds for a program through all its stages, so each is charged for its turns."""

from __future__ import annotations

import math

import numpy as np

from amortize_cli.base.settings import Settings
from amortize_cli.problem.work import Work
from amortize_cli.schedule.constants import (
    EASY_SECONDS_BY_SIZE,
    EFFORT_BY_SECOND_LEFT,
    LEAST_OVERTIME,
    LEAST_TIMED_BUDGET,
    OVERTIME_SHARE,
)


def seconds_left(settings: Settings, work: Work, programs: np.ndarray | int) -> np.ndarray:
    limit = math.inf if settings.time_limit is None else settings.time_limit
    return limit - work.facts["seconds"][programs].astype(np.float64)


def budget_for(seconds: float, size: int = 0) -> float:
    """What one turn may spend of the time that a program of this size has left."""
    return max(EFFORT_BY_SECOND_LEFT * (seconds - EASY_SECONDS_BY_SIZE * size), LEAST_TIMED_BUDGET)


def overtime(settings: Settings) -> float:
    """How long past the limit a program may go on, if that gives it an answer."""
    return max(OVERTIME_SHARE * (settings.time_limit or 0.0), LEAST_OVERTIME)


def charge(work: Work, programs: np.ndarray, seconds: float) -> None:
    """They share the time equally."""
    if len(programs):
        work.facts["seconds"][programs] += seconds / len(programs)
