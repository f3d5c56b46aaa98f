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
MIN_ROWS = 10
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


def choose_rows(total: int, size: int, seed: int) -> np.ndarray:
    """Return row numbers in random order, so that any first few of them are a fair sample."""
    return np.random.default_rng(seed).choice(total, min(size, total), replace=False)


def estimate_baseline(
    samples: list[Sample], settings: Settings, instances: int, classes: int
) -> Estimate:
    if len(samples) < MIN_ROWS:
        return NO_ESTIMATE
    timings = time_baseline(samples, settings, BUDGET_SECONDS)
    if (rows := len(timings.solves)) < MIN_ROWS:
        return Estimate(rows, None)
    return Estimate(rows, float(np.mean(timings.solves) * instances + timings.build * classes))


def time_baseline(samples: list[Sample], settings: Settings, seconds: float) -> Timings:
    """Solve as many of the samples as `seconds` allow, under the run's time limit and gap."""
    try:
        return _timed(samples, settings, seconds)
    except Exception as error:  # The answers are in, and no figure is worth losing them for.
        log.warning("no clock speedup: the baseline failed on its sample (%s)", first_line(error))
        return Timings([], 0.0, 0.0)


def _timed(samples: list[Sample], settings: Settings, seconds: float) -> Timings:
    deadline, builds, solves = clock.now() + seconds, list[float](), list[float]()
    from amortize_cli.methods.solver.cpsat import CpSat

    cp_sat = CpSat()

    def timed_build(constraints: Constraints) -> Model:
        started = clock.now()
        model = cp_sat(constraints)
        builds.append(clock.now() - started)
        return model

    engine = Engine(Settings("baseline", gap=settings.gap), solver=timed_build)
    # The first row goes twice: a process's first solve is slow, which a full run pays only once.
    for constraints, objective, locks, _ in [*samples[:1], *samples]:
        if (left := deadline - clock.now()) <= 0:
            break
        limit = min(left, settings.time_limit or left)
        engine.context.settings = replace(engine.context.settings, time_limit=limit)
        work, built, started = load_matrix(objective[None], 1.0, locks), len(builds), clock.now()
        engine.solve(constraints, work)
        if clock.now() < deadline or not solves:
            solves.append(clock.now() - started - sum(builds[built:]))
    return Timings(solves[1:], float(np.median(builds or [0])), sum(solves[:1]))
