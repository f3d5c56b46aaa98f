"""A class seen as a list of choices: one option from each group, subject to the side rows.

A group is an exactly-one row, an at-most-one row or a lone variable. The last two have the extra
option "none", written as the variable number `n`. Variables that the constraints force to 0 are
nobody's option, so a group without options proves the class infeasible.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.arrays import Ints
from amortize_cli.base.jit import inlined, kernel, unsigned
from amortize_cli.base.packing import field, fields, pack
from amortize_cli.problem.columns import pack_columns, unpack_columns
from amortize_cli.problem.constraints import Constraints, Rows, unpack_rows
from amortize_cli.problem.propagation import FREE, forced


class Groups(NamedTuple):
    start: Ints  # group g has options[start[g]:start[g + 1]], "none" first, then ascending
    options: Ints
    group_of: Ints  # by variable
    own_row: Ints  # by group: the row that defines it, or -1
    fixed: Ints  # by variable: 0, 1 or FREE
    side_rows: Ints  # the rows that some choice of options violates
    column_start: Ints  # the side rows by variable, as in CSC; "none" has an empty column
    column_rows: Ints
    column_data: Ints


def find_groups(constraints: Constraints) -> np.ndarray:
    """Return the groups in one array, which is cheap to hand to a compiled loop."""
    return pack_groups(constraints.packed, constraints.open_rows)


def as_groups(packed: np.ndarray) -> Groups:
    return Groups(*fields(packed))


def side_row_count(packed: np.ndarray) -> int:
    """Far quicker than unpacking."""
    return packed.item(6) - packed.item(5)


@inlined
def unpack_groups(packed: np.ndarray) -> Groups:
    return Groups(
        field(packed, 0),
        field(packed, 1),
        field(packed, 2),
        field(packed, 3),
        field(packed, 4),
        field(packed, 5),
        field(packed, 6),
        field(packed, 7),
        field(packed, 8),
    )


@inlined
def best_option(groups: Groups, objective: np.ndarray, group: int) -> tuple[int, float]:
    """Return its variable and score. Ties go to "none", then to the lowest variable."""
    first, stop = groups.start[group], groups.start[group + 1]
    pick, best = len(objective), -np.inf
    if first < stop and groups.options[first] == pick:
        best, first = 0.0, first + 1
    for option in range(unsigned(first), unsigned(stop)):
        variable = groups.options[option]
        score = objective[unsigned(variable)]
        pick = variable if score > best else pick
        best = score if score > best else best
    return pick, best


@kernel
def pack_groups(packed_rows: Ints, open_rows: int) -> np.ndarray:
    variables, rows = packed_rows[0], unpack_rows(packed_rows)
    fixed, possible = forced(variables, rows)
    group_of, own_row = _partition(variables, rows)
    start, options = _list_options(variables, rows, fixed, possible, group_of, own_row)
    side_rows = _violable_rows(rows, fixed, group_of, start, open_rows)

    columns = unpack_columns(variables, pack_columns(variables, rows, side_rows))
    return pack((start, options, group_of, own_row, fixed, side_rows, *columns[:]))


@inlined
def _partition(variables: int, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Pick disjoint group rows, exactly-one rows first, and number groups by first variable."""
    row_of = np.full(variables, -1, np.int64)
    for lower in (1, 0):
        for row in range(len(rows.lower)):
            usable = rows.lower[row] == lower and rows.upper[row] == 1
            k = rows.indptr[row]
            while usable and k < rows.indptr[row + 1]:
                usable = rows.data[k] == 1 and row_of[rows.indices[k]] < 0
                k += 1
            if usable:
                for k in range(rows.indptr[row], rows.indptr[row + 1]):
                    row_of[rows.indices[k]] = row
    group_of, own_row, count = np.empty(variables, np.int64), np.empty(variables, np.int64), 0
    for variable in range(variables):
        row = row_of[variable]
        first = rows.indices[rows.indptr[row]] if row >= 0 else variable
        if first == variable:
            group_of[variable], own_row[count] = count, row
            count += 1
        else:
            group_of[variable] = group_of[first]
    return group_of, own_row[:count]


@inlined
def _list_options(
    variables: int,
    rows: Rows,
    fixed: np.ndarray,
    possible: bool,
    group_of: np.ndarray,
    own_row: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    count = len(own_row)
    # An impossible class has at least one group, so that it has one without options.
    start = np.zeros(max(count, 0 if possible else 1) + 1, np.int64)
    options, at, group = np.empty(variables + count, np.int64), 0, 0
    for first in range(variables if possible else 0):
        if group_of[first] < group:
            continue
        row = own_row[group]
        begin, end = (rows.indptr[row], rows.indptr[row + 1]) if row >= 0 else (0, 1)
        forced = 0
        for k in range(begin, end):
            forced += fixed[rows.indices[k] if row >= 0 else first] == 1
        if not forced and (row < 0 or rows.lower[row] == 0):
            options[at] = variables
            at += 1
        for k in range(begin, end):
            variable = rows.indices[k] if row >= 0 else first
            if forced and fixed[variable] == FREE:
                fixed[variable] = 0
            if fixed[variable] and forced < 2:
                options[at] = variable
                at += 1
        group += 1
        start[group] = at
    return start, options[:at]


@inlined
def _violable_rows(
    rows: Rows, fixed: np.ndarray, group_of: np.ndarray, start: np.ndarray, open_rows: int
) -> np.ndarray:
    count, groups = len(rows.lower), len(start) - 1
    side, sides = np.empty(count, np.int64), 0
    seen = np.zeros(groups, np.int64)
    lowest, highest = np.empty(groups, np.int64), np.empty(groups, np.int64)
    for row in range(count):
        for k in range(rows.indptr[row], rows.indptr[row + 1]):
            if fixed[rows.indices[k]]:
                group, value = group_of[rows.indices[k]], rows.data[k]
                lowest[group] = min(lowest[group], value) if seen[group] else value
                highest[group] = max(highest[group], value) if seen[group] else value
                seen[group] += 1
        least = most = 0
        for k in range(rows.indptr[row], rows.indptr[row + 1]):
            group = group_of[rows.indices[k]]
            if seen[group]:
                avoidable = seen[group] < start[group + 1] - start[group]
                least += min(lowest[group], 0) if avoidable else lowest[group]
                most += max(highest[group], 0) if avoidable else highest[group]
                seen[group] = 0
        if least < rows.lower[row] or most > rows.upper[row] or row >= count - open_rows:
            side[sides] = row
            sides += 1
    return side[:sides]
