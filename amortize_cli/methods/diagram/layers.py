"""What each layer of a diagram does to the open rows, and where a state keeps them.

A state is a few words of bit fields, one field for each open row. A field holds 0 once no
completion can violate the row, whatever its activity; otherwise the activity less `base`, plus 1.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.arrays import Ints
from amortize_cli.base.jit import kernel
from amortize_cli.problem.constraints import Rows
from amortize_cli.problem.groups import Groups

WORD_BITS = 63


class Layers(NamedTuple):
    """Layer i touches the side rows of entries start[i]:start[i + 1]."""

    start: Ints
    row: Ints
    previous: Ints  # the row's entry in an earlier layer, or -1
    least_rest: Ints  # the least that the later layers add to the row
    most_rest: Ints
    base: Ints
    word: Ints
    shift: Ints
    mask: Ints
    words: int  # the width of a state; -1 if a row that no option touches is violated


def plan_layers(rows: Rows, groups: Groups, order: np.ndarray) -> Layers:
    return Layers(*_plan_layers(rows, groups, order))


@kernel
def _plan_layers(rows: Rows, groups: Groups, order: Ints) -> tuple:
    size, row_count = len(groups.column_rows), len(rows.lower)
    start, last = np.zeros(len(order) + 1, np.int64), np.full(row_count, -1, np.int64)
    row_at, previous = np.zeros(size, np.int64), np.zeros(size, np.int64)
    least, most, uses = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    least_total, most_total = np.zeros(row_count, np.int64), np.zeros(row_count, np.int64)
    at = 0
    for layer in range(len(order)):
        first, stop = groups.start[order[layer]], groups.start[order[layer] + 1]
        for option in range(first, stop):
            variable = groups.options[option]
            for k in range(groups.column_start[variable], groups.column_start[variable + 1]):
                row, value = groups.column_rows[k], groups.column_data[k]
                if last[row] < start[layer]:
                    previous[at], row_at[at], least[at], most[at] = last[row], row, value, value
                    last[row] = at
                    at += 1
                entry = last[row]
                least[entry], most[entry] = min(least[entry], value), max(most[entry], value)
                uses[entry] += 1
        start[layer + 1] = at
        for entry in range(start[layer], at):
            if uses[entry] < stop - first:
                least[entry], most[entry] = min(least[entry], 0), max(most[entry], 0)
            least_total[row_at[entry]] += least[entry]
            most_total[row_at[entry]] += most[entry]

    # Turn each layer's own range into the range of the rest, and size the row's field.
    base, bits = np.zeros(size, np.int64), np.zeros(row_count, np.int64)
    for entry in range(at):
        row, before = row_at[entry], previous[entry]
        least[entry] = (least_total[row] if before < 0 else least[before]) - least[entry]
        most[entry] = (most_total[row] if before < 0 else most[before]) - most[entry]
        lower, upper = rows.lower[row], rows.upper[row]
        lowest = max(least_total[row] - least[entry], lower - most[entry])
        highest = min(most_total[row] - most[entry], upper - least[entry])
        if lower <= least_total[row]:
            lowest = max(lowest, upper - most[entry] + 1)
        if upper >= most_total[row]:
            highest = min(highest, lower - least[entry] - 1)
        base[entry] = lowest
        while max(highest - lowest + 1, 1) >> bits[row]:
            bits[row] += 1

    # A closed row hands its field on, so a state is only as wide as the rows open at once.
    word, shift, mask = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    spare, next_spare = np.full(WORD_BITS + 1, -1, np.int64), np.zeros(size, np.int64)
    words, used = 1, 0
    for layer in range(len(order)):
        for entry in range(start[layer], start[layer + 1]):
            width, like = bits[row_at[entry]], previous[entry]
            if like < 0 and spare[width] >= 0:
                like = spare[width]
                spare[width] = next_spare[like]
            if like >= 0:
                word[entry], shift[entry] = word[like], shift[like]
            else:
                if used + width > WORD_BITS:
                    words, used = words + 1, 0
                word[entry], shift[entry] = words - 1, used
                used += width
            mask[entry] = (1 << width) - 1
        for entry in range(start[layer], start[layer + 1]):
            if last[row_at[entry]] == entry:
                width = bits[row_at[entry]]
                next_spare[entry], spare[width] = spare[width], entry
    for row in groups.side_rows:
        if last[row] < 0:
            words = -1
    return start, row_at, previous, least, most, base, word, shift, mask, words
