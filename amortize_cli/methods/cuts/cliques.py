"""Cliques: of literals that conflict in pairs, one at most is 1.

Two literals conflict if together they overfill a side of some row. That includes implications,
such as those of a big-M row. The graph is never stored, as the rows are a smaller form of it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, signed, subroutine
from amortize_cli.methods.cuts.literals import WHOLE, Found, add_cut, level_of, literal_of
from amortize_cli.problem.columns import Columns
from amortize_cli.problem.constraints import Rows

# Each member scans the rows of the clique again, and the pool would not keep a longer one.
MAX_CLIQUE = 1000


class Conflicts(NamedTuple):
    rows: Rows
    columns: Columns
    rooms: np.ndarray  # by row: its `rooms_of`
    is_rival: np.ndarray  # by literal; all 0 between uses
    rivals: np.ndarray
    candidates: np.ndarray
    is_in_cut: np.ndarray


@subroutine
def add_cliques(
    found: Found, graph: Conflicts, point: np.ndarray, items: np.ndarray, budget: float
) -> None:
    """Grow one from each fractional literal that is in no cut yet."""
    for seed in range(2 * len(point)):
        is_fractional = WHOLE < level_of(point, seed) < 1 - WHOLE
        if is_fractional and not graph.is_in_cut[seed] and found.tally[1] < budget:
            size = _grow(found, graph, point, items, seed, budget)
            if add_cut(found, items[:size], signed(1)):
                for at in range(size):
                    graph.is_in_cut[items[at].literal] = True


@inlined
def _grow(
    found: Found, graph: Conflicts, point: np.ndarray, items: np.ndarray, member: int, budget: float
) -> int:
    """Take the highest candidate again and again, and return the size of the clique."""
    candidates, size, count, total = graph.candidates, 0, 0, 0.0
    while member >= 0 and size < MAX_CLIQUE and (size < 2 or found.tally[1] < budget):
        level = level_of(point, member)
        if level <= WHOLE and total <= 1 + WHOLE:
            break  # Those at 0 make a cut serve other programs, but cannot make it violated.
        items[size].literal, items[size].level, items[size].factor = member, level, 1
        size, total = size + 1, total + level
        rivals = _list_rivals(found, graph, member)
        earlier = graph.rivals[:rivals] if size == 1 else candidates[:count]
        member, count, best = -1, 0, -np.inf
        for literal in earlier:
            if graph.is_rival[literal]:
                candidates[count], count = literal, count + 1
                degree = graph.columns.start[(literal >> 1) + 1] - graph.columns.start[literal >> 1]
                merit = level_of(point, literal) + 1e-9 * degree
                member, best = (literal, merit) if merit > best else (member, best)
        for at in range(rivals):
            graph.is_rival[graph.rivals[at]] = False
        found.tally[1] += 20 + 3 * len(earlier) + rivals
    return size


@inlined
def _list_rivals(found: Found, graph: Conflicts, literal: int) -> int:
    """Mark the literals of other variables that conflict with this one, and count them."""
    rows, columns, variable, count = graph.rows, graph.columns, literal >> 1, 0
    for entry in range(columns.start[variable], columns.start[variable + 1]):
        row, coefficient = columns.rows[entry], columns.data[entry]
        sign = 1 if literal_of(variable, coefficient) == literal else -1
        room = graph.rooms[row, 0 if sign > 0 else 1] - abs(coefficient)
        found.tally[1] += 4
        if room < graph.rooms[row, 2]:
            for k in range(rows.indptr[row], rows.indptr[row + 1]):
                other = literal_of(rows.indices[k], sign * rows.data[k])
                if abs(rows.data[k]) > room and other != literal and not graph.is_rival[other]:
                    graph.is_rival[other], graph.rivals[count], count = True, other, count + 1
            found.tally[1] += 3 * (rows.indptr[row + 1] - rows.indptr[row])
    return count
