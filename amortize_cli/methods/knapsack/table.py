"""The best value for each total weight. Unlike the search, it can keep to two bounds."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, subroutine, unsigned
from amortize_cli.base.vectors import LANES, best_of
from amortize_cli.methods.knapsack.greedy import Greedy, Knapsack
from amortize_cli.proof.rounding import ROUNDOFF

VECTOR_EFFORT, OPTION_EFFORT = 1.0, 10


class Table(NamedTuple):
    gain: np.ndarray  # of one option, in every lane
    values: np.ndarray  # two lines by weight, each after as many places for weights below 0
    takes: np.ndarray  # by option and vector: a bit for each weight at which it is the best so far


@inlined
def table_effort(knapsack: Knapsack, table: Table) -> float:
    """Return inf if the table might not fit."""
    room, options = knapsack.capacity, len(knapsack.weight)
    for group in range(len(knapsack.start) - 1):
        room -= knapsack.weight[knapsack.start[group]]
    vectors = max(room, 0) // LANES + 1
    if vectors > min(len(table.values) // (4 * LANES), len(table.takes) // options):
        return np.inf
    return options * (OPTION_EFFORT + VECTOR_EFFORT * vectors)


@subroutine
def by_table(knapsack: Knapsack, least: int, greedy: Greedy, table: Table) -> float:
    """Set the anchor to the best answer that weighs `least` or more, and return its gap."""
    start, weight, scores, anchor = knapsack.start, knapsack.weight, greedy.scores, greedy.anchor
    room = knapsack.capacity
    for group in range(len(anchor)):
        lightest = start[group]
        while lightest < start[group + 1] and scores[unsigned(lightest)] == -np.inf:
            lightest += 1
        if lightest == start[group + 1]:
            return -np.inf
        anchor[group], room = lightest, room - weight[unsigned(lightest)]
    if room < 0:
        return -np.inf
    vectors = room // LANES + 1
    line, swing = _fill(knapsack, greedy, table, room, vectors)

    total, best = 0, -np.inf
    for extra in range(max(room - (knapsack.capacity - least), 0), room + 1):
        value = table.values[unsigned(line + extra)]
        total, best = (extra, value) if value > best else (total, best)
    for group in range(len(anchor) - 1, -1, -1):
        lightest = pick = anchor[group]
        for option in range(lightest + 1, start[group + 1]):
            bits = table.takes[unsigned(option * vectors) + (unsigned(total) >> unsigned(3))]
            pick = option if bits >> (total & 7) & 1 else pick
        anchor[group], total = pick, total - (weight[unsigned(pick)] - weight[unsigned(lightest)])
    # No sum exceeds the swing, and the answer and a rival are each rounded twice for a group.
    return 4.01 * ROUNDOFF * len(anchor) * swing if best > -np.inf else -np.inf


@inlined
def _fill(
    knapsack: Knapsack, greedy: Greedy, table: Table, room: int, vectors: int
) -> tuple[int, float]:
    """Return where the last line begins, and the *swing*: a limit on any sum of gains."""
    weight, scores, values = knapsack.weight, greedy.scores, table.values
    old, new, swing = LANES * vectors, 3 * LANES * vectors, 0.0
    for place in range(4 * LANES * vectors):
        values[place] = -np.inf
    values[old] = 0.0
    for group in range(len(greedy.anchor)):
        lightest, rival, widest = greedy.anchor[group], old, 0.0
        for option in range(lightest + 1, knapsack.start[group + 1]):
            extra = weight[unsigned(option)] - weight[unsigned(lightest)]
            gain = scores[unsigned(option)] - scores[unsigned(lightest)]
            gain = gain if extra <= room else -np.inf
            for lane in range(LANES):
                table.gain[lane] = gain
            source, takes = old - min(extra, room), unsigned(option * vectors)
            for vector in range(vectors):
                at = LANES * vector
                bits = best_of(values, new + at, rival + at, source + at, table.gain, 0 * at)
                table.takes[takes + unsigned(vector)] = bits
            rival, widest = new, max(widest, abs(gain) if gain > -np.inf else 0.0)
        old, new, swing = rival, old + new - rival, swing + widest
    return old, swing
