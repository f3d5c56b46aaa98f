"""What the stages of one engine share, and what one of them hands back to the scheduler."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from amortize_cli.base.settings import Settings
from amortize_cli.cache.known import KnownClass
from amortize_cli.cache.memory import Cache
from amortize_cli.cache.support import Span
from amortize_cli.methods.solver.protocol import Solver
from amortize_cli.problem.work import Offers, Work
from amortize_cli.proof.verdict import PASS_ON

Learn = Callable[[KnownClass, Work, int], None]


@dataclass
class Context:
    settings: Settings
    cache: Cache
    solver: Solver | None = None  # None for CP-SAT
    jobs: int = 1  # threads
    counts: Counter[str] = field(default_factory=Counter)
    span: Span | None = None  # the corpus rows being answered, so that support counts them once
    pulse: Callable[[], None] = lambda: None  # called between slow steps; raises to stop

    def scope(self, work: Work, program: int) -> int | None:
        return int(work.facts["key"][program]) if self.settings.classes == "key" else None


class Turn(NamedTuple):
    """A stage's work on some of the programs that it was shown."""

    tried: np.ndarray
    rest: np.ndarray  # it is shown these again, once the tried ones have their answers
    offers: Offers | None = None  # for the first of those tried, or for all
    source: str | list[str] = ""  # for all offers, or for each
    ending: int = PASS_ON
    learn: Learn | None = None  # called for each program that the offers end
    effort: float = 0.0  # beside that of the offers
    planning: float = 0.0  # the effort for a plan, which has failed if nothing was tried
