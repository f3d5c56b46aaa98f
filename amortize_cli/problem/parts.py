"""Splitting a class into its fixed variables and parts that share no binding row."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.arrays import Ints
from amortize_cli.base.jit import inlined, kernel, signed
from amortize_cli.problem.constraints import Constraints, Rows, unpack_rows
from amortize_cli.problem.groups import unpack_groups
from amortize_cli.problem.propagation import FREE
from amortize_cli.problem.structure import Problem


class Part(NamedTuple):
    variables: np.ndarray  # their numbers in the whole class
    constraints: Constraints


def count_parts(problem: Problem) -> int:
    """Leaving out the part of the groups that no side row binds."""
    return label_parts(problem.constraints.packed, problem.packed_groups)[3]


def split(problem: Problem) -> list[Part] | None:
    """Return the parts of a class, or None if it is one part with nothing fixed."""
    constraints, fixed = problem.constraints, problem.groups.fixed
    variable_parts, row_parts, count, _ = label_parts(constraints.packed, problem.packed_groups)
    if count == 1 and (variable_parts == 0).all():
        return None
    rows, scratch = constraints.rows, np.empty(constraints.variables, np.int64)
    members = zip(_members(variable_parts, count), _members(row_parts, count), strict=True)
    return [restricted(rows, own, fixed, variables, scratch) for variables, own in members]


def restricted(
    rows: Rows, wanted: np.ndarray, fixed: np.ndarray, variables: np.ndarray, scratch: np.ndarray
) -> Part:
    """Return the `wanted` rows over `variables`, which are all the free ones that they have."""
    scratch[variables] = np.arange(len(variables))
    return Part(
        variables, Constraints(len(variables), Rows(*_restrict(rows, wanted, fixed, scratch)))
    )


def _members(labels: np.ndarray, count: int) -> list[np.ndarray]:
    order = np.argsort(labels, kind="stable")
    bounds = np.searchsorted(labels[order], np.arange(count + 1)).tolist()
    return [order[bounds[part] : bounds[part + 1]] for part in range(count)]


@inlined
def _root(parent: np.ndarray, group: int) -> int:
    while parent[group] != group:
        parent[group] = parent[parent[group]]
        group = parent[group]
    return group


@kernel
def label_parts(packed_rows: Ints, packed_groups: Ints) -> tuple[np.ndarray, np.ndarray, int, int]:
    """Give each free variable, and each row that still binds, its part; the others get -1.

    Groups in no side row all go into one part, which the relaxation answers.
    """
    rows, groups = unpack_rows(packed_rows), unpack_groups(packed_groups)
    loose = len(groups.own_row)
    parent, bound = np.arange(loose + 1), np.zeros(loose, np.uint8)
    row_groups = np.full(len(rows.lower), -1, np.int64)
    for row in groups.side_rows:
        # A side row over fixed variables alone cannot hold; some part must report that.
        row_groups[row] = loose
        for k in range(rows.indptr[row], rows.indptr[row + 1]):
            if groups.fixed[rows.indices[k]] == FREE:
                group = groups.group_of[rows.indices[k]]
                if row_groups[row] == loose:
                    row_groups[row] = group
                parent[_root(parent, group)] = _root(parent, signed(row_groups[row]))
                bound[group] = 1
    for group in range(loose):
        if not bound[group]:
            parent[group] = loose
        if groups.own_row[group] >= 0:
            row_groups[groups.own_row[group]] = group

    part_of, count = np.full(loose + 1, -1, np.int64), 0
    variable_parts = np.full(len(groups.fixed), -1, np.int64)
    for variable in range(len(groups.fixed)):
        if groups.fixed[variable] == FREE:
            root = _root(parent, groups.group_of[variable])
            if part_of[root] < 0:
                part_of[root] = count
                count += 1
            variable_parts[variable] = part_of[root]
    for row in range(len(row_groups)):
        if row_groups[row] == loose and part_of[loose] < 0:
            part_of[loose] = count
            count += 1
    for row in range(len(row_groups)):
        if row_groups[row] >= 0:
            row_groups[row] = part_of[_root(parent, signed(row_groups[row]))]
    return variable_parts, row_groups, count, count - (part_of[loose] >= 0)


@kernel
def _restrict(rows: Rows, wanted: Ints, fixed: Ints, renumbered: Ints) -> tuple:
    """Copy the `wanted` rows over their free variables, moving fixed ones into the bounds."""
    size = 0
    for row in wanted:
        size += rows.indptr[row + 1] - rows.indptr[row]
    indptr = np.zeros(len(wanted) + 1, np.int64)
    indices, data = np.empty(size, np.int64), np.empty(size, np.int64)
    lower, upper = np.empty(len(wanted), np.int64), np.empty(len(wanted), np.int64)
    at = 0
    for to, row in enumerate(wanted):
        constant = 0
        for k in range(rows.indptr[row], rows.indptr[row + 1]):
            if fixed[rows.indices[k]] == FREE:
                indices[at], data[at] = renumbered[rows.indices[k]], rows.data[k]
                at += 1
            else:
                constant += rows.data[k] * fixed[rows.indices[k]]
        indptr[to + 1] = at
        lower[to], upper[to] = rows.lower[row] - constant, rows.upper[row] - constant
    return indptr, indices[:at], data[:at], lower, upper
