"""Synthetic programs that share a matrix and differ in its bounds."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from benchmarks import families, specialists
from benchmarks.blocks import Block, Rows
from benchmarks.catalog import Catalog
from benchmarks.changed_peers import rebounded_peers
from benchmarks.peers import Gains, Peer
from benchmarks.reference import Constraints, Instance

PROGRAMS, ITEMS = 1000, 50


@dataclass(frozen=True)
class Budgets:
    """The programs under their class's bounds, and a row of other bounds for each."""

    instances: list[Instance]
    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def of(cls, block: Block) -> Budgets:
        instances, given = block.first(PROGRAMS).instances(), block.constraints
        return cls(
            instances, *(np.tile(side, (len(instances), 1)) for side in (given.lb, given.ub))
        )

    @property
    def shared(self) -> Constraints:
        return self.instances[0].constraints

    @property
    def gains(self) -> np.ndarray:
        return np.array([one.gains for one in self.instances])

    def with_one_bound(self) -> Budgets:
        lower, upper = (
            np.broadcast_to(side, self.upper.shape)
            for side in (self.shared.lower, self.shared.upper)
        )
        return Budgets(self.instances, lower, upper)

    def each(self) -> list[Instance]:
        return [
            replace(one, constraints=Constraints(self.shared.matrix, lower, upper))
            for one, lower, upper in zip(self.instances, self.lower, self.upper, strict=True)
        ]

    def peers(self) -> dict[str, Peer]:
        if self.shared.matrix.shape[0] > 1:
            return rebounded_peers(self.lower, self.upper)
        (weights,), capacities = self.shared.matrix.toarray(), self.upper[:, 0]
        if (weights % 1).any():
            return {"OR-Tools' knapsack solver": partial(_search, weights, capacities)}
        return {"NumPy table": partial(_table, self.gains, weights, capacities)}


def _table(
    gains: np.ndarray, weights: np.ndarray, capacities: np.ndarray, _: Sequence[Instance]
) -> Iterator[Gains]:
    chosen = specialists.knapsack_items(gains, weights.astype(int), capacities.astype(int))
    yield dict(enumerate((gains * chosen).sum(axis=1).tolist()))


def _search(
    weights: np.ndarray, capacities: np.ndarray, instances: Sequence[Instance]
) -> Iterator[Gains]:
    whole, room = ((v * specialists.INTEGER_SCALE).astype(np.int64) for v in (weights, capacities))
    for one in instances:
        yield {one.row: specialists.knapsack_search(one.gains[None], whole, int(room[one.row]))[0]}


def _knapsacks(corpora: Catalog, rng: np.random.Generator, weights: np.ndarray) -> Budgets:
    rows = Rows()
    rows.add(np.arange(ITEMS), weights=weights, upper=weights.sum() * 0.4 // 1)
    (block,) = corpora.arranged([rows.block(families.predicted_costs(rng, PROGRAMS, ITEMS))])
    return _varied(Budgets.of(block), rng, 0.5)


def _varied(found: Budgets, rng: np.random.Generator, share: float) -> Budgets:
    """Move the bound of each row with weights by up to this share."""
    weighted = abs(found.shared.matrix).max(axis=1).toarray().ravel() > 1
    moved = found.upper * rng.uniform(1 - share, 1 + share, found.upper.shape)
    if not (found.shared.matrix.data % 1).any():
        moved = moved.round()
    return replace(found, upper=np.where(weighted, moved, found.upper))


def _other_ends(found: Budgets, rng: np.random.Generator) -> Budgets:
    """Join two different nodes, of which the second can be reached from the first."""
    leaves, enters = (sign * found.shared.matrix.toarray() > 0 for sign in (1, -1))
    step = reach = leaves @ enters.T
    for _ in step:
        reach = reach | reach @ step
    starts, ends = rng.choice(np.argwhere(reach), len(found.instances)).T
    supply = np.eye(len(step))[starts] - np.eye(len(step))[ends]
    return replace(found, lower=supply, upper=supply)


def generate(corpora: Catalog, picked: Sequence[str]) -> Iterator[tuple[str, Budgets]]:
    rng = np.random.default_rng(corpora.seed)
    yield f"{ITEMS} items", _knapsacks(corpora, rng, rng.integers(1, 100, ITEMS))
    yield f"{ITEMS} items, real weights", _knapsacks(corpora, rng, rng.uniform(1, 100, ITEMS))
    changes: dict[str, Callable[[Budgets, np.random.Generator], Budgets]] = {
        "knapsack-3d": partial(_varied, share=0.3),
        "lineup": partial(_varied, share=0.1),
        "path-small": _other_ends,
    }
    for name, change in changes.items():
        if name in picked:
            yield name, change(Budgets.of(corpora.family(name)[0]), rng)
