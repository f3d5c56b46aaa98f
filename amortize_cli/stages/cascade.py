"""The meta-algorithm: try each way to answer in turn, with the solver last."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from amortize_cli.cache.known import KnownClass
from amortize_cli.cache.memory import Cache
from amortize_cli.cache.support import Span
from amortize_cli.methods.solver.protocol import Solver
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.work import OPEN, Work
from amortize_cli.schedule.settings import Settings


class Stage(Protocol):
    def answer(self, known: KnownClass, work: Work, rows: np.ndarray) -> np.ndarray:
        """Settle those of the open `rows` that this stage can, and return the others."""
        ...


@dataclass
class Context:
    """What the stages of one engine share."""

    settings: Settings
    cache: Cache
    solver: Solver | None = None  # None for CP-SAT
    counts: Counter[str] = field(default_factory=Counter)
    # How much dearer than guessed the first solver call on a class has lately been.
    surprise: float = 1.0
    span: Span | None = None  # the corpus rows being answered, so that support counts them once
    pulse: Callable[[], None] = lambda: None  # called between slow steps; raises to stop

    def scope(self, work: Work, row: int) -> int | None:
        return int(work.keys[row]) if self.settings.classes == "key" else None


@dataclass
class Cascade:
    """`sweeps` see all open rows once. `steps` then go row by row, so each miss helps the next.

    A step is asked about the first of the rows that it is given, and may answer more.
    """

    context: Context
    sweeps: list[Stage]
    steps: list[Stage]

    def solve(self, constraints: Constraints, work: Work, rows: np.ndarray) -> None:
        cache = self.context.cache
        known = cache.acquire(constraints, len(rows))
        try:
            for stage in self.sweeps:
                rows = stage.answer(known, work, rows)
                if not len(rows):
                    return
            while len(rows):
                self.context.pulse()
                first = rows[0]
                for stage in self.steps:
                    rows = stage.answer(known, work, rows)
                    if work.status[first] != OPEN:
                        break
        finally:
            cache.release(known)
