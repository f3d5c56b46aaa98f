"""What branching on each variable has cost the bound. A class keeps this for all its programs."""

from __future__ import annotations

from typing import Annotated

import numpy as np

from amortize_cli.base.jit import inlined, signed, unsigned
from amortize_cli.methods.simplex.lp import NOWHERE, Lp

WHOLE = 1e-7
# A shorter move tells more of the LP's noise than of the variable.
LEAST_DISTANCE = 0.05
# Older trials fade, so that a large tree soon goes by its own objective.
MAX_TRIALS = 32.0
# With no more tight rows than this, leverage costs more than it tells.
FEW_TIGHT = 3
# By variable and value: the share of the scale lost for each unit moved that way, and how often.
# The last variable has the totals.
PSEUDO_COST = np.dtype([("loss", "f8"), ("trials", "f8")])
PseudoCosts = Annotated[np.ndarray, PSEUDO_COST, 2]


@inlined
def most_telling(lp: Lp, pseudo_costs: np.ndarray, origin: np.ndarray) -> int:
    """Return the fractional variable that is likely to lower the bound most in both branches."""
    totals, pick, top = pseudo_costs[-1], NOWHERE, -1.0
    usual_down = (totals[0].loss + 1e-9) / (totals[0].trials + 1)
    usual_up = (totals[1].loss + 1e-9) / (totals[1].trials + 1)
    for place in range(lp.state[0].size):
        variable = lp.basics[place]
        at, own = lp.cells[variable].value, pseudo_costs[origin[variable]]
        if min(at, 1 - at) > WHOLE:
            down = (own[0].loss + usual_down) / (own[0].trials + 1)
            up = (own[1].loss + usual_up) / (own[1].trials + 1)
            score = down * at * up * (1 - at)
            if lp.state[0].size > FEW_TIGHT:
                score *= _leverage(lp, place)
            if score > top:
                pick, top = signed(variable), score
    lp.state[0].steps += 4 * lp.state[0].size
    return pick


@inlined
def _leverage(lp: Lp, place: int) -> float:
    """A variable settles more if it is in many rows, and if they must move far to shift it."""
    state, variable, norm = lp.state[0], lp.basics[place], 1e-9
    first = unsigned(place * state.stride)
    for k in range(first, first + unsigned(state.size)):
        norm += lp.inverse[k] ** 2
    state.steps += 5 + state.size // 2
    rows = lp.matrix.start[variable + 1] - lp.matrix.start[variable]
    return np.sqrt(np.sqrt((1 + rows) / norm))


@inlined
def note_loss(
    pseudo_costs: np.ndarray, variable: int, value: int, distance: float, loss: float
) -> None:
    if distance > WHOLE and loss < np.inf:
        for owner in (signed(variable), len(pseudo_costs) - 1):
            pseudo_costs[owner, value].loss += max(loss, 0.0) / max(distance, LEAST_DISTANCE)
            pseudo_costs[owner, value].trials += 1
        own = pseudo_costs[variable, value]
        if own.trials > MAX_TRIALS:
            own.loss, own.trials = own.loss * MAX_TRIALS / own.trials, MAX_TRIALS
