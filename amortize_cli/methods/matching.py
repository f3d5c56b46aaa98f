"""A dense bipartite matching: perfect, partial or rectangular, by shortest augmenting paths.

The nodes of the smaller side are *seekers* and the others *posts*. Each has a price, and the two
prices of a pair cover its gain. A node may stay *alone* for nothing, if it need not be matched,
or by an arc to the outside. One seeker after another finds its cheapest way in, and each step of
that is one vectorised pass over a line of the table of gains.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from amortize_cli.base.arrays import ByteMatrix, FloatMatrix, Floats, Ints
from amortize_cli.base.jit import inlined, kernel, signed, subroutine, unsigned
from amortize_cli.base.packing import field, pack
from amortize_cli.base.scratch import scratch_integers
from amortize_cli.base.vectors import LANES
from amortize_cli.methods.offers import offers_within
from amortize_cli.methods.protocol import Cost, Prepared
from amortize_cli.problem.graph import arriving, leaving
from amortize_cli.problem.network import Network, unpack_network
from amortize_cli.problem.structure import Problem
from amortize_cli.problem.work import Facts, Offers, Work
from amortize_cli.proof.potentials import MAX_POTENTIAL, find_arc_gains, price_of, proven_gap
from amortize_cli.proof.units import FORBIDDEN, bits_to_add, units_for

# With more cells than this for each arc, `flow` is quicker.
MAX_CELLS_PER_ARC = 12
NOBODY = NO_ARC = -1
# A post that must be matched is this cheap, which no sum of gains makes up for.
WANTED = -MAX_POTENTIAL // 2
UNREACHED = -FORBIDDEN // 2
# Added to twice a post's distance. Among equally near ones, a vacant post ends the search.
VACANT, HELD, SETTLED = 0, 1, 4 * UNREACHED
CELL_EFFORT, STEP_EFFORT = 1.6, 30


class Sides(NamedTuple):
    seekers: np.ndarray  # their nodes
    posts: np.ndarray
    cell_arcs: np.ndarray  # by seeker and post, or empty if that is the order of the variables
    lone_arcs: np.ndarray  # between a node and the outside


class Market(NamedTuple):
    """All but the first three are by seeker or by post, with spare posts to fill the last lanes."""

    gains: np.ndarray
    table: np.ndarray
    alone: np.ndarray  # by node: its gain alone, and the arc for that
    wages: np.ndarray  # the seekers' prices
    post_of: np.ndarray
    prices: np.ndarray
    holders: np.ndarray
    distances: np.ndarray
    reached_from: np.ndarray
    states: np.ndarray
    settled: np.ndarray


def likely_cost(problem: Problem) -> Cost | None:
    if problem.network is None or not len(_find_sides(problem.packed_network)):
        return None
    return Cost(setup=0, each=300 + 2 * problem.size)


def prepare(problem: Problem, budget: float) -> Prepared:
    sides = _find_sides(problem.packed_network)
    room = 3 * (problem.variables + len(sides) + LANES)
    return Prepared(Matching(problem.packed_network, sides, room, sides.nbytes), 2 * problem.size)


class Matching(NamedTuple):
    packed_network: np.ndarray
    packed_sides: np.ndarray
    room: int
    nbytes: int

    def answer(
        self, work: Work, programs: np.ndarray, budget: float, scratch: dict[str, Any]
    ) -> Offers:
        arena = scratch_integers("method", self.room)
        return offers_within(budget, work, programs, _answer, *self[:2], arena)


@kernel
def _find_sides(packed_network: Ints) -> np.ndarray:
    """Return nothing unless this is a dense matching, with one arc at most for each pair."""
    network = unpack_network(packed_network)
    outside, arcs = len(network.low), len(network.graph.tail)
    place, sizes = np.empty(outside, np.int64), np.zeros(2, np.int64)
    members = np.empty((2, outside), np.int64)
    for node in range(outside):
        side = signed(network.high[node] != 1)
        wrong_way = leaving(network.graph, node) if side else arriving(network.graph, node)
        if len(wrong_way) or (side and network.low[node] != -1):
            return place[:0]
        place[node], members[side, sizes[side]] = sizes[side], node
        sizes[side] += 1
    if not 0 < sizes[0] * sizes[1] <= MAX_CELLS_PER_ARC * (arcs - len(network.loops)):
        return place[:0]
    seeking = signed(sizes[1] < sizes[0])
    width, lone, count = sizes[1 - seeking], np.empty(arcs, np.int64), 0
    cell_arcs, is_in_order = np.full(sizes[0] * sizes[1], NO_ARC, np.int64), True
    for arc in range(arcs):
        ends = network.graph.tail[arc], network.graph.head[arc]
        if max(ends) < outside:
            cell = place[ends[seeking]] * width + place[ends[1 - seeking]]
            if cell_arcs[cell] != NO_ARC:
                return place[:0]
            cell_arcs[cell], is_in_order = arc, is_in_order and cell == arc
        elif min(ends) < outside:
            lone[count], count = arc, count + 1
    seekers, posts = members[seeking, : sizes[seeking]], members[1 - seeking, :width]
    is_in_order = is_in_order and not count + len(network.loops) and arcs == len(cell_arcs)
    return pack((seekers, posts, cell_arcs[: 0 if is_in_order else len(cell_arcs)], lone[:count]))


@kernel
def _answer(
    packed_network: Ints,
    packed_sides: Ints,
    arena: Ints,
    budget: float,
    objectives: FloatMatrix,
    facts: Facts,
    programs: Ints,
    chosen: ByteMatrix,
    gaps: Floats,
) -> tuple[int, float]:
    network, packed = unpack_network(packed_network), packed_sides
    sides = Sides(field(packed, 0), field(packed, 1), field(packed, 2), field(packed, 3))
    nodes, room = len(network.low) + 1, len(arena) // 3
    lines = np.empty((8, -(-len(sides.posts) // LANES) * LANES), np.int64)
    gains, spare, potentials = arena[:room], arena[2 * room :], np.zeros(nodes, np.int64)
    table, alone = arena[room:] if len(sides.cell_arcs) else arena, np.empty((nodes, 2), np.int64)
    market = Market(
        gains,
        table,
        alone,
        lines[0],
        lines[1],
        lines[2],
        lines[3],
        lines[4],
        lines[5],
        lines[6],
        lines[7],
    )
    tried, finer, effort = 0, 0, 0.0
    while tried < len(programs) and (effort < budget or not tried):
        objective, known, own = objectives[programs[tried]], facts[programs[tried]], chosen[tried]
        units, gaps[tried] = units_for(nodes, known.scale, finer), np.inf
        find_arc_gains(network, objective, units, gains, own)
        is_matched, steps = _match(network, sides, market, budget)
        if is_matched:
            _write_down(network, sides, market, potentials, own)
            worthy = _count_worth_taking(network, sides, market, potentials)
            gaps[tried] = proven_gap(
                network, objective, units, gains, potentials, worthy, own, spare
            )
        finer = bits_to_add(units, finer, gaps[tried], known.tolerance)
        tried, effort = tried + (not finer), effort + steps
    return tried, effort


@subroutine
def _match(network: Network, sides: Sides, market: Market, budget: float) -> tuple[bool, float]:
    """Return whether every seeker found a way in, and the effort. `flow` can prove the opposite."""
    height, width = len(sides.seekers), len(sides.posts)
    market.gains[NO_ARC] = FORBIDDEN
    for cell in range(len(sides.cell_arcs)):
        market.table[cell] = market.gains[sides.cell_arcs[cell]]
    for cell in range(height * width, height * width + LANES):  # The last lanes read these.
        market.table[cell] = FORBIDDEN
    is_perfect = _value_solitude(network, sides, market) and height == width
    for post in range(len(market.prices)):
        alone = market.alone[sides.posts[post], 0] if post < width else 0
        market.prices[post], market.holders[post] = max(alone, WANTED), NOBODY
        market.states[post] = VACANT if post < width else SETTLED
    # If no post stays vacant, any first prices will do, and their best gains make the paths short.
    for seeker in range(height if is_perfect else 0):
        for post in range(unsigned(len(market.prices))):
            gain = market.table[unsigned(seeker * width) + post]
            market.prices[post] = max(market.prices[post], gain)
    for post in range(width, len(market.prices)):
        market.prices[post] = 0
    effort = 100 + CELL_EFFORT * height * width
    for seeker in range(height):
        steps = _admit(sides, market, seeker)
        effort += steps * (STEP_EFFORT + width / 4)
        if not steps or (effort > budget and seeker < height - 1):
            return False, effort
    return True, effort


@inlined
def _value_solitude(network: Network, sides: Sides, market: Market) -> bool:
    """Fill in `alone`, and tell whether every seeker must have a post."""
    alone = market.alone
    for node in range(len(network.low)):
        alone[node, 0] = FORBIDDEN if network.low[node] == network.high[node] else 0
        alone[node, 1] = NO_ARC
    for arc in sides.lone_arcs:
        node = min(network.graph.tail[arc], network.graph.head[arc])
        if market.gains[arc] > alone[node, 0]:
            alone[node, 0], alone[node, 1] = market.gains[arc], arc
    all_must = True
    for node in sides.seekers:
        all_must &= alone[node, 0] == FORBIDDEN
    return all_must


@inlined
def _nearest_post(market: Market, seeker: int, first_cell: int, base: int) -> tuple[int, int]:
    """Reach out from a seeker. Return the nearest post that is not settled, and its distance."""
    distances, sources, states = market.distances, market.reached_from, market.states
    least, nearest = SETTLED, 0
    for post in range(unsigned(len(distances))):
        length = base + market.prices[post] - market.table[unsigned(first_cell) + post]
        sources[post] = seeker if length < distances[post] else sources[post]
        distances[post] = min(length, distances[post])
        least = min(least, 2 * distances[post] + states[post])
    for post in range(unsigned(len(distances))):
        nearest = max(nearest, signed(post) if 2 * distances[post] + states[post] == least else 0)
    return nearest, least >> 1


@inlined
def _admit(sides: Sides, market: Market, newcomer: int) -> int:
    """Return the number of steps, or 0 if there is no way in that the units can express."""
    wages, holders, distances = market.wages, market.holders, market.distances
    for post in range(len(distances)):
        distances[post] = UNREACHED
    wages[newcomer], market.post_of[newcomer] = 0, NOBODY
    seeker, distance, count, leaver, to_leave = newcomer, 0, 0, NOBODY, UNREACHED
    while True:
        base = distance + wages[seeker]
        if base - market.alone[sides.seekers[seeker], 0] < to_leave:
            leaver, to_leave = seeker, base - market.alone[sides.seekers[seeker], 0]
        post, distance = _nearest_post(market, seeker, seeker * len(sides.posts), base)
        if to_leave <= distance or holders[post] == NOBODY:
            break
        market.settled[count], market.states[post] = post, SETTLED
        seeker, count = holders[post], count + 1
    if min(to_leave, distance) >= UNREACHED:
        return 0

    if to_leave <= distance:
        distance, post, market.post_of[leaver] = to_leave, market.post_of[leaver], NOBODY
    for settled in market.settled[:count]:
        market.prices[settled] += distance - distances[settled]
        wages[holders[settled]] -= distance - distances[settled]
        market.states[settled] = HELD
        if market.prices[settled] > MAX_POTENTIAL:
            return 0
    wages[newcomer] = -distance
    while post != NOBODY:
        seeker = holders[post] = market.reached_from[post]
        market.states[post] = HELD
        market.post_of[seeker], post = post, market.post_of[seeker]
    return count + 1


@subroutine
def _write_down(
    network: Network, sides: Sides, market: Market, potentials: np.ndarray, chosen: np.ndarray
) -> None:
    sign, width = 1 if network.high[sides.seekers[0]] == 1 else -1, len(sides.posts)
    for seeker in range(len(sides.seekers)):
        node, cell = sides.seekers[seeker], seeker * width + market.post_of[seeker]
        potentials[node] = sign * market.wages[seeker]
        if market.post_of[seeker] != NOBODY:
            market.alone[node, 1] = sides.cell_arcs[cell] if len(sides.cell_arcs) else cell
    for post in range(width):
        potentials[sides.posts[post]] = -sign * market.prices[post]
        if market.holders[post] != NOBODY:
            market.alone[sides.posts[post], 1] = NO_ARC
    for node in range(len(network.low)):
        if market.alone[node, 1] != NO_ARC:
            chosen[market.alone[node, 1]] = 1


@subroutine
def _count_worth_taking(
    network: Network, sides: Sides, market: Market, potentials: np.ndarray
) -> int:
    """As for any network, but several times quicker along the lines of the table."""
    count, width = 0, len(sides.posts)
    for seeker in range(len(sides.seekers)):
        for post in range(unsigned(width)):
            gain = market.table[unsigned(seeker * width) + post]
            count += gain > market.wages[seeker] + market.prices[post]
    for arcs in (sides.lone_arcs, network.loops):
        for arc in arcs:
            count += market.gains[arc] > price_of(network, potentials, arc)
    return count
