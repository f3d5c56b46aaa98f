"""Finding the variables that the constraints fix, alone or once some others are assumed."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, subroutine
from amortize_cli.problem.constraints import Rows

FREE = -1
# How much of its two bounds a row has left, and a limit on the weights of its free variables.
ROOM = np.dtype([("above", "i8"), ("below", "i8"), ("largest", "i8"), ("is_queued", "i8")])
PROGRESS = np.dtype([("queued", "i8"), ("fixed", "i8"), ("steps", "i8")])


class Fixings(NamedTuple):
    rows: Rows
    values: np.ndarray  # by variable: 0, 1 or FREE
    progress: np.ndarray  # one PROGRESS
    rooms: np.ndarray
    queue: np.ndarray  # the rows that may force something
    trail: np.ndarray  # the fixed variables, in order
    # The entries of each column, as a linked list.
    head: np.ndarray
    following: np.ndarray
    row_of: np.ndarray


@inlined
def nothing_fixed(variables: int, rows: Rows) -> Fixings:
    height, progress = len(rows.lower), np.zeros(1, PROGRESS)
    rooms, queue = np.zeros(height, ROOM), np.empty(height, np.int64)
    head, following = np.full(variables, -1, np.int64), np.empty(len(rows.data), np.int64)
    row_of, progress[0].queued = np.empty(len(rows.data), np.int64), height
    for row in range(height):
        room, queue[row] = rooms[row], row
        room.above, room.below, room.is_queued = rows.upper[row], -rows.lower[row], 1
        for k in range(rows.indptr[row], rows.indptr[row + 1]):
            room.above -= min(rows.data[k], 0)
            room.below += max(rows.data[k], 0)
            room.largest = max(room.largest, abs(rows.data[k]))
            following[k], head[rows.indices[k]], row_of[k] = head[rows.indices[k]], k, row
    values, trail = np.full(variables, FREE, np.int64), np.empty(variables, np.int64)
    return Fixings(rows, values, progress, rooms, queue, trail, head, following, row_of)


@inlined
def _use_room(fixings: Fixings, variable: int, sign: int) -> None:
    progress, entry = fixings.progress[0], fixings.head[variable]
    while entry >= 0:
        row, weight = fixings.row_of[entry], fixings.rows.data[entry]
        room = fixings.rooms[row]
        if (weight > 0) == (fixings.values[variable] == 1):
            room.above -= sign * abs(weight)
        else:
            room.below -= sign * abs(weight)
        if sign < 0:
            room.largest = max(room.largest, abs(weight))
        elif not room.is_queued:
            room.is_queued, fixings.queue[progress.queued] = 1, row
            progress.queued += 1
        entry, progress.steps = fixings.following[entry], progress.steps + 1


@inlined
def assume(fixings: Fixings, variable: int, value: bool) -> None:
    progress = fixings.progress[0]
    fixings.values[variable], fixings.trail[progress.fixed] = value, variable
    progress.fixed += 1
    _use_room(fixings, variable, 1)


@inlined
def retract(fixings: Fixings, kept: int) -> None:
    """Free all but the first so many fixed variables."""
    progress = fixings.progress[0]
    while progress.fixed > kept:
        progress.fixed -= 1
        _use_room(fixings, fixings.trail[progress.fixed], -1)
        fixings.values[fixings.trail[progress.fixed]] = FREE


@subroutine
def propagate(fixings: Fixings) -> bool:
    """Fix each variable whose other value puts a row out of reach, until nothing more follows.

    Returns False if some row cannot hold.
    """
    rows, progress = fixings.rows, fixings.progress[0]
    while progress.queued:
        progress.queued -= 1
        row = fixings.queue[progress.queued]
        room = fixings.rooms[row]
        room.is_queued, left = 0, min(room.above, room.below)
        if left < 0:
            return False
        if left >= room.largest:
            continue
        room.largest = 0
        progress.steps += rows.indptr[row + 1] - rows.indptr[row]
        for k in range(rows.indptr[row], rows.indptr[row + 1]):
            variable, magnitude = rows.indices[k], abs(rows.data[k])
            if fixings.values[variable] == FREE and magnitude <= left:
                room.largest = max(room.largest, magnitude)
            elif fixings.values[variable] == FREE:
                assume(fixings, variable, (rows.data[k] < 0) == (magnitude > room.above))
    return True


@inlined
def forced(variables: int, rows: Rows) -> tuple[np.ndarray, bool]:
    """Return 0, 1 or FREE for each variable, and False if some row cannot hold."""
    fixings = nothing_fixed(variables, rows)
    return fixings.values, propagate(fixings)
