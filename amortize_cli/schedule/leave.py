"""The last stage for an envelope, which leaves each program open for a class of its own."""

from __future__ import annotations

import numpy as np

from amortize_cli.cache.context import Turn
from amortize_cli.cache.known import KnownClass
from amortize_cli.methods.table import SPECIALISTS
from amortize_cli.problem.envelope import Envelope
from amortize_cli.problem.structure import Problem
from amortize_cli.problem.work import Work
from amortize_cli.schedule.constants import OWN_CLASS_EFFORT, OWN_CLASS_EFFORT_BY_SIZE
from amortize_cli.schedule.funds import Allowance, dear_effort


class Leave:
    def likely_effort(self, known: KnownClass) -> float:
        """Without a specialist, its own class would only do the same work after its set-up."""
        if (effort := known.kept("effort in its own class")) is None:
            assert isinstance(known.constraints, Envelope)
            example = Problem(known.constraints.origin.as_class())
            costs = [cost.each for one in SPECIALISTS if (cost := one.likely_cost(example))]
            effort = OWN_CLASS_EFFORT + OWN_CLASS_EFFORT_BY_SIZE * known.problem.size
            effort += min(costs, default=dear_effort(known))
            known.keep("effort in its own class", effort, 0)
        return float(effort)

    def take_turn(
        self, known: KnownClass, work: Work, programs: np.ndarray, allowance: Allowance
    ) -> Turn:
        return Turn(programs[:0], programs[:0], effort=self.likely_effort(known) * len(programs))
