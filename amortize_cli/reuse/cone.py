"""Theorems 2 and 3: is the new objective in, or beyond, the cone of a solution's proofs?

With u as in `scan`, the LP looks for x >= 0 whose residuals r = u(new) + eps - sum x_p u(p) are
all >= 0 (Theorem 3) or all 0 (Theorem 2). A primal simplex minimises the summed violation. It
generates its columns: a step prices only as many proofs as it takes to find a useful one, and
reads only the few variables that have a dual value. A general LP solver would spend longer on
loading the proofs than the integer solver takes. Its result is checked by `combined_loss`.
"""

from __future__ import annotations

import numpy as np

from amortize_cli.base.arrays import AnyFloatMatrix, Bytes, Floats, Ints
from amortize_cli.base.jit import inlined, kernel, signed, subroutine, unsigned
from amortize_cli.reuse.scan import favour

PRICING_BLOCK = 512
MAX_PIVOTED_ROWS = 400
PIVOT_TOLERANCE = 1e-11
RESIDUAL = -1


@kernel
def find_multipliers(
    objective: Floats,
    chosen: Bytes,
    anchors: Ints,
    columns: AnyFloatMatrix,
    scale: Floats,
    count: int,
    equality: bool,
    eps: float,
    tolerance: float,
) -> tuple[bool, np.ndarray, np.ndarray]:
    """Return whether the condition holds, and the proofs and multipliers that meet it."""
    variable_at, size = np.empty(len(objective), np.int64), 0
    value = np.empty(len(objective))
    for variable in range(len(objective)):
        if objective[variable] > -np.inf and anchors[variable] != variable:
            variable_at[size] = variable
            value[size] = favour(objective, chosen, anchors, variable) + eps
            size += 1
    value = value[:size]
    # Position i starts with the residual of row i. A residual costs `below` or `above` a unit.
    below, above = -1.0, 1.0 if equality else 0.0
    proof_at, row_at = np.full(size, RESIDUAL, np.int64), np.arange(size)
    cost, is_basic = np.empty(size), np.ones(size, np.uint8)
    for at in range(size):
        cost[at] = below if value[at] < 0 else above
    # The basis inverse differs from the identity only in the columns of rows pivoted on.
    room = min(size, MAX_PIVOTED_ROWS)
    inverse, pivoted, slots = np.empty((room, size)), np.empty(room, np.int64), 0
    slot_of = np.full(size, -1, np.int64)
    duals, direction, entering = np.empty(size), np.empty(size), np.empty(size)
    weights, gains = np.empty(len(objective)), np.empty(PRICING_BLOCK)
    weighted, block, solved = np.empty(len(objective), np.int64), 0, False

    # Every row is tight in Theorem 2, which takes many more steps to get right.
    for _ in range((50 if equality else 4) * room + 30):
        violation = 0.0
        for at in range(size):
            violation += cost[at] * value[at]
            duals[at] = cost[at]
        if violation <= tolerance / 4:
            solved = True
            break
        for slot in range(slots):
            duals[pivoted[slot]] = _dot(cost, inverse[slot])

        # Enter a tight row's residual if that helps, else the best proof of some block.
        slope, row, sign, proof = -1e-9, -1, 1.0, -1
        for slot in range(slots):
            tight = pivoted[slot]
            if not is_basic[tight] and min(above - duals[tight], duals[tight] - below) < slope:
                slope, row = min(above - duals[tight], duals[tight] - below), tight
                sign = 1.0 if duals[tight] > above else -1.0
        if row < 0:
            used = _spread(duals, variable_at, chosen, anchors, weights, weighted)
            proof, gain, block = _price(
                columns, scale, count, weights, weighted[:used], gains, block
            )
            if proof < 0:
                break
            slope = -gain
        for at in range(size):
            given = favour(columns[:, proof], chosen, anchors, variable_at[at]) if row < 0 else 0.0
            entering[at] = sign if at == row else given
            direction[at] = entering[at] if slot_of[at] < 0 else 0.0
        for slot in range(slots):
            factor = entering[pivoted[slot]]
            for at in range(size if factor else 0):
                direction[at] += factor * inverse[slot, at]

        leaving = _ratio_test(value, direction, cost, proof_at, slope, above)
        if leaving < 0 or (slot_of[leaving] < 0 and slots == room):
            break
        if slot_of[leaving] < 0:
            for at in range(size):
                inverse[slots, at] = at == leaving
            slot_of[leaving], pivoted[slots] = slots, leaving
            slots += 1
        step = max(value[leaving] / direction[leaving], 0.0)
        for at in range(size):
            value[at] -= step * direction[at]
        for slot in range(slots):
            factor = inverse[slot, leaving] / direction[leaving]
            for at in range(size if factor else 0):
                inverse[slot, at] -= factor * direction[at]
            inverse[slot, leaving] = sign * factor
        if proof_at[leaving] == RESIDUAL:
            is_basic[row_at[leaving]] = 0
        value[leaving], proof_at[leaving], cost[leaving] = sign * step, proof, 0.0
        if row >= 0:
            row_at[leaving], is_basic[row], cost[leaving] = row, 1, above if sign > 0 else below

    proofs, multipliers, used = np.empty(size, np.int64), np.empty(size), 0
    for at in range(size):
        if proof_at[at] != RESIDUAL and value[at] > 0:
            proofs[used], multipliers[used] = proof_at[at], value[at]
            used += 1
    return solved, proofs[:used], multipliers[:used]


@inlined
def _dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for at in range(len(left)):
        total += left[at] * right[at]
    return total


@subroutine
def _spread(
    duals: np.ndarray,
    variable_at: np.ndarray,
    chosen: np.ndarray,
    anchors: np.ndarray,
    weights: np.ndarray,
    weighted: np.ndarray,
) -> int:
    """Express duals . u as weights on the raw scores, and list the variables that have one."""
    for variable in range(len(weights)):
        weights[variable] = 0.0
    for at in range(len(duals)):
        if abs(duals[at]) > 1e-13:
            variable = variable_at[at]
            weight = duals[at] if chosen[variable] else -duals[at]
            weights[variable] += weight
            if anchors[variable] >= 0:
                weights[anchors[variable]] -= weight
    used = 0
    for variable in range(len(weights)):
        if weights[variable]:
            weighted[used] = variable
            used += 1
    return used


@subroutine
def _price(
    columns: np.ndarray,
    scale: np.ndarray,
    count: int,
    weights: np.ndarray,
    weighted: np.ndarray,
    gains: np.ndarray,
    block: int,
) -> tuple[int, float, int]:
    """Return the best proof of the first block that has a useful one, its gain, the next block."""
    blocks = (count + PRICING_BLOCK - 1) // PRICING_BLOCK
    for _ in range(blocks):
        first, block = unsigned(block * PRICING_BLOCK), (block + 1) % blocks
        size = unsigned(min(PRICING_BLOCK, count - signed(first)))
        for k in range(size):
            gains[k] = 0.0
        for variable in weighted:
            weight, scores = weights[variable], columns[variable]
            for k in range(size):
                gains[k] += weight * scores[first + k]
        best, best_rate = -1, PIVOT_TOLERANCE
        for k in range(size):
            if gains[k] > best_rate * scale[first + k]:
                best, best_rate = signed(k), gains[k] / scale[first + k]
        if best >= 0:
            return signed(first) + best, gains[best], block
    return -1, 0.0, block


@subroutine
def _ratio_test(
    value: np.ndarray,
    direction: np.ndarray,
    cost: np.ndarray,
    proof_at: np.ndarray,
    slope: float,
    above: float,
) -> int:
    """Return the position that leaves. Residuals change sign for as long as the slope allows."""
    while True:
        leaving, shortest = -1, np.inf
        for at in range(len(value)):
            rate = -direction[at] if cost[at] < 0 else direction[at]
            if rate > 0:
                step = max(value[at] / direction[at], 0.0)
                if step < shortest or (
                    leaving >= 0 and step == shortest and rate > abs(direction[leaving])
                ):
                    leaving, shortest = at, step
        if leaving < 0 or proof_at[leaving] != RESIDUAL:
            return leaving
        rise = (1.0 + above) * abs(direction[leaving])
        if slope + rise >= -1e-12 * rise:
            return leaving
        slope += rise
        cost[leaving] = above if cost[leaving] < 0 else -1.0
