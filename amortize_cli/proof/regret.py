"""The bound that lets every group take its best option, whatever the other rows say."""

from __future__ import annotations

import numpy as np

from amortize_cli.base.arrays import Bytes, Floats, Ints
from amortize_cli.base.jit import light_kernel
from amortize_cli.problem.groups import unpack_groups
from amortize_cli.problem.structure import Problem
from amortize_cli.proof.rounding import ROUNDOFF


def relaxation_gap(problem: Problem, objective: np.ndarray, chosen: np.ndarray) -> float:
    """A limit on (optimum - value of `chosen`) that needs no solve."""
    return regret(problem.packed_groups, objective, np.zeros(len(objective)), chosen)


@light_kernel
def regret(packed_groups: Ints, scores: Floats, noise: Floats, chosen: Bytes) -> float:
    """Limit scores . (y - chosen) over feasible y, if each score may be off by its `noise`.

    `chosen` is feasible, or all 0 for a limit on the score itself.
    """
    groups = unpack_groups(packed_groups)
    none, total, magnitude = len(scores), 0.0, 0.0
    for group in range(len(groups.start) - 1):
        held, rival, is_held = 0.0, -np.inf, False
        for option in range(groups.start[group], groups.start[group + 1]):
            variable = groups.options[option]
            if variable == none:
                rival = max(rival, 0.0)
            elif chosen[variable]:
                held, is_held = scores[variable] - noise[variable], True
            elif scores[variable] != -np.inf:
                above = scores[variable] + noise[variable]
                rival = max(rival, above) if above == above else np.inf
        gain = max(rival - held, 0.0) if is_held else rival
        if gain and (gain != -np.inf or held != held):
            magnitude += abs(rival) + abs(held)
        total += gain if held == held else np.inf
    limit = total + 2 * ROUNDOFF * (len(groups.start) + 2) * magnitude
    return limit if limit == limit else np.inf
