"""All partial answers that may cost no more than a limit, word by word. Those alike are merged."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, mixed, subroutine, unsigned
from amortize_cli.methods.tagging.chain import DEAD, Chain, Paths
from amortize_cli.methods.tagging.memory import Sets, may_take
from amortize_cli.methods.tagging.prices import Prices, correction

STATE = np.dtype(
    [
        ("seen", "i8"),
        ("owed", "i8"),
        ("cost", "i8"),
        ("base", "i8"),  # a limit on a whole answer, less what the later words are charged
        ("label", "i4"),
        ("parent", "i4"),
    ]
)
TOO_WIDE = -1


class Sweep(NamedTuple):
    states: np.ndarray
    slots: np.ndarray  # a hash table of the latest word's states
    options: np.ndarray  # the labels that are worth trying at the word


class Swept(NamedTuple):
    least: int  # a limit on every answer's cost
    last: int  # the last state of the best answer found, 0 for none, or TOO_WIDE
    effort: int


@subroutine
def sweep(
    chain: Chain,
    sets: Sets,
    prices: Prices,
    paths: Paths,
    costs: np.ndarray,
    room: Sweep,
    tolls: int,
    limit: int,
    breadth: int,
) -> Swept:
    """Give up once a word has more states than `breadth`, a power of two."""
    (words, width), states, slots = costs.shape, room.states, room.slots[: 2 * breadth]
    for slot in range(len(slots)):
        slots[slot] = 0
    start = states[0]
    start.seen, start.owed, start.cost, start.base, start.label = 0, 0, 0, -tolls, width
    first, count, dropped, effort = 0, 1, DEAD, 0
    for word in range(words):
        through, stop, lowest, options = paths.through[word], count, DEAD, 0
        for parent in range(first, stop):
            lowest = min(lowest, states[parent].base)
        for label in range(width):
            room.options[options] = label
            is_near = lowest + through[label] <= limit
            options += is_near
            dropped = min(dropped, DEAD if is_near else lowest + through[label])
        effort += 2 * width + 3 * options * (stop - first)
        for parent in range(first, stop):
            old = states[parent]
            for at in range(options):
                label = room.options[at]
                duty, bound = sets.duties[label], old.base + through[label]
                if not (chain.may_follow[old.label, label] and may_take(duty, old.seen)):
                    continue
                if bound <= limit:
                    seen, cost = old.seen | duty.marks, min(old.cost + costs[word, label], DEAD)
                    owed = (old.owed | duty.needs) & ~seen
                    base = cost + correction(prices, word, seen, owed)
                    bound, effort = base + paths.ahead[word + 1, label], effort + 20
                    if bound <= limit:
                        at_slot = _slot_of(states, slots, stop, seen, owed, label)
                        if slots[at_slot] < stop:
                            if count - stop == breadth or count == len(states):
                                return Swept(0, TOO_WIDE, effort)
                            slots[at_slot], states[count].cost, count = count, DEAD + 1, count + 1
                        new = states[slots[at_slot]]
                        if cost < new.cost:
                            new.seen, new.owed, new.cost, new.base = seen, owed, cost, base
                            new.label, new.parent = label, parent
                        continue
                dropped = min(dropped, bound)
        first = stop
    last, least = 0, DEAD
    for number in range(first, count):
        state = states[number]
        if not state.owed and chain.may_follow[state.label, width] and state.cost < least:
            last, least = number, state.cost
    return Swept(min(least, dropped), last, effort)


@inlined
def _slot_of(
    states: np.ndarray, slots: np.ndarray, first: int, seen: int, owed: int, label: int
) -> int:
    """A slot is free if it holds a state before `first`."""
    slot = mixed(mixed(seen + label) + 31 * owed + label) & (len(slots) - 1)
    while slots[unsigned(slot)] >= first:
        state = states[slots[unsigned(slot)]]
        if state.seen == seen and state.owed == owed and state.label == label:
            break
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@inlined
def read_back(room: Sweep, last: int, picks: np.ndarray) -> None:
    for word in range(len(picks) - 1, -1, -1):
        picks[word], last = room.states[last].label, room.states[last].parent
