"""One round of the search for cuts."""

from __future__ import annotations

from typing import Unpack

import numpy as np

from amortize_cli.base.arrays import Floats, Ints
from amortize_cli.base.jit import kernel
from amortize_cli.methods.cuts.cliques import Conflicts, add_cliques
from amortize_cli.methods.cuts.covers import MAX_SUM, add_cover
from amortize_cli.methods.cuts.knapsack import load_knapsack, rooms_of
from amortize_cli.methods.cuts.literals import ITEM, Found
from amortize_cli.methods.cuts.rounding import add_rounding
from amortize_cli.problem.columns import unpack_columns
from amortize_cli.problem.constraints import Rows, unpack_rows

MAX_CUTS, MAX_ENTRIES = 256, 1 << 13


def cuts_against(
    packed_rows: np.ndarray, packed_columns: np.ndarray, point: np.ndarray, budget: float
) -> tuple[Rows, float]:
    """Return rows that hold for the class and that `point` violates, and the effort."""
    sizes = MAX_CUTS + 1, MAX_ENTRIES, MAX_ENTRIES, MAX_CUTS, MAX_CUTS
    indptr, indices, data, lower, upper = (np.empty(size, np.int64) for size in sizes)
    count, effort = _separate(
        packed_rows, packed_columns, point, float(budget), indptr, indices, data, lower, upper
    )
    stop = indptr[count]
    cuts = Rows(indptr[: count + 1], indices[:stop], data[:stop], lower[:count], upper[:count])
    return cuts, effort


@kernel
def _separate(
    packed_rows: Ints,
    packed_columns: Ints,
    point: Floats,
    budget: float,
    *room_for_cuts: Unpack[Rows],
) -> tuple[int, int]:
    variables, rows = packed_rows[0], unpack_rows(packed_rows)
    found = Found(Rows(*room_for_cuts), np.zeros(2, np.int64))
    found.rows.indptr[0], found.tally[1] = 0, 2 * len(rows.data) + 10 * variables
    items, lightest = np.empty(variables, ITEM), np.empty(MAX_SUM, np.int64)
    rooms = np.empty((len(rows.lower), 3), np.int64)
    for row in range(len(rooms)):
        above, below, largest = rooms_of(rows, row)
        rooms[row, 0], rooms[row, 1], rooms[row, 2] = above, below, largest
        # With equal weights, a single row has only whole vertices.
        for side in range(2 if largest > 1 and found.tally[1] < budget else 0):
            knapsack = load_knapsack(rows, row, 1 - 2 * side, rooms[row, side], point, items)
            found.tally[1] += 8 * (rows.indptr[row + 1] - rows.indptr[row])
            if knapsack.support > knapsack.ones:
                add_cover(found, knapsack, lightest)
                add_rounding(found, knapsack)
    marks = np.zeros((4, 2 * variables), np.int64)
    columns = unpack_columns(variables, packed_columns)
    graph = Conflicts(rows, columns, rooms, marks[0], marks[1], marks[2], marks[3])
    add_cliques(found, graph, point, items, budget)
    return found.tally[0], found.tally[1]
