"""Fixing variables on the way down a tree, and what the rows then force. The sums are exact."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from amortize_cli.base.arrays import Ints
from amortize_cli.base.jit import inlined, subroutine, unsigned
from amortize_cli.methods.simplex.lp import Lp, tighten
from amortize_cli.problem.relaxation import entries

# How much of its two bounds a row has left, and a limit on the weights of its free variables.
ROOM = np.dtype([("above", "f8"), ("below", "f8"), ("largest", "f8")])
ROOM_WORDS = ROOM.itemsize // 8


class Domains(NamedTuple):
    rooms: Annotated[np.ndarray, ROOM]  # by row
    queue: Ints  # its length, and then the rows that may force something


@subroutine
def open_domains(lp: Lp, domains: Domains) -> None:
    state, matrix, queue = lp.state[0], lp.matrix, domains.queue
    queue[0] = 0
    for row in range(state.variables, state.cells):
        room = domains.rooms[row - state.variables]
        room.above, room.below, room.largest = lp.cells[row].high, -lp.cells[row].low, 0.0
        for k in entries(matrix, row):
            cell, weight = lp.cells[matrix.neighbour[k]], matrix.weight[k]
            room.above -= min(weight * cell.low, weight * cell.high)
            room.below += max(weight * cell.low, weight * cell.high)
            room.largest = max(room.largest, abs(weight))
        queue[queue[0] + 1] = row
        queue[0] += min(room.above, room.below) < room.largest
    state.steps += matrix.start[state.cells]


@inlined
def fix(lp: Lp, domains: Domains, variable: int, value: bool) -> None:
    matrix, queue, variables = lp.matrix, domains.queue, lp.state[0].variables
    tighten(lp, variable, 1.0 * value, 1.0 * value)
    count = queue[0]
    for k in entries(matrix, variable):
        room, weight = domains.rooms[unsigned(matrix.neighbour[k] - variables)], matrix.weight[k]
        rise = weight if value else -weight
        room.above -= max(rise, 0.0)
        room.below += min(rise, 0.0)
        queue[unsigned(count + 1)] = matrix.neighbour[k]
        count += (room.above if rise > 0 else room.below) < room.largest
    queue[0] = count
    lp.state[0].steps += 10 + 2 * (matrix.start[variable + 1] - matrix.start[variable])


@subroutine
def propagate(lp: Lp, domains: Domains) -> bool:
    """Fix what the new fixings force. Return False if some row can no longer hold."""
    state, matrix, queue = lp.state[0], lp.matrix, domains.queue
    while queue[0]:
        row = queue[queue[0]]
        queue[0] -= 1
        room = domains.rooms[unsigned(row - state.variables)]
        if min(room.above, room.below) < 0:
            queue[0] = 0
            return False
        if min(room.above, room.below) >= room.largest:
            continue
        largest = 0.0
        for k in entries(matrix, row):
            cell, size = lp.cells[matrix.neighbour[k]], abs(matrix.weight[k])
            size = size if cell.low < cell.high else 0.0
            if size > max(min(room.above, room.below), 0.0):
                fix(lp, domains, matrix.neighbour[k], (matrix.weight[k] < 0) == (size > room.above))
            else:
                largest = max(largest, size)
        room.largest = largest
        state.steps += 10 + 2 * (matrix.start[row + 1] - matrix.start[row])
    return True
