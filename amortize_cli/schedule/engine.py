"""The engine that the Python API and the command line both drive."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from amortize_cli.base import clock
from amortize_cli.cache.memory import Cache
from amortize_cli.methods.solver.protocol import Solver
from amortize_cli.problem.batch import Batch
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.work import OPEN, Work
from amortize_cli.runs.options import DEFAULT_MEMORY_MIB
from amortize_cli.schedule.settings import Settings
from amortize_cli.stages.cascade import Context
from amortize_cli.stages.schemes import SCHEMES, warm

if TYPE_CHECKING:
    from amortize_cli.cache.view import Access


class Engine:
    """One scheme over one cache. Not for use by several threads at once."""

    def __init__(
        self,
        settings: Settings,
        cache: Path | None = None,
        read_only: bool = False,
        solver: Solver | None = None,
        memory: int = DEFAULT_MEMORY_MIB << 20,
        warming: bool = False,
        access: Access | None = None,
    ) -> None:
        view = None
        if cache is not None and settings.scheme != "baseline":
            with clock.paused():
                from amortize_cli.cache.view import View
            view = View(cache, read_only, access)
        if warming:
            settings = replace(settings, classes="key")
        self.cache = Cache(view, memory)
        self.context = Context(settings, self.cache, solver)
        self._cascade = (warm if warming else SCHEMES[settings.scheme])(self.context)

    def answer(self, batch: Batch) -> None:
        """Answer every valid row. If the context's pulse raises, the rows done so far stand."""
        for constraints, work in batch.by_class():
            rows = np.flatnonzero(work.status == OPEN) if batch.faults else np.arange(len(work.gap))
            if len(rows):
                self.solve(constraints, work, rows)

    def solve(self, constraints: Constraints, work: Work, rows: np.ndarray) -> None:
        if constraints not in self.cache:
            self.context.counts["classes"] += 1
        self._cascade.solve(constraints, work, rows)
