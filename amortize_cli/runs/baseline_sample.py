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


NO_ESTIMATE = Estimate(0, None)


def choose_rows(total: int, size: int, seed: int) -> np.ndarray:
    """Return row numbers in random order, so that any first few of them are a fair sample."""
    return np.random.default_rng(seed).choice(total, min(size, total), replace=False)


def estimate_baseline(
    samples: list[Sample], settings: Settings, instances: int, classes: int
) -> Estimate:
    if len(samples) < MIN_ROWS:
        return NO_ESTIMATE
    try:
        return _timed(samples, settings, instances, classes)
    except Exception as error:  # The answers are in, and no figure is worth losing them for.
        log.warning("no clock speedup: the baseline failed on its sample (%s)", first_line(error))
        return NO_ESTIMATE


def _timed(samples: list[Sample], settings: Settings, instances: int, classes: int) -> Estimate:
    """A full run builds one model for each class, so building is timed apart from solving."""
    deadline, builds, solves = clock.now() + BUDGET_SECONDS, [], []
    from amortize_cli.methods.solver.cpsat import CpSat

    cp_sat = CpSat()

    def timed_build(constraints: Constraints) -> Model:
        started = clock.now()
        model = cp_sat(constraints)
        builds.append(clock.now() - started)
        return model

    engine = Engine(Settings("baseline"), solver=timed_build)
    # The first row goes twice: a process's first solve is slow, which a full run pays only once.
    for constraints, objective in [samples[0], *samples]:
        if (left := deadline - clock.now()) <= 0:
            break
        limit = min(left, settings.time_limit or left)
        engine.context.settings = replace(engine.context.settings, time_limit=limit)
        work, built, started = load_matrix(objective[None]), len(builds), clock.now()
        engine.solve(constraints, work)
        if clock.now() < deadline:
            solves.append(clock.now() - started - sum(builds[built:]))
    if len(timed := solves[1:]) < MIN_ROWS:
        return Estimate(len(timed), None)
    return Estimate(len(timed), float(np.mean(timed) * instances + np.median(builds) * classes))
