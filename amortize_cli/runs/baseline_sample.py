"""Estimating what `--scheme baseline` would have taken, from a few rows and under a second."""

from __future__ import annotations

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from amortize_cli.base import clock
from amortize_cli.base.errors import first_line
from amortize_cli.base.settings import Settings
from amortize_cli.methods.solver.protocol import Model
from amortize_cli.problem.constraints import Constraints
from amortize_cli.schedule.batch import Sample
from amortize_cli.schedule.engine import Engine
from amortize_cli.schedule.matrix import load_matrix

BUDGET_SECONDS = 0.8
MIN_ROWS, DEFAULT_ROWS = 10, 100
# Unless the user names a number of rows, those beyond MIN_ROWS get this share of the run's time.
SHARE_OF_RUN = 0.05
# A sample ends once it is this many rows behind the pace that would time MIN_ROWS in the budget.
ROWS_OF_GRACE = 3
log = logging.getLogger(__name__)


class Estimate(NamedTuple):
    rows: int
    seconds: float | None  # for the whole corpus; None if too few rows were timed


class Timings(NamedTuple):
    """A full run builds one model for each class, so building is timed apart from solving."""

    solves: list[float]
    build: float
    first: float  # for the first program, whether or not time ran out during it


NO_ESTIMATE = Estimate(0, None)


def choose_rows(total: int, size: int | None, seed: int) -> np.ndarray:
    """Return row numbers in random order, so that any first few of them are a fair sample."""
    size = DEFAULT_ROWS if size is None else size
    return np.random.default_rng(seed).choice(total, min(size, total), replace=False)


def estimate_baseline(
    samples: list[Sample], settings: Settings, instances: int, classes: int, run_seconds: float
) -> Estimate:
    if len(samples) < MIN_ROWS:
        return NO_ESTIMATE
    timings = time_baseline(samples, settings, BUDGET_SECONDS, SHARE_OF_RUN * run_seconds)
    if (rows := len(timings.solves)) < MIN_ROWS:
        return Estimate(rows, None)
    return Estimate(rows, float(np.mean(timings.solves) * instances + timings.build * classes))


def time_baseline(
    samples: list[Sample], settings: Settings, seconds: float, enough: float | None = None
) -> Timings:
    """Solve as many of the samples as `seconds` allow, under the run's time limit and gap.

    With `enough`, fewer than MIN_ROWS are of no use, and no more are timed after that many seconds.
    """
    try:
        return _timed(samples, settings, seconds, enough)
    except Exception as error:  # The answers are in, and no figure is worth losing them for.
        log.warning("no clock speedup: the baseline failed on its sample (%s)", first_line(error))
        return Timings([], 0.0, 0.0)


def _timed(
    samples: list[Sample], settings: Settings, seconds: float, enough: float | None
) -> Timings:
    from amortize_cli.methods.solver.cpsat import CpSat

    began, cp_sat, builds, solves = clock.now(), CpSat(), list[float](), list[float]()

    def timed_build(constraints: Constraints) -> Model:
        started = clock.now()
        model = cp_sat(constraints)
        builds.append(clock.now() - started)
        return model

    engine = Engine(Settings("baseline", gap=settings.gap), solver=timed_build)
    # The first row goes twice: a process's first solve is slow, which a full run pays only once.
    for constraints, objective, locks, _ in [*samples[:1], *samples]:
        deadline = began + seconds
        if enough is not None:
            on_pace = seconds * (len(solves) + ROWS_OF_GRACE) / MIN_ROWS + sum(builds)
            deadline = min(deadline, began + on_pace)
            if len(solves) > MIN_ROWS and clock.now() - began > enough:
                break
        if (left := deadline - clock.now()) <= 0:
            break
        limit = min(left, settings.time_limit or left)
        engine.context.settings = replace(engine.context.settings, time_limit=limit)
        work, built, started = load_matrix(objective[None], 1.0, locks), len(builds), clock.now()
        engine.solve(constraints, work)
        if clock.now() < deadline or not solves:
            solves.append(clock.now() - started - sum(builds[built:]))
    return Timings(solves[1:], float(np.median(builds or [0])), sum(solves[:1]))
