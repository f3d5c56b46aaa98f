"""Take the best option of every group. If that satisfies the side rows too, it is optimal."""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import kernel, unsigned
from amortize_cli.cache.known import KnownClass
from amortize_cli.problem.constraints import unpack_rows
from amortize_cli.problem.groups import unpack_groups
from amortize_cli.problem.work import INFEASIBLE, OPTIMAL, SOURCES, Work

SOURCE = SOURCES.index("relaxation")


class Relaxation:
    def answer(self, known: KnownClass, work: Work, rows: np.ndarray) -> np.ndarray:
        return _answer(known.constraints.packed, known.packed_groups, rows, *work)


@kernel
def _answer(
    packed_rows: np.ndarray, packed_groups: np.ndarray, rows: np.ndarray, *arrays: np.ndarray
) -> np.ndarray:
    matrix, groups, work = unpack_rows(packed_rows), unpack_groups(packed_groups), Work(*arrays)
    none, count = work.objectives.shape[1], len(groups.start) - 1
    start, options, columns = groups.start, groups.options, groups.column_start
    activity, picks = np.zeros(len(matrix.lower), np.int64), np.empty(count, np.int64)
    missed, misses = np.empty(len(rows), np.int64), 0
    for row in rows:
        objective, possible = work.objectives[row], True
        for group in range(count):
            first, stop = start[group], start[group + 1]
            best, pick = -np.inf, none
            if first < stop and options[first] == none:
                best, first = 0.0, first + 1
            for option in range(unsigned(first), unsigned(stop)):
                variable = options[option]
                score = objective[unsigned(variable)]
                pick = variable if score > best else pick
                best = score if score > best else best
            possible &= best > -np.inf
            picks[group] = pick
        if not possible:
            work.status[row], work.source[row] = INFEASIBLE, SOURCE
            continue

        for variable in picks:
            for k in range(columns[variable], columns[variable + 1]):
                activity[groups.column_rows[k]] += groups.column_data[k]
        holds = True
        for side in groups.needy_rows:
            holds &= matrix.lower[side] <= activity[side] <= matrix.upper[side]
        for variable in picks:
            for k in range(columns[variable], columns[variable + 1]):
                side = groups.column_rows[k]
                # At 0 a row holds or is needy, so clearing it here hides nothing.
                if activity[side]:
                    holds &= matrix.lower[side] <= activity[side] <= matrix.upper[side]
                    activity[side] = 0
        if holds:
            for variable in picks:
                if variable != none:
                    work.chosen[row, variable] = 1
            work.status[row], work.source[row] = OPTIMAL, SOURCE
        else:
            missed[misses] = row
            misses += 1
    return missed[:misses]
