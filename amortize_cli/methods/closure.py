"""Only rows x <= y, as where a label needs its parents: a minimum cut.

A variable that gains pays towards those that it needs and that lose. Payments may be rerouted, so
this is a maximum flow. Whatever has something left over is taken, with all that it could pay.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from amortize_cli.base.arrays import ByteMatrix, FloatMatrix, Floats, Ints
from amortize_cli.base.jit import inlined, kernel, light_kernel, subroutine, unsigned
from amortize_cli.base.packing import field, pack
from amortize_cli.base.scratch import scratch_integers
from amortize_cli.base.vectors import copy, list_ones
from amortize_cli.methods.offers import offers_within
from amortize_cli.methods.protocol import Cost, Prepared
from amortize_cli.problem.constraints import unpack_rows
from amortize_cli.problem.graph import Graph, new_graph, places, unpack_graph
from amortize_cli.problem.groups import unpack_groups
from amortize_cli.problem.propagation import FREE
from amortize_cli.problem.structure import Problem
from amortize_cli.problem.work import Facts, Offers, Work
from amortize_cli.proof.units import FORBIDDEN, bits_to_add, find_gains, rounding_gap, units_for

CELL_EFFORT, NODE_EFFORT, STEP_EFFORT = 1.5, 10, 3
# A payment up to this cannot overflow a balance that is no larger.
MAX_AMOUNT = (1 << 62) - 1


class Books(NamedTuple):
    gains: np.ndarray
    balances: np.ndarray  # by variable: its gain, with what it has paid and been paid
    payments: np.ndarray  # by arc, from the tail that needs to the head that is needed
    searches: np.ndarray  # by variable: the last search that reached it
    via: np.ndarray  # and the arc by which it did
    queue: np.ndarray


def likely_cost(problem: Problem) -> Cost | None:
    if not is_closure(problem.constraints.packed, problem.packed_groups):
        return None
    return Cost(setup=0, each=200 + 2 * problem.size)


def prepare(problem: Problem, budget: float) -> Prepared:
    packed = _list_needs(problem.constraints.packed, problem.packed_groups)
    return Prepared(Closure(packed, 6 * problem.size, packed.nbytes), 5 * problem.size)


class Closure(NamedTuple):
    packed: np.ndarray  # a `Graph`, then the fixed variables and the gains that fix them
    room: int
    nbytes: int

    def answer(
        self, work: Work, programs: np.ndarray, budget: float, scratch: dict[str, Any]
    ) -> Offers:
        arena = scratch_integers("method", self.room)
        return offers_within(budget, work, programs, _answer, self.packed, arena)


@light_kernel
def is_closure(packed_rows: Ints, packed_groups: Ints) -> bool:
    rows, groups = unpack_rows(packed_rows), unpack_groups(packed_groups)
    for row in groups.own_row:
        if row >= 0 and rows.indptr[row + 1] - rows.indptr[row] > 1:
            return False
    for row in groups.side_rows:
        first = rows.indptr[row]
        if rows.indptr[row + 1] - first != 2 or not rows.lower[row] <= 0 <= rows.upper[row]:
            return False
        if rows.data[first] != 1 or rows.data[first + 1] != -1:
            return False
    return len(groups.side_rows) > 0


@kernel
def _list_needs(packed_rows: Ints, packed_groups: Ints) -> np.ndarray:
    rows, groups, count = unpack_rows(packed_rows), unpack_groups(packed_groups), 0
    ends = np.empty((2, 2 * len(groups.side_rows)), np.int64)
    for row in groups.side_rows:
        pair = rows.indices[rows.indptr[row] :]
        for needing, bound in enumerate((rows.upper[row], rows.lower[row])):
            ends[0, count], ends[1, count] = pair[needing], pair[1 - needing]
            count += bound == 0
    graph = new_graph(ends[0, :count], ends[1, :count], len(groups.fixed))
    fixed, count = np.empty((2, len(groups.fixed)), np.int64), 0
    for variable, value in enumerate(groups.fixed):
        fixed[0, count], fixed[1, count] = variable, 1 if value else FORBIDDEN
        count += value != FREE
    return pack((*graph[:], fixed[0, :count], fixed[1, :count]))


@light_kernel
def _answer(
    packed: Ints,
    arena: Ints,
    budget: float,
    objectives: FloatMatrix,
    facts: Facts,
    programs: Ints,
    chosen: ByteMatrix,
    gaps: Floats,
) -> tuple[int, float]:
    graph, rooms, count = unpack_graph(packed), arena.reshape(6, -1), objectives.shape[1]
    fixed, fixing_gains = field(packed, 4), field(packed, 5)
    books = Books(rooms[0], rooms[1], rooms[2], rooms[3], rooms[4], rooms[5])
    tried, finer, effort = 0, 0, 0.0
    while tried < len(programs) and (effort < budget or not tried):
        objective, known, own = objectives[programs[tried]], facts[programs[tried]], chosen[tried]
        units, gaps[tried] = units_for(count, known.scale, finer), np.inf
        find_gains(units, objective, books.gains)
        for at in range(len(fixed)):
            books.gains[fixed[at]] = fixing_gains[at]
        effort += 100 + CELL_EFFORT * (count + len(graph.tail)) + _settle(graph, books, own, budget)
        if _is_best(graph, books, own):
            active = books.queue[: list_ones(own, books.queue)]
            gaps[tried] = rounding_gap(units, objective, active)
        finer = bits_to_add(units, finer, gaps[tried], known.tolerance)
        tried += not finer
    return tried, effort


@subroutine
def _settle(graph: Graph, books: Books, chosen: np.ndarray, budget: float) -> int:
    """Fill in `chosen` and the payments, and return the effort."""
    copy(books.gains, 0, books.balances, 0, len(chosen))
    for variable in range(len(chosen)):
        chosen[variable] = books.searches[variable] = 0
    for arc in range(len(graph.tail)):
        books.payments[arc] = 0
    search = effort = 0
    for payer in range(len(chosen)):
        while books.balances[payer] > 0 and not chosen[payer] and effort <= budget:
            search += 1
            effort += _pay_nearest(graph, books, chosen, payer, search)
    return effort


@inlined
def _pay_nearest(graph: Graph, books: Books, chosen: np.ndarray, payer: int, search: int) -> int:
    """Search breadth first, until the payer has nothing left or a way closes behind it."""
    books.queue[0], books.searches[payer] = payer, search
    done, count, effort, goes_on = 0, 1, 0, True
    while goes_on and done < count:
        node, done = books.queue[unsigned(done)], done + 1
        if books.balances[unsigned(node)] < 0:
            goes_on = _pay(graph, books, payer, node)
        for are_arriving in (False, True):
            if not goes_on:
                break
            ends = graph.tail if are_arriving else graph.head
            for k in places(graph, node, are_arriving):
                arc = unsigned(graph.arcs[k])
                other, effort = unsigned(ends[arc]), effort + STEP_EFFORT
                is_open = (not are_arriving) | (books.payments[arc] > 0)
                if is_open & (books.searches[other] != search) & (chosen[other] == 0):
                    books.searches[other], books.via[other] = search, arc
                    books.queue[unsigned(count)], count = other, count + 1
    for at in range(count if goes_on else 0):
        chosen[unsigned(books.queue[at])] = 1
    return effort + NODE_EFFORT * done


@inlined
def _pay(graph: Graph, books: Books, payer: int, debtor: int) -> bool:
    """Pay all that can be, and tell whether the same search can go on."""
    most, node = books.balances[payer], debtor
    while node != payer:
        arc = unsigned(books.via[unsigned(node)])
        most = most if graph.head[arc] == node else min(most, books.payments[arc])
        node = graph.tail[arc] + graph.head[arc] - node
    amount, node = min(most, -books.balances[debtor]), debtor
    while node != payer:
        arc = unsigned(books.via[unsigned(node)])
        books.payments[arc] += amount if graph.head[arc] == node else -amount
        node = graph.tail[arc] + graph.head[arc] - node
    books.balances[payer] -= amount
    books.balances[debtor] += amount
    return amount < most


@subroutine
def _is_best(graph: Graph, books: Books, chosen: np.ndarray) -> bool:
    """Any feasible y gains Σ balance y + Σ payment (y[tail] - y[head]), and payments are ≥ 0.

    So `chosen` is best if it makes each of these terms as large as can be.
    """
    balances, holds = books.balances, True
    copy(books.gains, 0, balances, 0, len(chosen))
    for arc in range(len(graph.tail)):
        if books.payments[arc]:
            tail, head, payment = graph.tail[arc], graph.head[arc], books.payments[arc]
            holds &= (0 < payment <= MAX_AMOUNT) & (chosen[tail] == chosen[head])
            balances[tail] -= payment
            balances[head] += payment
            holds &= (balances[tail] >= -MAX_AMOUNT) & (balances[head] <= MAX_AMOUNT)
    for variable in range(len(chosen)):
        holds &= (balances[variable] == 0) | ((balances[variable] > 0) == (chosen[variable] != 0))
    return holds
