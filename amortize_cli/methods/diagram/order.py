"""The order in which a diagram decides the groups. It sets the size more than anything else."""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import kernel
from amortize_cli.problem.constraints import Rows
from amortize_cli.problem.groups import Groups

GREEDY_SHARE = 0.25  # of the budget


def candidate_orders(rows: Rows, groups: Groups, budget: float) -> tuple[list[np.ndarray], float]:
    """Return orders worth trying, the most promising first, and the effort of finding them."""
    natural = np.arange(len(groups.start) - 1)
    # Each choice of the greedy order looks at every group, and rescores those that share a row.
    lengths = np.diff(rows.indptr)[groups.side_rows].astype(np.float64)
    effort = float(len(natural) ** 2 + 4 * lengths @ lengths)
    if len(natural) <= 4 or effort > GREEDY_SHARE * budget:
        return [natural], 0.0
    greedy, greedy_size = _walk(rows, groups, True)
    _, natural_size = _walk(rows, groups, False)
    if np.array_equal(greedy, natural):
        return [natural], effort
    # The estimate is rough, and modellers tend to number related variables together.
    return [greedy, natural] if greedy_size < natural_size else [natural, greedy], effort


@kernel
def _walk(rows: Rows, groups: Groups, greedy: bool) -> tuple[np.ndarray, float]:
    """Order the groups, and estimate the states that the order leads to.

    An open row multiplies the states by the values that its activity can have so far. The greedy
    order takes the group that adds least to that product, and among equals the one that brings
    open rows closest to closing: the heaviest item, in a knapsack.
    """
    count = len(groups.start) - 1
    start, touched, weight = _group_weights(rows, groups)
    total, done = np.zeros(len(rows.lower)), np.zeros(len(rows.lower))
    left, decided = np.zeros(len(rows.lower), np.int64), np.zeros(len(rows.lower), np.int64)
    for k in range(start[-1]):
        total[touched[k]] += weight[k]
        left[touched[k]] += 1
    bits = np.zeros(len(rows.lower))
    growth, progress = np.zeros(count), np.zeros(count)
    stale, placed = np.ones(count, np.uint8), np.zeros(count, np.uint8)
    order, open_bits, path_bits, size = np.empty(count, np.int64), 0.0, 0.0, 0.0
    for position in range(count):
        pick = -1 if greedy else position
        for group in range(count if greedy else 0):
            if placed[group]:
                continue
            if stale[group]:
                stale[group], growth[group], progress[group] = 0, 0.0, 0.0
                for k in range(start[group], start[group + 1]):
                    row = touched[k]
                    growth[group] += -1.0 if left[row] == 1 else 1.0 * (not decided[row])
                    progress[group] += weight[k] / (total[row] - done[row])
            if pick < 0 or growth[group] - progress[group] < growth[pick] - progress[pick] - 1e-12:
                pick = group
        order[position], placed[pick] = pick, 1
        for k in range(start[pick], start[pick + 1]):
            row = touched[k]
            done[row] += weight[k]
            decided[row] += 1
            left[row] -= 1
            values = min(done[row], total[row] - done[row]) + 1
            now = min(np.log2(values), decided[row], left[row]) if left[row] else 0.0
            open_bits += now - bits[row]
            bits[row] = now
            for entry in range(rows.indptr[row], rows.indptr[row + 1] if greedy else 0):
                stale[groups.group_of[rows.indices[entry]]] = 1
        choices = max(groups.start[pick + 1] - groups.start[pick], 1)
        path_bits = min(path_bits + np.log2(choices), open_bits)
        size += 2.0 ** min(path_bits, 500.0)
    return order, size


@kernel
def _group_weights(rows: Rows, groups: Groups) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each group, the side rows that it touches and its largest magnitude in each."""
    count = len(groups.start) - 1
    start, slot = np.zeros(count + 1, np.int64), np.full(len(rows.lower), -1, np.int64)
    touched = np.empty(len(groups.column_rows), np.int64)
    weight, at = np.zeros(len(groups.column_rows)), 0
    for group in range(count):
        for variable in groups.options[groups.start[group] : groups.start[group + 1]]:
            for k in range(groups.column_start[variable], groups.column_start[variable + 1]):
                row = groups.column_rows[k]
                if slot[row] < start[group]:
                    slot[row], touched[at] = at, row
                    at += 1
                weight[slot[row]] = max(weight[slot[row]], abs(groups.column_data[k]))
        start[group + 1] = at
    return start, touched, weight
