"""The objectives under which one solution is proven optimal."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Proof(NamedTuple):
    """`slack` is a limit below objective . (solution - y) for every other feasible y.

    So a negative slack is the proof's absolute error, and a positive one is a margin.
    """

    objective: np.ndarray
    slack: float
    scale: float
    key: int


def narrowed(objectives: np.ndarray) -> np.ndarray:
    """Return float32 if that loses nothing, as for most models' scores."""
    with np.errstate(over="ignore", under="ignore"):
        narrow = objectives.astype(np.float32)
    return narrow if (narrow == objectives).all() else objectives


class Proofs:
    """`columns[:, p]` is the objective of proof p < `count`, so a scan reads whole cache lines."""

    __slots__ = ("columns", "count", "scale", "slack")

    def __init__(self, objectives: np.ndarray, slack: np.ndarray, scale: np.ndarray) -> None:
        self.count = len(objectives)
        self._reserve(objectives.T, slack, scale, self.count + self.count // 8 + 2)

    @classmethod
    def empty(cls, variables: int) -> Proofs:
        return cls(np.zeros((0, variables), np.float32), np.zeros(0), np.zeros(0))

    @property
    def nbytes(self) -> int:
        return self.columns.nbytes + 2 * self.slack.nbytes + 500

    def append(self, proof: Proof) -> None:
        if self.columns.dtype != np.float64 and narrowed(proof.objective).dtype == np.float64:
            self.columns = self.columns.astype(np.float64)
        if self.count == len(self.slack):
            self._reserve(self.columns, self.slack, self.scale, 2 * self.count)
        self.columns[:, self.count] = proof.objective
        self.slack[self.count], self.scale[self.count] = proof.slack, proof.scale
        self.count += 1

    def _reserve(
        self, columns: np.ndarray, slack: np.ndarray, scale: np.ndarray, room: int
    ) -> None:
        self.columns = np.zeros((len(columns), room), columns.dtype)
        self.slack, self.scale = np.zeros(room), np.zeros(room)
        # Transposing in blocks keeps the source in the processor's cache.
        for start in range(0, self.count, 512):
            stop = min(start + 512, self.count)
            self.columns[:, start:stop] = columns[:, start:stop]
        self.slack[: self.count], self.scale[: self.count] = slack, scale
