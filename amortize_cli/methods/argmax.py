"""Take the best option of every group. Nothing scores more, so it is optimal if it is feasible."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from amortize_cli.base.arrays import ByteMatrix, FloatMatrix, Floats, Ints
from amortize_cli.base.jit import light_kernel, unsigned
from amortize_cli.methods.offers import blank_offers
from amortize_cli.methods.protocol import Cost, Prepared
from amortize_cli.problem.groups import best_option, unpack_groups
from amortize_cli.problem.structure import Problem
from amortize_cli.problem.work import Offers, Work


def likely_cost(problem: Problem) -> Cost:
    return Cost(setup=0, each=60 + 3 * problem.variables)


def prepare(problem: Problem, budget: float) -> Prepared:
    return Prepared(Argmax(problem.packed_groups, likely_cost(problem).each), 0)


class Argmax(NamedTuple):
    packed_groups: np.ndarray
    effort: float
    nbytes: int = 0

    def answer(
        self, work: Work, programs: np.ndarray, budget: float, scratch: dict[str, Any]
    ) -> Offers:
        some = programs[: int(budget / self.effort) + 1]
        chosen, gaps = blank_offers(work, some)
        pick_best_options(self.packed_groups, work.sharpened, some, chosen, gaps)
        return Offers(chosen, gaps, self.effort * len(some))


@light_kernel
def pick_best_options(
    packed_groups: Ints,
    objectives: FloatMatrix,
    programs: Ints,
    chosen: ByteMatrix,
    gaps: Floats,
) -> None:
    groups = unpack_groups(packed_groups)
    none = objectives.shape[1]
    for at in range(len(programs)):
        objective, own, least = objectives[programs[at]], chosen[at], 0.0
        for group in range(len(groups.start) - 1):
            variable, score = best_option(groups, objective, group)
            least = min(least, score)
            if none:  # Which groups take nothing is too erratic to branch on.
                own[unsigned(min(variable, none - 1))] |= variable != none
        gaps[at] = -np.inf if least == -np.inf else 0.0
