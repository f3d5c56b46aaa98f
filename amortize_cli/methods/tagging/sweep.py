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
    least: int  # a limit on every answer's cost, or TOO_WIDE
    last: int  # the last state of the best answer found, or 0
    effort: int
    first: int  # the states of the last word lie between these
    stop: int
    dropped: int  # a limit on the cost of every answer that is not among them, or better ones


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
    alike: int,
) -> Swept:
    """A word keeps only its first `breadth` states, a power of two. Among ties those often do.

    Of states that have the same completions, it keeps the `alike` cheapest.
    """
    (words, width), states, slots = costs.shape, room.states, room.slots[: 2 * breadth]
    for slot in range(len(slots)):
        slots[slot] = 0
    start = states[0]
    start.seen, start.owed, start.cost, start.base, start.label = 0, 0, 0, -tolls, width
    first, count, dropped, effort, is_whole = 0, 1, DEAD, 0, True
    for word in range(words):
        through, stop, full = paths.through[word], count, min(count + breadth, len(states))
        if first == stop:
            break
        options, beyond = _list_options(states[first:stop], through, limit, room.options)
        dropped, effort = min(dropped, beyond), effort + width
        for parent in range(first, stop):
            old, effort = states[parent], effort + 3 * options
            for at in range(options):
                label = room.options[at]
                duty, bound = sets.duties[label], old.base + through[label]
                if not (chain.may_follow[old.label, label] and may_take(duty, old.seen)):
                    continue
                seen, cost = old.seen | duty.marks, min(old.cost + costs[word, label], DEAD)
                owed, base = (old.owed | duty.needs) & ~seen, 0
                if bound <= limit:
                    base, effort = (
                        cost + correction(prices, word, seen, owed),
                        effort + 18 + 2 * alike,
                    )
                    bound = base + paths.ahead[word + 1, label]
                if bound > limit:
                    dropped = min(dropped, bound)
                    continue
                slot = _slot_of(states, slots, stop, seen, owed, label, alike)
                if slots[slot] < stop:
                    if count == full:
                        is_whole = False
                        break
                    slots[slot], states[count].cost, count = count, DEAD + 1, count + 1
                if cost < states[slots[slot]].cost:
                    new = states[slots[slot]]
                    new.seen, new.owed, new.cost, new.base = seen, owed, cost, base
                    new.label, new.parent = label, parent
            if count == full and not is_whole:
                break
        first = stop
    last, cost = 0, DEAD
    for number in range(first, count):
        if is_complete(chain, states[number]) and states[number].cost < cost:
            last, cost = number, states[number].cost
    return Swept(min(cost, dropped) if is_whole else TOO_WIDE, last, effort, first, count, dropped)


@inlined
def is_complete(chain: Chain, state: np.record) -> bool:
    return not state.owed and chain.may_follow[state.label, -1]


@inlined
def _list_options(
    parents: np.ndarray, through: np.ndarray, limit: int, options: np.ndarray
) -> tuple[int, int]:
    """Count the labels that some parent may afford, and return the least bound of the others."""
    lowest, count, beyond = DEAD, 0, DEAD
    for parent in range(len(parents)):
        lowest = min(lowest, parents[parent].base)
    for label in range(len(through)):
        is_near = lowest + through[label] <= limit
        options[unsigned(count)], count = label, count + is_near
        beyond = min(beyond, DEAD if is_near else lowest + through[label])
    return count, beyond


@inlined
def _slot_of(
    states: np.ndarray, slots: np.ndarray, first: int, seen: int, owed: int, label: int, alike: int
) -> int:
    """Return a free slot, which holds a state before `first`, or the dearest of `alike` matches."""
    slot = mixed(mixed(seen + label) + 31 * owed + label) & (len(slots) - 1)
    dearest, cost = slot, -1
    while slots[unsigned(slot)] >= first:
        state = states[slots[unsigned(slot)]]
        if state.seen == seen and state.owed == owed and state.label == label:
            dearest, cost = (slot, state.cost) if state.cost > cost else (dearest, cost)
            alike -= 1
            if not alike:
                return dearest
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@inlined
def read_back(room: Sweep, last: int, picks: np.ndarray) -> None:
    for word in range(len(picks) - 1, -1, -1):
        picks[word], last = room.states[last].label, room.states[last].parent
