"""Putting a program's locks into its scores, so that every method and theorem heeds them.

The rivals of a locked variable in its group are forbidden. If the group may still take nothing, the
variable gets a bonus. That adds one constant to all that meets the locks, so every gap stays true.
Should an offer forgo a bonus, the judge rejects it, and the simplex or the solver imposes the lock.
"""

from __future__ import annotations

import numpy as np

from amortize_cli.base.arrays import FloatMatrix, Ints
from amortize_cli.base.jit import inlined, light_kernel
from amortize_cli.base.limits import MAX_OBJECTIVE_COEFFICIENT
from amortize_cli.problem.groups import unpack_groups
from amortize_cli.problem.limits import LimitList, limits_of
from amortize_cli.problem.work import UNKNOWN, Facts, Work
from amortize_cli.proof.masks import sharpened_work
from amortize_cli.proof.rounding import sum_above
from amortize_cli.proof.tolerance import RELATIVE_TOLERANCE

# Times the scale. Few locks cost more, and a larger bonus would cost the methods their precision.
BONUS = 64


def with_locks_scored(packed_groups: np.ndarray, work: Work) -> Work:
    """Return the same programs under new scores. Their answers go to `work`."""
    scores = work.objectives.copy()
    _score_locks(packed_groups, scores, work.facts, *work.limits)
    scored = work._replace(objectives=scores, sharpened=scores)
    return sharpened_work(scored) if work.has_penalties else scored


def restate_bounds(work: Work, scored: Work) -> None:
    """Without an answer, a gap is a bound on the value, which the new scores have shifted."""
    for program in (work.facts["status"] == UNKNOWN).nonzero()[0].tolist():
        stated, own = work.objectives[program], scored.objectives[program]
        gap, cells = work.facts["gap"].item(program), np.unique(work.limits.own(program)["cell"])
        for cell in cells[cells < len(own)].tolist():
            if own[cell] > -np.inf:
                gap = sum_above(sum_above(gap, -own.item(cell)), stated.item(cell))
        work.facts["gap"][program] = gap


@inlined
def usual_scale(facts: np.record) -> float:
    """The scale without any bonus, by which a class measures what it learns."""
    return facts.scale / BONUS if facts.has_bonus else facts.scale


@light_kernel
def _score_locks(
    packed_groups: Ints,
    objectives: FloatMatrix,
    facts: Facts,
    starts: Ints,
    limits: LimitList,
) -> None:
    groups, none = unpack_groups(packed_groups), objectives.shape[1]
    for program in range(len(facts)):
        objective, known = objectives[program], facts[program]
        own, bonus = limits_of(starts, limits, program), BONUS * (usual_scale(known) or 1.0)
        known.is_narrowed |= len(own) > 0
        if len(own) and not known.scale:  # Only masks differ then, and by far more than this.
            known.tolerance = RELATIVE_TOLERANCE
        for at in range(len(own)):
            variable, score = own[at].cell, 0.0
            if variable >= none or own[at].low < 1:
                continue
            group = groups.group_of[variable]
            for option in range(groups.start[group], groups.start[group + 1]):
                rival = groups.options[option]
                if rival == none and bonus <= MAX_OBJECTIVE_COEFFICIENT:
                    score, known.scale, known.has_bonus = bonus, bonus, True
                elif rival != none and rival != variable:
                    objective[rival] = -np.inf
            if objective[variable] > -np.inf:
                known.constant += objective[variable] - score
                objective[variable] = score
