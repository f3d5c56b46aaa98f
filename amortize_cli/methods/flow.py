"""Any network, by successive shortest paths. Costs may be negative, around cycles too.

Every arc starts as its potentials prefer, and each node with a *quota*, a net flow within its
limits that its potential allows. A node that is off its quota sends or fetches one unit at a time
by Dijkstra's algorithm, and moves the potentials so that no length is negative. A shortest path
with positive costs takes one such search.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from amortize_cli.base.arrays import ByteMatrix, FloatMatrix, Floats, Ints
from amortize_cli.base.heap import ENTRY, drop_least, push
from amortize_cli.base.jit import inlined, kernel, signed, subroutine, unsigned
from amortize_cli.base.scratch import scratch_integers
from amortize_cli.base.vectors import list_ones, prefetch
from amortize_cli.methods.offers import offers_within
from amortize_cli.methods.protocol import Cost, Prepared
from amortize_cli.problem.graph import leaving, places
from amortize_cli.problem.network import Network, unpack_network
from amortize_cli.problem.structure import Problem
from amortize_cli.problem.work import Facts, Offers, Work
from amortize_cli.proof.potentials import (
    count_worth_taking,
    find_arc_gains,
    is_cut_off,
    price_of,
    proven_gap,
)
from amortize_cli.proof.units import FORBIDDEN, Units, bits_to_add, units_for

UNREACHED = 1 << 62
NO_NODE = NO_ARC = -1
CELL_EFFORT, STEP_EFFORT, NODE_EFFORT = 5, 3, 50
# A search of a large network waits for memory, so all that it reads of a node lies together.
NODE = np.dtype(
    [
        ("loss", "i8"),  # of gains, on the best path so far from the origin of a search
        ("via", "i4"),  # the last arc of that path
        ("first", "u4"),  # its steps
        ("stop", "u4"),
        ("quota", "i4"),
        ("owed", "i4"),  # the quota less the net flow
        ("may_yield", "?"),  # whether the quota can move to make up for a unit
        ("is_settled", "?"),
    ],
    align=True,
)
# A way to move a unit on from a node, by taking an arc or giving one up.
STEP = np.dtype([("loss", "i8"), ("end", "u4"), ("arc", "u4")])


class Search(NamedTuple):
    gains: np.ndarray
    potentials: np.ndarray
    nodes: np.ndarray
    steps: np.ndarray
    reached: np.ndarray
    heap: np.ndarray
    spare: np.ndarray  # the heap's memory


def likely_cost(problem: Problem) -> Cost | None:
    return None if problem.network is None else Cost(setup=0, each=200 + 4 * problem.size)


def prepare(problem: Problem, budget: float) -> Prepared:
    assert problem.network is not None
    cells = problem.variables + len(problem.network.low) + 1
    return Prepared(Flow(problem.packed_network, cells), 0)


class Flow(NamedTuple):
    packed_network: np.ndarray
    cells: int  # arcs and nodes
    nbytes: int = 0

    def answer(
        self, work: Work, programs: np.ndarray, budget: float, scratch: dict[str, Any]
    ) -> Offers:
        arena = scratch_integers("method", 7 * self.cells)
        return offers_within(budget, work, programs, _answer, self.packed_network, arena)


@kernel
def _answer(
    packed_network: Ints,
    arena: Ints,
    budget: float,
    objectives: FloatMatrix,
    facts: Facts,
    programs: Ints,
    chosen: ByteMatrix,
    gaps: Floats,
) -> tuple[int, float]:
    network, rooms = unpack_network(packed_network), arena.reshape(7, -1)
    count, spare, steps = len(network.low) + 1, rooms[1:3].reshape(-1), rooms[3:].reshape(-1)
    nodes, reached = np.empty(count, NODE), np.empty(count + 1, np.uint32)
    potentials, heap = np.empty(count, np.int64), spare.view(ENTRY)
    search = Search(rooms[0], potentials, nodes, steps.view(STEP), reached, heap, spare)
    tried, finer, effort = 0, 0, 0.0
    while tried < len(programs) and (effort < budget or not tried):
        objective, known = objectives[programs[tried]], facts[programs[tried]]
        units = units_for(count, known.scale, finer)
        gaps[tried], spent = _solve(network, search, objective, units, budget, chosen[tried])
        finer = bits_to_add(units, finer, gaps[tried], known.tolerance)
        tried, effort = tried + (not finer), effort + spent
    return tried, effort


@subroutine
def _solve(
    network: Network,
    search: Search,
    objective: np.ndarray,
    units: Units,
    budget: float,
    chosen: np.ndarray,
) -> tuple[float, int]:
    """Return the gap and the effort."""
    gains, potentials, outside = search.gains, search.potentials, len(network.low)
    find_arc_gains(network, objective, units, gains, chosen)
    _start(network, search, chosen)
    steps = 100 + CELL_EFFORT * (len(objective) + outside)
    for direction in (1, -1):
        is_listed = False
        for origin in range(outside):
            while direction * search.nodes[origin].owed > 0:
                if steps > budget:
                    return np.inf, steps
                if not is_listed:
                    _list_steps(network, search, chosen, range(outside), direction)
                end, length, reached, effort = _find_nearest(network, search, origin, direction)
                steps, is_listed = steps + effort, True
                if end == NO_NODE:
                    for node in range(outside + 1):
                        potentials[node] = -direction * search.nodes[node].is_settled
                    return (-np.inf if is_cut_off(network, gains, potentials) else np.inf), steps
                _send(network, search, chosen, origin, end, direction)
                _move_potentials(search, reached, length, direction)
    worthy = count_worth_taking(network, gains, potentials)
    gap = proven_gap(network, objective, units, gains, potentials, worthy, chosen, search.spare)
    return gap, steps


@inlined
def _start(network: Network, search: Search, chosen: np.ndarray) -> None:
    """Without cycles, a node's potential is its best path onward, which a source begins with."""
    gains, potentials, nodes = search.gains, search.potentials, search.nodes
    for node in range(len(nodes)):
        potentials[node], own = 0, nodes[node]
        own.owed, own.loss, own.via, own.is_settled = 0, UNREACHED, NO_ARC, False
    for node in network.order:
        best = FORBIDDEN
        for arc in leaving(network.graph, node):
            onward = gains[arc] + potentials[unsigned(network.graph.head[arc])]
            best, nodes[node].via = max(best, onward), arc if onward > best else nodes[node].via
        may_end = network.low[node] < 0 or network.low[node] == 0 < network.high[node]
        potentials[node] = max(best, 0) if may_end or best < FORBIDDEN // 2 else best
        nodes[node].via = nodes[node].via if potentials[node] == best else NO_ARC
    for arc in range(len(chosen)):
        chosen[arc] = gains[arc] > (price_of(network, potentials, arc) if len(network.order) else 0)
    for arc in search.spare[: list_ones(chosen, search.spare)]:
        nodes[network.graph.tail[arc]].owed -= 1
        nodes[network.graph.head[arc]].owed += 1
    for at in range(len(network.low) - 1, -1, -1):
        node = network.order[at] if len(network.order) else at
        own, low, high = nodes[node], network.low[node], network.high[node]
        low, high = high if potentials[node] > 0 else low, low if potentials[node] < 0 else high
        own.quota = min(max(-own.owed, low), high)
        own.owed += own.quota
        if min(own.owed, own.quota) > 0 and own.via != NO_ARC:
            chosen[own.via], own.owed = 1, own.owed - 1
            nodes[network.graph.head[own.via]].owed += 1


@inlined
def _is_short(network: Network, search: Search, node: int, direction: int) -> bool:
    """Whether a node can take a unit as it is, or for a `direction` of -1 give one."""
    return node == len(network.low) or direction * search.nodes[unsigned(node)].owed < 0


@inlined
def _ending_length(network: Network, search: Search, node: int, direction: int) -> int:
    """What it adds to end a path here. Any other node would have to move its quota."""
    if _is_short(network, search, node, direction):
        return 0
    may_yield = search.nodes[unsigned(node)].may_yield
    return direction * search.potentials[unsigned(node)] if may_yield else UNREACHED


@subroutine
def _list_steps(
    network: Network, search: Search, chosen: np.ndarray, nodes: range, direction: int
) -> None:
    """Sending takes an arc that leaves or gives up one that arrives. Fetching is the reverse."""
    for node in nodes:
        own, count = search.nodes[unsigned(node)], network.graph.start[unsigned(2 * node)]
        own.first = count
        for are_arriving in (False, True):
            ends = network.graph.tail if are_arriving else network.graph.head
            takes = (direction > 0) != are_arriving
            for k in places(network.graph, node, are_arriving):
                arc = unsigned(network.graph.arcs[k])
                if (chosen[arc] == 0) == takes and search.gains[arc] != FORBIDDEN:
                    step, count = search.steps[unsigned(count)], count + 1
                    step.loss = -search.gains[arc] if takes else search.gains[arc]
                    step.end, step.arc = ends[arc], arc
        limits = network.low if direction > 0 else network.high
        own.stop, own.may_yield = count, own.quota != limits[unsigned(node)]


@subroutine
def _find_nearest(
    network: Network, search: Search, origin: int, direction: int
) -> tuple[int, int, int, int]:
    """Return the end of the shortest path, its length, the nodes reached, and the effort."""
    nodes, potentials, heap = search.nodes, search.potentials, search.heap
    end, nearest = origin, _ending_length(network, search, origin, direction)
    nodes[origin].loss, search.reached[0] = direction * potentials[origin], origin
    size, reached, steps, level, tied = 0, 1, 0, 0, origin
    while True:
        # A node that is no farther than the last skips the heap. In a matching, every other is.
        if tied == NO_NODE and size:
            level, tied, size = heap[0].key, heap[0].item, drop_least(heap, size)
        if tied == NO_NODE or level >= nearest:
            break
        node, tied = tied, NO_NODE
        own = nodes[unsigned(node)]
        if own.is_settled:
            continue
        own.is_settled, so_far = True, own.loss
        steps += NODE_EFFORT + STEP_EFFORT * (signed(own.stop) - signed(own.first))
        for step in search.steps[own.first : own.stop]:
            other, loss = step.end, so_far + step.loss
            there = nodes[other]
            if loss >= there.loss:
                continue
            length = loss - direction * potentials[other]
            if length < nearest and not there.is_settled:
                search.reached[unsigned(reached)] = other
                reached += there.loss == UNREACHED
                there.loss, there.via = loss, step.arc
                rest = _ending_length(network, search, signed(other), direction)
                if rest < nearest - length:
                    end, nearest = signed(other), length + rest
                if rest and length == level and tied == NO_NODE:
                    tied = signed(other)
                elif rest:
                    size = push(heap, size, length, signed(other))
                    prefetch(search.steps, signed(there.first))
                    prefetch(search.steps, signed(there.stop) - 1)
    return (end if nearest < UNREACHED else NO_NODE), nearest, reached, steps


@inlined
def _send(
    network: Network, search: Search, chosen: np.ndarray, origin: int, end: int, direction: int
) -> None:
    if _is_short(network, search, end, direction):
        search.nodes[end].owed += direction
    else:
        search.nodes[end].quota -= direction
    search.nodes[origin].owed -= direction
    while end != origin:
        arc = search.nodes[end].via
        chosen[arc] = 1 - chosen[arc]
        _list_steps(network, search, chosen, range(end, min(end + 1, len(network.low))), direction)
        end = network.graph.tail[arc] + network.graph.head[arc] - end
    _list_steps(network, search, chosen, range(origin, origin + 1), direction)


@inlined
def _move_potentials(search: Search, reached: int, length: int, direction: int) -> None:
    for node in search.reached[:reached]:
        own = search.nodes[node]
        if own.is_settled:
            search.potentials[node] = direction * (own.loss - length)
        own.loss, own.is_settled = UNREACHED, False
