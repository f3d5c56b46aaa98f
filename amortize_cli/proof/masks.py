"""Scores so low that they are meant to forbid a variable.

They would swallow the precision of any method, and can nearly always be avoided. So methods get
a *sharpened* objective, in which they are -inf. Only if that leaves nothing feasible does a
program go back to the objective as it was stated.
"""

from __future__ import annotations

import numpy as np

from amortize_cli.base.arrays import FloatMatrix, Floats, Ints
from amortize_cli.base.jit import inlined, kernel, light_kernel, subroutine
from amortize_cli.base.vectors import copy
from amortize_cli.problem.work import Facts, Work

# A finite score at or below this counts at face value, but does not set the scale.
MASK = -1e9
# A score this low is worth testing for whether it outweighs all the others.
PENALTY = -1e6
# Short of a mask, it takes this wide a gap to suggest that an answer can do without a penalty.
TELLING_RATIO = 1000
# Sums of scores above this cannot overflow, even if multiplied by a row's coefficients.
SAFE_SCORE = -1e200


@subroutine
def sharpen(objective: np.ndarray) -> bool:
    """Forbid the penalties that outweigh all the higher scores together. Tell if there are any.

    Any assignment without them beats any assignment with one. So a gap of 0 or more, proven
    under the sharpened objective, holds under the stated one.
    """
    weight, counted, threshold = 0.0, np.inf, PENALTY
    while threshold < counted:
        for score in objective:
            if threshold < score <= counted:
                weight += abs(score)
        counted = threshold
        telling = max(-TELLING_RATIO * weight, MASK) if weight else MASK
        threshold = min(threshold, -2 * weight, telling)
    found = False
    for variable in range(len(objective)):
        if -np.inf < objective[variable] <= threshold:
            objective[variable], found = -np.inf, True
    return found


@kernel
def sharpened_copy(objectives: Floats, starts: Ints, facts: Facts) -> np.ndarray:
    """The objectives lie end to end."""
    sharpened = objectives.copy()
    for program in range(len(facts)):
        if facts[program].has_penalty:
            facts[program].is_sharpened = sharpen(sharpened[starts[program] : starts[program + 1]])
    return sharpened


def sharpened_work(work: Work) -> Work:
    starts = np.arange(len(work.facts) + 1) * work.objectives.shape[1]
    sharpened = sharpened_copy(work.objectives.ravel(), starts, work.facts)
    return work._replace(sharpened=sharpened.reshape(work.objectives.shape))


@light_kernel
def unsharpen(objectives: FloatMatrix, sharpened: FloatMatrix, facts: Facts, program: int) -> None:
    """Go back to the objective as it was stated."""
    copy(objectives[program], 0, sharpened[program], 0, objectives.shape[1])
    facts[program].is_sharpened = False


@inlined
def may_overflow(objective: np.ndarray) -> bool:
    found = False
    for variable in range(len(objective)):
        found |= (objective[variable] < SAFE_SCORE) & (objective[variable] > -np.inf)
    return found
