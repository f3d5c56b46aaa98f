"""A block is one set of constraints with many objectives: how to build, shuffle and write it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import LinearConstraint

from amortize_cli import write_corpus
from benchmarks.reference import Constraints, Instance, by_class, read

Specialist = Callable[[np.ndarray], np.ndarray]  # a matrix of objectives -> their optimal values


@dataclass(frozen=True)
class Block:
    objectives: np.ndarray  # one program a row
    constraints: LinearConstraint
    sense: str
    specialist: Specialist | None

    def first(self, count: int) -> Block:
        return replace(self, objectives=self.objectives[:count])

    def instances(self) -> list[Instance]:
        """They maximise, whatever the block's sense."""
        given, sign = self.constraints, -1 if self.sense == "min" else 1
        k = Constraints(sparse.csr_array(given.A), given.lb, given.ub)
        return [Instance(row, sign * c, 1, k) for row, c in enumerate(self.objectives)]

    def shuffled(self, rng: np.random.Generator) -> Block:
        """Reorder the variables and constraint rows. The specialist cannot follow, so it goes."""
        given = self.constraints
        rows, variables = map(rng.permutation, given.A.shape)
        constraints = LinearConstraint(given.A[rows][:, variables], given.lb[rows], given.ub[rows])
        return Block(self.objectives[:, variables], constraints, self.sense, None)


class Rows:
    """Constraint rows, added one at a time."""

    def __init__(self) -> None:
        self.indices: list[np.ndarray] = []
        self.data: list[np.ndarray] = []
        self.lower: list[float] = []
        self.upper: list[float] = []

    def add(
        self,
        plus: ArrayLike,
        minus: ArrayLike = (),
        *,
        weights: ArrayLike | None = None,
        lower: float = -np.inf,
        upper: float = np.inf,
    ) -> None:
        """Bound the weighted sum of the variables `plus`, less the sum of those in `minus`."""
        plus, minus = np.ravel(plus).astype(int), np.ravel(minus).astype(int)
        weights = np.ones(len(plus)) if weights is None else np.ravel(weights)
        self.indices.append(np.concatenate([plus, minus]))
        self.data.append(np.concatenate([weights, -np.ones(len(minus))]))
        self.lower.append(lower)
        self.upper.append(upper)

    def one_of(self, variables: ArrayLike) -> None:
        self.add(variables, lower=1, upper=1)

    def block(
        self, objectives: np.ndarray, sense: str = "max", specialist: Specialist | None = None
    ) -> Block:
        indptr = np.cumsum([0, *map(len, self.indices)])
        parts = np.concatenate(self.data), np.concatenate(self.indices), indptr
        matrix = sparse.csr_array(parts, shape=(len(self.lower), objectives.shape[1]))
        return Block(
            objectives, LinearConstraint(matrix, self.lower, self.upper), sense, specialist
        )


def joined(corpus: Path, count: int) -> list[Block]:
    """Put `count` programs of a class side by side, as the independent parts of one."""
    found = []
    for k, members in by_class(read(corpus)).items():
        taken = -(-len(members) // count) * count  # A rare class uses its programs again.
        gains = np.array([members[at % len(members)].gains for at in range(taken)])
        matrix = sparse.block_diag([k.matrix] * count, "csr")
        constraints = LinearConstraint(matrix, np.tile(k.lower, count), np.tile(k.upper, count))
        found.append(Block(gains.reshape(-1, matrix.shape[1]), constraints, "max", None))
    return found


def stream_order(blocks: Sequence[Block], seed: int) -> np.ndarray:
    """For each row of the corpus, which program it holds, counting through the blocks."""
    return np.random.default_rng(seed).permutation(sum(len(b.objectives) for b in blocks))


def write(path: Path, blocks: Sequence[Block], seed: int) -> None:
    """Write a corpus in which the blocks are mixed, as the classes of a real stream are."""
    (sense,) = {block.sense for block in blocks}
    programs = [(key, c) for key, block in enumerate(blocks) for c in block.objectives]
    keys, objectives = zip(*(programs[at] for at in stream_order(blocks, seed)), strict=True)
    constraints = [blocks[key].constraints for key in keys]
    write_corpus(path, objectives, constraints, sense=sense, class_keys=keys)
