"""The simplex as a method: what it keeps for a class, and the memory that it works in."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from amortize_cli.base.jit import kernel, mixed
from amortize_cli.base.scratch import scratch_floats
from amortize_cli.methods.protocol import Cost, Prepared
from amortize_cli.methods.simplex.lp import CELL, CELL_WORDS, MAX_TIGHT, NOWHERE
from amortize_cli.methods.simplex.pseudo_costs import PSEUDO_COST
from amortize_cli.methods.simplex.search import search
from amortize_cli.methods.simplex.widening import USUAL_GAP
from amortize_cli.problem.columns import unpack_columns
from amortize_cli.problem.constraints import unpack_rows
from amortize_cli.problem.groups import unpack_groups
from amortize_cli.problem.propagation import FREE
from amortize_cli.problem.relaxation import relax
from amortize_cli.problem.structure import Problem
from amortize_cli.problem.work import Offers, Work

# The offers of one call take this many bytes at most.
MAX_OFFERED = 1 << 22
# Room for two inverses, and twice that for the saved nodes.
ARENA_WORDS = 6 * (MAX_TIGHT + 16) ** 2


def likely_cost(problem: Problem) -> Cost:
    return Cost(setup=5e3 + 10 * problem.size, each=500 + 6 * problem.size)


def prepare(problem: Problem, budget: float) -> Prepared:
    constraints, relaxation = problem.constraints, relaxation_of(problem)
    arrays = constraints.packed, constraints.packed_columns, problem.packed_groups, *relaxation
    return Prepared(Simplex(arrays, relaxation.nbytes), likely_cost(problem).setup)


class Relaxation(NamedTuple):
    start: np.ndarray  # these three are a `Matrix`
    neighbour: np.ndarray
    weight: np.ndarray
    units: np.ndarray
    cell_words: np.ndarray  # the cells, with every variable at 0

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)


def relaxation_of(problem: Problem) -> Relaxation:
    rows = problem.constraints
    return Relaxation(*_relaxation(rows.packed, rows.packed_columns, problem.packed_groups))


class Simplex(NamedTuple):
    arrays: tuple[np.ndarray, ...]
    nbytes: int

    def answer(
        self, work: Work, programs: np.ndarray, budget: float, scratch: dict[str, Any]
    ) -> Offers:
        variables = work.chosen.shape[1]
        if not scratch:
            scratch["habits"] = np.zeros(1, USUAL_GAP), np.zeros((variables + 1, 2), PSEUDO_COST)
        some = programs[: MAX_OFFERED // (variables + 1) + 1]
        kept = (
            *self.arrays,
            *scratch["habits"],
            scratch_floats("method", ARENA_WORDS).reshape(6, -1),
        )
        return Offers(*search(some, budget, *kept, *work))


@kernel
def _relaxation(
    packed_rows: np.ndarray, packed_columns: np.ndarray, packed_groups: np.ndarray
) -> tuple[np.ndarray, ...]:
    variables, rows, groups = packed_rows[0], unpack_rows(packed_rows), unpack_groups(packed_groups)
    words = np.zeros(CELL_WORDS * (variables + len(rows.lower)))
    cells = words.view(CELL)
    matrix, units = relax(variables, rows, unpack_columns(variables, packed_columns), cells)
    for number in range(len(cells)):
        cell = cells[number]
        cell.place, cell.partner, cell.weight = NOWHERE, NOWHERE, 1.0
        if number < variables:
            fixed, row = groups.fixed[number], groups.own_row[groups.group_of[number]]
            cell.low, cell.high, cell.side = fixed == 1, fixed != 0, fixed == FREE
            cell.is_open = True
            cell.reduced = (mixed(number) & 0xFFFF) / 0x10000
            cell.partner = variables + row if row >= 0 else NOWHERE
    return matrix.start, matrix.neighbour, matrix.weight, units, words
