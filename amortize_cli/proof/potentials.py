"""Proving that a flow is best for some gains, or that there is no flow.

With a potential p at each node, and 0 outside, every flow y gains

    Σ (gain - p[tail] + p[head]) y  +  Σ p net(y).

So a flow is best if it makes each of these terms as large as the bounds allow.
"""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import inlined, subroutine, unsigned
from amortize_cli.base.vectors import list_ones
from amortize_cli.problem.network import Network
from amortize_cli.problem.propagation import FREE
from amortize_cli.proof.units import FORBIDDEN, Units, find_gains, rounding_gap

# Potentials up to this cannot overflow the check, nor make up for a forbidden arc.
MAX_POTENTIAL = 1 << 59


@subroutine
def find_arc_gains(
    network: Network, objective: np.ndarray, units: Units, gains: np.ndarray, chosen: np.ndarray
) -> None:
    """Fill in `gains`, and start `chosen` with the loops that are best taken."""
    find_gains(units, objective, gains)
    for arc in range(len(objective)):
        chosen[arc] = 0
    for at in range(len(network.loops)):
        loop = network.loops[at]
        if network.fixed[at] != FREE:
            gains[loop] = 1 if network.fixed[at] else FORBIDDEN
        chosen[loop] = gains[loop] > 0


@inlined
def price_of(network: Network, potentials: np.ndarray, arc: int) -> int:
    """An arc is worth taking if it gains more than this."""
    return (
        potentials[unsigned(network.graph.tail[arc])]
        - potentials[unsigned(network.graph.head[arc])]
    )


@subroutine
def count_worth_taking(network: Network, gains: np.ndarray, potentials: np.ndarray) -> int:
    count = 0
    for arc in range(len(network.graph.tail)):
        count += gains[arc] > price_of(network, potentials, arc)
    return count


@subroutine
def proven_gap(
    network: Network,
    objective: np.ndarray,
    units: Units,
    gains: np.ndarray,
    potentials: np.ndarray,
    worth_taking: int,
    chosen: np.ndarray,
    spare: np.ndarray,
) -> float:
    """Return the gap of `chosen`, or inf if the potentials prove nothing.

    `spare` is room for a number for each node and each variable.
    """
    outside = len(network.low)
    net, active = spare[: outside + 1], spare[outside + 1 :]
    for node in range(outside + 1):
        net[node] = 0
    holds, left_out, active = (
        potentials[outside] == 0,
        worth_taking,
        active[: list_ones(chosen, active)],
    )
    for arc in active:
        net[network.graph.tail[arc]] += 1
        net[network.graph.head[arc]] -= 1
        term = gains[arc] - price_of(network, potentials, arc)
        holds, left_out = holds & (term >= 0), left_out - (term > 0)
    for node in range(outside):
        potential = potentials[node]
        holds &= (potential >= -MAX_POTENTIAL) & (potential <= MAX_POTENTIAL)
        holds &= (potential <= 0) | (net[node] == network.high[node])
        holds &= (potential >= 0) | (net[node] == network.low[node])
    return rounding_gap(units, objective, active) if holds and not left_out else np.inf


@subroutine
def is_cut_off(network: Network, gains: np.ndarray, sides: np.ndarray) -> bool:
    """Whether potentials of -1, 0 and 1 show that no flow gains even 0 when no arc has a gain."""
    most = 0
    for arc in range(len(network.graph.tail)):
        if gains[arc] != FORBIDDEN:
            most += max(-price_of(network, sides, arc), 0)
    for node in range(len(network.low)):
        most += max(sides[node] * network.low[node], sides[node] * network.high[node])
    return most < 0 and sides[len(network.low)] == 0
