"""Compiling a class: expand it top down, one group a layer, then reduce it bottom up.

Paths that reach equal states (see `layers`) have the same completions, so they merge.
"""

from __future__ import annotations

import numpy as np

from amortize_cli.base.arrays import Int32s, Ints
from amortize_cli.base.jit import inlined, kernel, mixed
from amortize_cli.methods.diagram.detours import DEAD_END, GOAL
from amortize_cli.methods.diagram.layers import Layers, plan_layers
from amortize_cli.methods.diagram.order import candidate_orders
from amortize_cli.problem.constraints import Rows
from amortize_cli.problem.groups import Groups

NO_STATE = -1
# These keep one compilation within about 200 MB.
MAX_ARCS = 1 << 23
MAX_LAYER_WORDS = 1 << 22
MAX_NODES = 1 << 21
ORDER_EFFORT = 50
# Giving up early: the layers to come are taken to average this share of the present one.
FORESEEN_SHARE = 0.25
STATES_IN_CACHE, CACHE_MISS_EFFORT = 1 << 15, 100


def compile_class(rows: Rows, groups: Groups, budget: float) -> tuple[np.ndarray | None, float]:
    """Return the diagram's nodes, or None if they need more than `budget`, and the effort spent."""
    orders, spent = candidate_orders(rows, groups, budget)
    for order in orders:
        layers = plan_layers(rows, groups, order)
        arcs, counts, effort = _expand(rows, groups, order, layers, budget / len(orders))
        spent += effort + ORDER_EFFORT * (len(rows.data) + 500)
        if len(counts) and len(nodes := _reduce(groups, order, arcs, counts)):
            return nodes, spent
    return None, spent


@inlined
def _grown(array: np.ndarray, size: int) -> np.ndarray:
    larger = np.empty(size, array.dtype)
    for k in range(len(array)):
        larger[k] = array[k]
    return larger


@inlined
def _table_size(entries: int) -> int:
    size = 16
    while size < 2 * entries:
        size *= 2
    return size


@inlined
def _layer_coefficients(
    groups: Groups, options: np.ndarray, layer_rows: np.ndarray, entry_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each option's coefficients in the layer's rows, and its first equal option."""
    for entry, row in enumerate(layer_rows):
        entry_of[row] = entry
    coefficients = np.zeros((len(options), len(layer_rows)), np.int64)
    twin, table = np.empty(len(options), np.int64), np.full(_table_size(len(options)), -1, np.int64)
    for option, variable in enumerate(options):
        digest = 0
        for k in range(groups.column_start[variable], groups.column_start[variable + 1]):
            coefficients[option, entry_of[groups.column_rows[k]]] = groups.column_data[k]
            digest = mixed(digest + groups.column_rows[k] + 1) + groups.column_data[k]
        place = mixed(digest) & (len(table) - 1)
        other, same = table[place], table[place] >= 0
        for entry in range(len(layer_rows) if same else 0):
            same &= coefficients[other, entry] == coefficients[option, entry]
        table[place] = twin[option] = other if same else option
    return coefficients, twin


@kernel
def _expand(
    rows: Rows, groups: Groups, order: Ints, layers: Layers, budget: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return every (state, option)'s next state, the number of states a layer, and the effort.

    The second array is empty if the budget or a memory limit ran out.
    """
    counts, words = np.zeros(len(order) + 1, np.int64), layers.words
    arcs, arc, work = np.empty(256, np.int32), 0, 0.0
    if words < 0:
        return arcs[:0], counts, work
    counts[0] = 1
    states, entry_of = np.zeros(words, np.int64), np.empty(len(rows.lower), np.int64)
    for layer in range(len(order)):
        options = groups.options[groups.start[order[layer]] : groups.start[order[layer] + 1]]
        first, stop = layers.start[layer], layers.start[layer + 1]
        needed = arc + counts[layer] * len(options)
        if needed > MAX_ARCS or len(options) * (stop - first) > MAX_LAYER_WORDS:
            return arcs[:0], counts[:0], work
        coefficients, twin = _layer_coefficients(groups, options, layers.row[first:stop], entry_of)
        distinct = 0
        for option in range(len(options)):
            distinct += twin[option] == option
        each = 2 * len(options) + distinct * (20 + 2 * (stop - first + words))
        each += CACHE_MISS_EFFORT * distinct * (counts[layer] > STATES_IN_CACHE)
        if work + counts[layer] * each * (1 + FORESEEN_SHARE * (len(order) - layer - 1)) > budget:
            return arcs[:0], counts[:0], work
        work += 500 + counts[layer] * each
        if needed > len(arcs):
            arcs = _grown(arcs, min(2 * needed, MAX_ARCS))

        room = min(counts[layer] * distinct, MAX_LAYER_WORDS // words) + 1
        following = np.empty(room * words, np.int64)
        table, found = np.full(_table_size(room), NO_STATE, np.int32), 0
        for state in range(counts[layer]):
            for option in range(len(options)):
                if twin[option] != option:
                    arcs[arc] = arcs[arc - option + twin[option]]
                    arc += 1
                    continue
                if found == room:
                    return arcs[:0], counts[:0], work
                child, alive = found * words, True
                for k in range(words):
                    following[child + k] = states[state * words + k]
                for entry in range(first, stop):
                    word, shift = child + layers.word[entry], layers.shift[entry]
                    before = following[word] >> shift & layers.mask[entry]
                    activity = coefficients[option, entry - first]
                    if layers.previous[entry] >= 0:
                        if not before:
                            continue
                        activity += layers.base[layers.previous[entry]] + before - 1
                    least = activity + layers.least_rest[entry]
                    most = activity + layers.most_rest[entry]
                    lower, upper = rows.lower[layers.row[entry]], rows.upper[layers.row[entry]]
                    if least > upper or most < lower:
                        alive = False
                        break
                    satisfied = least >= lower and most <= upper
                    after = 0 if satisfied else activity - layers.base[entry] + 1
                    following[word] ^= (before ^ after) << shift
                arcs[arc] = NO_STATE
                if alive:
                    arcs[arc] = _intern(table, following, words, found)
                    found += arcs[arc] == found
                arc += 1
        states, counts[layer + 1] = following, found
    return arcs[:arc], counts, work


@inlined
def _intern(table: np.ndarray, states: np.ndarray, words: int, new: int) -> int:
    """Return the number of the state equal to state `new`, entering `new` if there is none."""
    digest = 0
    for k in range(words):
        digest = mixed(digest + states[new * words + k])
    bucket = digest & (len(table) - 1)
    while table[bucket] != NO_STATE:
        difference = 0
        for k in range(words):
            difference |= states[table[bucket] * words + k] ^ states[new * words + k]
        if not difference:
            break
        bucket = (bucket + 1) & (len(table) - 1)
    if table[bucket] == NO_STATE:
        table[bucket] = new
    return table[bucket]


@kernel
def _reduce(groups: Groups, order: Ints, arcs: Int32s, counts: Ints) -> np.ndarray:
    """Turn each state into a chain of nodes, one an option, sharing equal nodes.

    Lower options lie deeper in the chain, where they win ties. Returns no nodes if too many.
    """
    none = len(groups.group_of)
    nodes, size = np.zeros((min(len(arcs), MAX_NODES) + 2, 3), np.int32), 2
    below, stop = np.full(counts[-1], GOAL, np.int32), len(arcs)
    for layer in range(len(order) - 1, -1, -1):
        options = groups.options[groups.start[order[layer]] : groups.start[order[layer] + 1]]
        arc = stop = stop - counts[layer] * len(options)
        table = np.zeros(_table_size(counts[layer] * len(options)), np.int32)
        here = np.empty(counts[layer], np.int32)
        for state in range(counts[layer]):
            low = DEAD_END
            for variable in options:
                high = DEAD_END if arcs[arc] == NO_STATE else below[arcs[arc]]
                arc += 1
                if variable == none:
                    low = high
                elif high != DEAD_END:
                    bucket = mixed((low << 32) + high + (variable << 22)) & (len(table) - 1)
                    node = table[bucket]
                    while node and not (
                        nodes[node, 0] == variable and nodes[node, 1] == low
                        and nodes[node, 2] == high
                    ):  # fmt: skip
                        bucket = (bucket + 1) & (len(table) - 1)
                        node = table[bucket]
                    if not node:
                        if size == len(nodes):
                            return nodes[:0].copy()
                        nodes[size, 0], nodes[size, 1], nodes[size, 2] = variable, low, high
                        node = table[bucket] = size
                        size += 1
                    low = node
            here[state] = low
        below = here
    root = below[0] if counts[0] else DEAD_END
    return nodes[: root + 1].copy()
