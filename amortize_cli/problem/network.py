"""A class seen as a network: each row is a node, and each variable an arc that carries 0 or 1.

That is so if some rows can be negated so that no free variable has more than one +1, at its tail,
and one -1, at its head. An end without a row is at the *outside*, the last node, which has no
limits. A variable that is fixed, or in no row, is a loop at the outside.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.arrays import Ints
from amortize_cli.base.jit import inlined, kernel, light_kernel
from amortize_cli.base.packing import field, fields, pack
from amortize_cli.problem.constraints import Rows, unpack_rows
from amortize_cli.problem.graph import Graph, arriving, leaving, new_graph, unpack_graph
from amortize_cli.problem.groups import Groups, unpack_groups
from amortize_cli.problem.propagation import FREE

NO_ROW = -1


class Network(NamedTuple):
    graph: Graph  # its arcs are the variables
    low: np.ndarray  # by inner node: the limits on its *net* flow, what leaves less what arrives
    high: np.ndarray
    order: np.ndarray  # the inner nodes, each after all that it leads to; empty if there's a cycle
    loops: np.ndarray
    fixed: np.ndarray  # by loop: 0, 1 or FREE


def find_network(packed_rows: np.ndarray, packed_groups: np.ndarray) -> np.ndarray:
    """Return the network in one array. Most classes fail the first test at their first columns."""
    if not has_short_columns(packed_groups):
        return packed_groups[:0]
    return _find_network(packed_rows, packed_groups)


def as_network(packed: np.ndarray) -> Network:
    arrays = fields(packed)
    return Network(Graph(*arrays[:4]), *arrays[4:])


@inlined
def unpack_network(packed: np.ndarray) -> Network:
    low, high, order = field(packed, 4), field(packed, 5), field(packed, 6)
    return Network(unpack_graph(packed), low, high, order, field(packed, 7), field(packed, 8))


@light_kernel
def has_short_columns(packed_groups: Ints) -> bool:
    groups = unpack_groups(packed_groups)
    for variable in range(len(groups.fixed)):
        first, stop = groups.column_start[variable], groups.column_start[variable + 1]
        if groups.fixed[variable] == FREE:
            if stop - first + (groups.own_row[groups.group_of[variable]] != NO_ROW) > 2:
                return False
            for k in range(first, stop):
                if abs(groups.column_data[k]) != 1:
                    return False
    return len(groups.side_rows) > 0


@kernel
def _find_network(packed_rows: Ints, packed_groups: Ints) -> np.ndarray:
    """Return nothing if the signs do not work out, or some node cannot meet its limits."""
    rows, groups = unpack_rows(packed_rows), unpack_groups(packed_groups)
    variables, nothing = len(groups.fixed), np.empty(0, np.int64)
    ends = _list_ends(groups)
    row_of, signs = _orient(rows, ends)
    outside = len(row_of)
    tail, head = np.full(variables, outside, np.int64), np.full(variables, outside, np.int64)
    low, high = np.empty(outside, np.int64), np.empty(outside, np.int64)
    for node in range(outside):
        row, taken, out, into = row_of[node], 0, 0, 0
        for k in range(rows.indptr[row], rows.indptr[row + 1]):
            variable = rows.indices[k]
            if groups.fixed[variable] != FREE:
                taken += rows.data[k] * groups.fixed[variable]
            elif rows.data[k] == signs[row]:
                if tail[variable] != outside:
                    return nothing
                tail[variable], out = node, out + 1
            else:
                if head[variable] != outside:
                    return nothing
                head[variable], into = node, into + 1
        one, other = signs[row] * (rows.lower[row] - taken), signs[row] * (rows.upper[row] - taken)
        low[node], high[node] = max(min(one, other), -into), min(max(one, other), out)
        if low[node] > high[node]:
            return nothing
    graph, loops, count = new_graph(tail, head, outside + 1), np.empty((2, variables), np.int64), 0
    for arc in range(variables):
        loops[0, count], loops[1, count] = arc, groups.fixed[arc]
        count += tail[arc] == head[arc]
    order = _sinks_first(graph, outside)
    return pack((*graph[:], low, high, order, loops[0, :count], loops[1, :count]))


@inlined
def _list_ends(groups: Groups) -> np.ndarray:
    """For each free variable, its two rows and the product of its coefficients there."""
    ends = np.full((len(groups.fixed), 3), NO_ROW, np.int64)
    for variable in range(len(groups.fixed)):
        if groups.fixed[variable] == FREE:
            own = ends[variable]
            own[1], own[2] = groups.own_row[groups.group_of[variable]], 1
            first = groups.column_start[variable]
            for k in range(first, groups.column_start[variable + 1]):
                own[k - first], own[2] = groups.column_rows[k], own[2] * groups.column_data[k]
    return ends


@inlined
def _orient(rows: Rows, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that have an arc, neighbours close together, and a sign for each row."""
    height = len(rows.lower)
    has_arc, signs = np.zeros(height + 1, np.int64), np.zeros(height, np.int64)
    for variable in range(len(ends)):
        has_arc[ends[variable, 0]] = has_arc[ends[variable, 1]] = 1
    queue, done, count = np.empty(height, np.int64), 0, 0
    # An equation goes first and keeps its sign, so that what must be placed is a source.
    for attempt in range(2 * height):
        first = attempt % height
        is_due = attempt >= height or rows.lower[first] == rows.upper[first]
        if is_due and has_arc[first] and not signs[first]:
            queue[count], signs[first], count = first, 1, count + 1
        while done < count:
            row, done = queue[done], done + 1
            for k in range(rows.indptr[row], rows.indptr[row + 1]):
                own = ends[rows.indices[k]]
                other = own[0] if own[1] == row else own[1]
                if other != NO_ROW and not signs[other]:
                    queue[count], signs[other], count = other, -signs[row] * own[2], count + 1
    return queue[:count], signs


@inlined
def _sinks_first(graph: Graph, outside: int) -> np.ndarray:
    done = count = 0
    order, waiting = np.empty(outside, np.int64), np.zeros(outside + 1, np.int64)
    for node in range(outside):
        for arc in leaving(graph, node):
            waiting[node] += graph.head[arc] != outside
        if not waiting[node]:
            order[count], count = node, count + 1
    while done < count:
        for arc in arriving(graph, order[done]):
            waiting[graph.tail[arc]] -= 1
            if not waiting[graph.tail[arc]]:
                order[count], count = graph.tail[arc], count + 1
        done += 1
    return order[: count if count == outside else 0]
