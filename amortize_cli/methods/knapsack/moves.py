"""The moves that are still open, and what they can do for a partial answer.

A *move* takes a group from its anchor to another option. It gains what its weight is worth at the
LP's price, less a *loss*. An answer's losses come off the LP's bound, so only moves with small
ones matter.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, subroutine, unsigned
from amortize_cli.base.vectors import bits_of, float_of
from amortize_cli.methods.knapsack.greedy import Greedy, Knapsack
from amortize_cli.proof.rounding import ROUNDOFF

# Above any loss or rate, and yet finite when multiplied by a weight.
CLOSED = int(np.float64(2.0**900).view(np.int64))
# A rate is rounded down to make room for its move's position, so that one minimum finds both.
POSITION = (1 << 32) - 1
_HIGHEST = (1 << 63) - 1


class Moves(NamedTuple):
    """Those of one group are adjacent."""

    loss: np.ndarray  # as `bits_of`, or CLOSED
    rate: np.ndarray  # the loss for each unit of weight, likewise
    width: np.ndarray  # the weight that it adds
    option: np.ndarray


class Direction(NamedTuple):
    """The open moves that add weight, or those that shed it."""

    loss: float  # the least of any
    rate: float  # likewise
    best: int  # the position of the move with that rate, or -1


@inlined
def least_loss(gain: float, worth: float) -> float:
    """Limit from below how far a move's gain falls short of what its weight is worth."""
    return worth - gain - 6 * ROUNDOFF * (abs(worth) + abs(gain))


@inlined
def gain_of(knapsack: Knapsack, greedy: Greedy, option: int) -> float:
    return greedy.scores[option] - greedy.scores[greedy.anchor[knapsack.group[option]]]


@subroutine
def list_moves(
    knapsack: Knapsack, greedy: Greedy, price: float, limit: float, moves: Moves
) -> tuple[int, float]:
    """List those that lose less than `limit`. Return their number, and the *excess*.

    Rounding can leave a loss negative. It then counts as 0, and the excess makes up for that.
    """
    start, weight, scores = knapsack.start, knapsack.weight, greedy.scores
    count, excess = 0, 0.0
    for group in range(len(greedy.anchor)):
        held = greedy.anchor[group]
        for other in range(start[group], start[group + 1] - 1):
            option, at = unsigned(other + (other >= held)), unsigned(count)
            width = weight[option] - weight[unsigned(held)]
            gain = max(scores[option] - scores[unsigned(held)], -float_of(CLOSED))
            loss = least_loss(gain, price * width)
            excess += max(-loss, 0.0)
            moves.loss[at], moves.width[at], moves.option[at] = max(bits_of(loss), 0), width, option
            count += (loss < limit) & ((width < 0) | (gain > 0)) & (width != 0)
    for at in range(count):
        moves.rate[at] = bits_of(float_of(moves.loss[at]) / abs(moves.width[at])) & ~POSITION
    return count, excess


@subroutine
def survey(moves: Moves, count: int, limit: float) -> tuple[Direction, Direction, int]:
    """Sum up the moves that lose less than `limit`: those that add weight, then the others.

    Return their number too. Masks in place of conditions let the loop vectorise.
    """
    adding_loss = adding_rate = shedding_loss = shedding_rate = CLOSED
    limit_bits, open_count = bits_of(limit), 0
    for at in range(count):
        loss, rate = moves.loss[at], moves.rate[at] | at
        is_open, sheds = (loss - limit_bits) >> 63, moves.width[at] >> 63
        unless_adding, unless_shedding = (
            ~(is_open & ~sheds) & _HIGHEST,
            ~(is_open & sheds) & _HIGHEST,
        )
        adding_loss = min(adding_loss, loss | unless_adding)
        adding_rate = min(adding_rate, rate | unless_adding)
        shedding_loss = min(shedding_loss, loss | unless_shedding)
        shedding_rate = min(shedding_rate, rate | unless_shedding)
        open_count -= is_open
    return (
        _direction(adding_loss, adding_rate),
        _direction(shedding_loss, shedding_rate),
        open_count,
    )


@inlined
def _direction(loss: int, rate: int) -> Direction:
    return Direction(
        float_of(loss), float_of(rate & ~POSITION), rate & POSITION if rate < CLOSED else -1
    )


@subroutine
def drop_closed(moves: Moves, count: int, limit: float) -> int:
    kept, limit_bits = 0, bits_of(limit)
    for at in range(count):
        to, loss = unsigned(kept), moves.loss[at]
        moves.loss[to], moves.rate[to] = loss, moves.rate[at]
        moves.width[to], moves.option[to] = moves.width[at], moves.option[at]
        kept += loss < limit_bits
    return kept
