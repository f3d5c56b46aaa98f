"""The objectives under which one solution is proven optimal."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.arrays import Floats
from amortize_cli.base.jit import light_kernel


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
    return objectives.astype(np.float32) if _fits_float32(objectives) else objectives


@light_kernel
def _fits_float32(values: Floats) -> bool:
    fits = True
    for k in range(len(values)):
        fits &= np.float32(values[k]) == values[k]
    return fits


class Proofs:
    """`columns[:, p]` is the objective of proof p < `count`, so a scan reads whole cache lines."""

    __slots__ = ("columns", "count", "scale", "slack")

    def __init__(self, columns: np.ndarray, slack: np.ndarray, scale: np.ndarray) -> None:
        """The arrays may be a record's own: they are full, so they are replaced before a write."""
        self.count = len(slack)
        self.columns, self.slack, self.scale = map(_as_kernels_expect, (columns, slack, scale))

    @classmethod
    def empty(cls, variables: int) -> Proofs:
        return cls(np.zeros((variables, 0), np.float32), np.zeros(0), np.zeros(0))

    @property
    def nbytes(self) -> int:
        return self.columns.nbytes + 2 * self.slack.nbytes + 500

    def append(self, proof: Proof) -> None:
        count, dtype = self.count, self.columns.dtype
        if not _fits_float32(proof.objective):
            dtype = np.dtype(np.float64)
        if count == len(self.slack) or dtype != self.columns.dtype:
            room, old = count + count // 4 + 4, self.columns
            self.columns = np.empty((len(old), room), dtype)
            self.columns[:, :count] = old[:, :count]
            spare = np.zeros(room - count)
            self.slack = np.concatenate([self.slack[:count], spare])
            self.scale = np.concatenate([self.scale[:count], spare])
        self.columns[:, count] = proof.objective
        self.slack[count], self.scale[count] = proof.slack, proof.scale
        self.count += 1


def _as_kernels_expect(array: np.ndarray) -> np.ndarray:
    return array if array.flags.carray else array.copy()
