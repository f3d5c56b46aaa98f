"""Proving a flow optimal, in whole numbers, so that long paths gather no rounding.

Scores are rounded *up* to `gains`, multiples of a unit. A flow that is best for the gains then
falls short of any other by no more than its own rounding.

With a potential p at each node, and 0 outside, every flow y gains

    Σ (gain - p[tail] + p[head]) y  +  Σ p net(y).

So a flow is best if it makes each of these terms as large as the bounds allow.
"""

from __future__ import annotations

import math

import numpy as np

from amortize_cli.base.jit import inlined, signed, subroutine, unsigned
from amortize_cli.base.vectors import list_ones
from amortize_cli.problem.network import Network
from amortize_cli.problem.propagation import FREE
from amortize_cli.proof.rounding import ROUNDOFF

# Potentials up to this cannot overflow the check, nor make up for a forbidden arc.
MAX_POTENTIAL = 1 << 59
FORBIDDEN = -1 << 61
# The gains of a path through all nodes fit these bits, unless the rounding of one arc a node
# needs more to fit the tolerance. Real paths are far shorter, and the check notices otherwise.
PATH_BITS, TOLERANCE_BITS = 56, 32
SMALLEST_EXPONENT, SMALLEST_FLOAT = -1000, 5e-324


@inlined
def _rounded_up(score: float, per_unit: float, floor: float) -> float:
    return np.ceil(max(score * per_unit, floor))


@inlined
def _measure(network: Network, scale: float) -> tuple[float, float]:
    """Return the units in a score of 1, and the lowest gain. Only masks lie below that."""
    node_bits = math.frexp(len(network.low) + 1.0)[1]
    bits = max(PATH_BITS - node_bits, min(TOLERANCE_BITS + node_bits, PATH_BITS))
    exponent = max(math.frexp(scale)[1] - bits, SMALLEST_EXPONENT)
    return math.ldexp(1.0, -exponent), -math.ldexp(1.0, bits)


@subroutine
def find_gains(
    network: Network, objective: np.ndarray, scale: float, gains: np.ndarray, chosen: np.ndarray
) -> None:
    """Fill in `gains`, and start `chosen` with the loops that are best taken."""
    per_unit, floor = _measure(network, scale)
    for arc in range(len(objective)):
        gain = signed(_rounded_up(objective[arc], per_unit, floor))
        gains[arc] = gain if objective[arc] > -np.inf else FORBIDDEN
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
    return potentials[unsigned(network.tail[arc])] - potentials[unsigned(network.head[arc])]


@subroutine
def proven_gap(
    network: Network,
    objective: np.ndarray,
    scale: float,
    gains: np.ndarray,
    potentials: np.ndarray,
    chosen: np.ndarray,
    spare: np.ndarray,
) -> float:
    """Return the gap of `chosen`, or inf if the potentials prove nothing.

    `spare` is room for a number for each node and each variable.
    """
    tail, head, outside = network.tail, network.head, len(network.low)
    net, active = spare[: outside + 1], spare[outside + 1 :]
    per_unit, floor = _measure(network, scale)
    for node in range(outside + 1):
        net[node] = 0
    rounding, holds, wanted = 0.0, potentials[outside] == 0, 0
    count = list_ones(chosen, active)
    for at in range(count):
        arc = active[at]
        net[tail[arc]] += 1
        net[head[arc]] -= 1
        rounding += _rounded_up(objective[arc], per_unit, floor) / per_unit - objective[arc]
        term = gains[arc] - price_of(network, potentials, arc)
        holds, wanted = holds & (term >= 0), wanted + (term > 0)
    for arc in range(len(tail)):
        wanted -= gains[arc] > price_of(network, potentials, arc)
    for node in range(outside):
        potential = potentials[node]
        holds &= (potential >= -MAX_POTENTIAL) & (potential <= MAX_POTENTIAL)
        holds &= (potential <= 0) | (net[node] == network.high[node])
        holds &= (potential >= 0) | (net[node] == network.low[node])
    if wanted or not holds or not rounding < np.inf:
        return np.inf
    # A product that underflows may have been rounded down.
    underflow = len(tail) * (SMALLEST_FLOAT / per_unit) if per_unit < 1 else 0.0
    return rounding * (1 + 2 * ROUNDOFF * (count + 2)) + 2 * underflow


@subroutine
def is_cut_off(network: Network, gains: np.ndarray, sides: np.ndarray) -> bool:
    """Whether potentials of -1, 0 and 1 show that no flow gains even 0 when no arc has a gain."""
    most = 0
    for arc in range(len(network.tail)):
        if gains[arc] != FORBIDDEN:
            most += max(sides[network.head[arc]] - sides[network.tail[arc]], 0)
    for node in range(len(network.low)):
        most += max(sides[node] * network.low[node], sides[node] * network.high[node])
    return most < 0 and sides[len(network.low)] == 0
