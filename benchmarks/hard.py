"""Synthetic programs that no solver proves in a second. Each block has one."""

from __future__ import annotations

import numpy as np

from benchmarks.blocks import Block, Rows
from benchmarks.families import Random


def equality_blocks(rng: Random) -> Block:
    """Independent market splits, each with a planted answer that is hard even to find."""
    rows = Rows()
    for variables in np.arange(20 * 40).reshape(20, 40):
        planted = rng.random(40) < 0.5
        for weights in rng.integers(1, 100, (5, 40)):
            rows.add(variables, weights=weights, lower=weights @ planted, upper=weights @ planted)
    return rows.block(rng.integers(1, 100, (1, 20 * 40)).astype(float))


def market_splits(rng: Random, count: int = 1) -> Block:
    """Fill eight rows as nearly to their halves as can be: easy to answer, and hard to prove."""
    rows, all_weights = Rows(), rng.integers(1, 100, (count, 8, 70))
    for variables, own in zip(np.arange(count * 70).reshape(count, 70), all_weights, strict=True):
        for weights in own:
            rows.add(variables, weights=weights, upper=weights.sum() // 2)
    return rows.block(all_weights.sum(axis=1).reshape(1, -1).astype(float))


def knapsack(rng: Random, capacities: int = 1) -> Block:
    """10,000 items with eight-digit weights, whose worth lies on an arc over their mean weight."""
    rows, all_weights = Rows(), rng.integers(1, 10**8, (capacities, 10_000))
    for weights in all_weights:
        rows.add(np.arange(len(weights)), weights=weights, upper=weights.sum() // 2)
    return rows.block(np.sqrt(4 - (all_weights.mean(axis=0)[None] / 10**8 - 2) ** 2))


def set_cover(rng: Random) -> Block:
    """Cover 2,000 elements with 10,000 sets of nearly equal cost."""
    rows = Rows()
    for _ in range(2000):
        rows.add(np.sort(rng.choice(10_000, 50, replace=False)), lower=1)
    return rows.block(rng.uniform(1, 2, (1, 10_000)), "min")


def odd_cycle(rng: Random, height: int, cycle: int) -> Block:
    """Rows that a planted answer meets, hiding a cycle of equalities that only the LP can meet."""
    rows, planted = Rows(), rng.random(height) < 0.5
    ring = rng.choice(height, cycle, replace=False)
    pairs = zip(ring, np.roll(ring, 1), strict=True)
    for is_in_cycle in rng.permutation(height) < cycle:
        if is_in_cycle:
            rows.one_of(next(pairs))
        else:
            variables, weights = rng.choice(height, 8, replace=False), rng.integers(1, 10, 8)
            rows.add(variables, weights=weights, upper=int(weights @ planted[variables]) + 9)
    return rows.block(np.zeros((1, height)))
