"""Mending first the rows that are usually dear. The others are then often mended with them."""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import inlined
from amortize_cli.methods.simplex.lp import Lp

# A row's usual price fades by this factor with each program.
FADING = 0.97
# Each price is raised by this share of the mean, so that no row waits for ever.
LEAST_PRICE = 0.1


@inlined
def weigh_rows(lp: Lp, prices: np.ndarray) -> None:
    """Set the first Devex weights, which divide the squared violations."""
    state, total = lp.state[0], 0.0
    count = min(len(prices), state.cells - state.variables)
    for row in range(count):
        total += prices[row]
    for row in range(count if 0 < total < np.inf else 0):
        share, cell = prices[row] / total * count + LEAST_PRICE, lp.cells[state.variables + row]
        cell.weight = (cell.weight - 1) + 1 / (share * share)
        prices[row] *= FADING
    state.steps += 4 * count


@inlined
def note_prices(lp: Lp, prices: np.ndarray, scale: float) -> None:
    state = lp.state[0]
    for place in range(state.size if len(prices) else 0):
        row = lp.tights[place] - state.variables
        if row < len(prices):
            prices[row] += min(abs(lp.cells[lp.tights[place]].reduced) / scale, state.variables)
