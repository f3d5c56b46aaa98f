"""A class as the search sees it, with cuts or without, and the memory that the search works in."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from amortize_cli.base.arrays import Ints
from amortize_cli.base.jit import kernel, mixed
from amortize_cli.base.scratch import scratch_floats
from amortize_cli.methods.simplex.habits import Habits
from amortize_cli.methods.simplex.lp import CELL, CELL_WORDS, MAX_TIGHT, NOWHERE
from amortize_cli.methods.simplex.pivot import optimise
from amortize_cli.methods.simplex.root import impose
from amortize_cli.methods.simplex.search import NEEDS_TREE, search, search_tree
from amortize_cli.problem.columns import unpack_columns
from amortize_cli.problem.constraints import Rows, columns_of, pack_rows, stacked, unpack_rows
from amortize_cli.problem.groups import unpack_groups
from amortize_cli.problem.propagation import FREE
from amortize_cli.problem.relaxation import relax
from amortize_cli.problem.structure import Problem
from amortize_cli.problem.work import Lists, Offers, Work

# Room for two inverses, and twice that for the saved nodes.
ARENA_WORDS = 6 * (MAX_TIGHT + 16) ** 2
NO_WORDS = np.zeros(0)


class Relaxation(NamedTuple):
    start: np.ndarray  # these three are a `Matrix`
    neighbour: np.ndarray
    weight: np.ndarray
    units: np.ndarray
    cell_words: np.ndarray  # the cells, with every variable at 0

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)


def relaxation_of(problem: Problem, cuts: Rows | None = None) -> Relaxation:
    """The cuts follow the rows of the class, which keep their numbers."""
    rows, columns = problem.constraints.packed, problem.constraints.packed_columns
    if cuts is not None:
        rows = pack_rows(problem.variables, stacked(problem.constraints.rows, cuts))
        columns = columns_of(rows)
    return Relaxation(*relax_class(rows, columns, problem.packed_groups))


class Model(NamedTuple):
    of_class: tuple[np.ndarray, ...]  # its packed rows, columns and groups
    relaxation: Relaxation

    def solve(
        self, work: Work, programs: np.ndarray, budget: float, habits: Habits, pause: float
    ) -> Offers:
        """Start no further program once the effort has reached `pause`."""
        chosen, _, *others = self._search(work, programs, budget, habits, pause, NO_WORDS, 0)
        return Offers(chosen, *others)

    def list_best(
        self, work: Work, programs: np.ndarray, places: int, budget: float, habits: Habits
    ) -> Lists:
        chosen, *others, _ = self._search(work, programs, budget, habits, budget, NO_WORDS, places)
        return Lists(chosen.reshape(len(chosen), places, work.chosen.shape[1]), *others)

    def solve_root(
        self, work: Work, program: np.ndarray, budget: float, habits: Habits
    ) -> tuple[np.ndarray | None, float]:
        """Return the cells at the optimum of one program's LP, if it has one, and the effort."""
        words = np.empty_like(self.relaxation.cell_words)
        _, _, gaps, effort, _ = self._search(work, program, budget, habits, budget, words, 0)
        return (words.view(CELL) if gaps[0] == 0 else None), effort

    def _search(
        self,
        work: Work,
        programs: np.ndarray,
        budget: float,
        habits: Habits,
        pause: float,
        root_words: np.ndarray,
        places: int,
    ) -> tuple[Any, ...]:
        arena = scratch_floats("method", ARENA_WORDS).reshape(6, -1)
        kept = *self.of_class, *self.relaxation, *habits, arena, root_words, *work.arrays
        optimise.load()
        if len(work.limits.starts):
            impose.load()
        if not search_tree.load_if_built():
            # Many classes never branch, and are spared compiling that. The others start again, so
            # that no answer depends on what was compiled.
            before = habits.usual.copy(), habits.prices.copy()
            if (found := search(programs, budget, pause, places, False, *kept))[-1] != NEEDS_TREE:
                return found
            habits.usual[:], habits.prices[:] = before
            search_tree.load()
        return search(programs, budget, pause, places, True, *kept)


@kernel
def relax_class(
    packed_rows: Ints, packed_columns: Ints, packed_groups: Ints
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
