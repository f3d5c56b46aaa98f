"""A stack of copied nodes. Restoring a parent takes far less than pivoting back to it."""

from __future__ import annotations

from typing import NamedTuple

from amortize_cli.base.arrays import Floats
from amortize_cli.base.jit import inlined
from amortize_cli.base.vectors import copy
from amortize_cli.methods.simplex.domains import ROOM_WORDS
from amortize_cli.methods.simplex.lp import CELL_WORDS, NOWHERE, Lp, list_suspects


class Stack(NamedTuple):
    words: Floats
    cell_words: Floats  # the LP's cells and the rows' rooms, as plain numbers to copy
    room_words: Floats


@inlined
def _lengths(lp: Lp) -> tuple[int, int]:
    state = lp.state[0]
    return CELL_WORDS * state.cells, ROOM_WORDS * (state.cells - state.variables)


@inlined
def save(lp: Lp, stack: Stack, at: int) -> int:
    """Copy the node, and return where that ends, or NOWHERE if there is no room."""
    state, words, size = lp.state[0], stack.words, lp.state[0].size
    cells, rooms = _lengths(lp)
    stop = at + 2 + cells + rooms + size * (size + 3)
    if stop > len(words):
        return NOWHERE
    words[at], words[at + 1] = size, state.suspects
    copy(stack.cell_words, 0, words, at + 2, cells)
    copy(stack.room_words, 0, words, at + 2 + cells, rooms)
    for place in range(size):
        to = at + 2 + cells + rooms + place * (size + 3)
        words[to], words[to + 1] = lp.basics[place], lp.tights[place]
        words[to + 2] = lp.drift[place]
        copy(lp.inverse, place * state.stride, words, to + 3, size)
    state.steps += 30 + (stop - at) // 3
    return stop


@inlined
def restore(lp: Lp, stack: Stack, at: int) -> None:
    state, words = lp.state[0], stack.words
    cells, rooms = _lengths(lp)
    size, had_suspects = int(words[at]), words[at + 1] > 0
    copy(words, at + 2, stack.cell_words, 0, cells)
    copy(words, at + 2 + cells, stack.room_words, 0, rooms)
    state.size, state.suspects, state.has_drifted = size, 0, False
    for place in range(size):
        first = at + 2 + cells + rooms + place * (size + 3)
        lp.basics[place], lp.tights[place] = words[first], words[first + 1]
        lp.drift[place] = words[first + 2]
        state.has_drifted |= lp.drift[place] != 0
        copy(words, first + 3, lp.inverse, place * state.stride, size)
    if had_suspects:
        list_suspects(lp)
