"""Ending the benchmark at a wrong answer of ours, wherever the answers came from."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from amortize_cli import Solution
from benchmarks.reference import PEER_ERROR, TOLERANCE, Instance, fault_of


def as_rows(solutions: Iterable[Solution]) -> list[dict]:
    return [solution._asdict() for solution in solutions]


def agree(name: str, values: ArrayLike, optima: ArrayLike) -> None:
    if np.shape(values) != np.shape(optima) or not np.allclose(values, optima, 0, PEER_ERROR):
        sys.exit(f"{name}: our values are not the peer's")


def check_answers(
    name: str,
    instances: Sequence[Instance],
    answers: Sequence[dict],
    optima: Mapping[int, float],
    gap: float = 0,
) -> None:
    """Every answer must be feasible and proven, and optimal where a peer has got to its program."""
    for one, answer in zip(instances, answers, strict=True):
        if fault := fault_of(one, answer, optima.get(one.row), exact=not gap):
            sys.exit(f"{name}, row {one.row}: {fault}")
        allowed = gap * abs(answer["value"]) + TOLERANCE * abs(one.gains).max()
        if gap and abs(answer["bound"] - answer["value"]) > allowed:
            sys.exit(f"{name}, row {one.row}: outside the gap")


def check_ranks(
    name: str, one: Instance, answers: Sequence[dict], values: Sequence[float], distance: int = 1
) -> None:
    """`values` are the peer's, for as many ranks as it found."""
    if len(answers) < len(values):
        sys.exit(f"{name}, row {one.row}: too few answers")
    earlier: list[set[int]] = []
    for rank, answer in enumerate(answers):
        fault = fault_of(one, answer, values[rank] if rank < len(values) else None)
        if not fault:
            ones, slack = set(answer["active"]), TOLERANCE * abs(one.gains).max()
            if any(len(ones ^ other) < distance for other in earlier):
                fault = "too close to a better answer"
            elif rank and answer["value"] > answers[rank - 1]["value"] + slack:
                fault = "out of order"
            earlier.append(ones)
        if fault:
            sys.exit(f"{name}, row {one.row}, rank {rank + 1}: {fault}")
