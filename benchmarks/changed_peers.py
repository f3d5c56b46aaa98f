"""The general peers for programs with locks or bounds of their own, set in the kept models."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from benchmarks import peers
from benchmarks.peers import Gains, Peer
from benchmarks.reference import Constraints, Instance, by_class

Solve = Callable[[np.ndarray, Constraints], np.ndarray]


def _set_lowest(solve: Solve, one: Instance, value: int) -> None:
    for variable in one.required:
        if solve is peers.cpsat:
            peers.cpsat_model(one.constraints)[0].proto.variables[variable].domain[0] = value
        else:
            for integral in (False, True):
                peers.highs_model(one.constraints, integral).changeColBounds(variable, value, 1)


def _with_fixed(solve: Solve, one: Instance) -> np.ndarray:
    _set_lowest(solve, one, 1)
    y = solve(one.gains, one.constraints)
    _set_lowest(solve, one, 0)
    return y


def _locked_cpsat(instances: Sequence[Instance]) -> Iterator[Gains]:
    for one in instances:
        yield {one.row: one.gains @ _with_fixed(peers.cpsat, one)}


def _locked_batch(instances: Sequence[Instance]) -> Gains:
    found: Gains = {}
    for k, members in by_class(instances).items():
        favoured = (c := np.array([one.gains for one in members])).copy()
        for row, one in zip(favoured, members, strict=True):
            row[list(one.required)] = np.inf
        y, misses = peers.argmax_on_many(favoured, k)
        for at in misses:
            y[at] = _with_fixed(peers.lp_then_mip, members[at])
        found.update(zip((one.row for one in members), (c * y).sum(axis=1).tolist(), strict=True))
    return found


def _locked_expert(instances: Sequence[Instance]) -> Iterator[Gains]:
    return (_locked_batch([one]) for one in instances)


LOCKED_PEERS: dict[str, Peer] = {
    "cpsat-tuned": _locked_cpsat,
    "expert": _locked_expert,
    "batched": partial(peers.in_batches, _locked_batch),
}


def _rebounded(
    solve: Solve, lower: np.ndarray, upper: np.ndarray, instances: Sequence[Instance]
) -> Iterator[Gains]:
    k = instances[0].constraints
    rows = np.flatnonzero(((lower != k.lower) | (upper != k.upper)).any(axis=0)).astype(np.int32)
    for one in instances:
        sides = lower[one.row, rows], upper[one.row, rows]
        if solve is peers.cpsat:
            for row, *own in zip(rows.tolist(), *sides, strict=True):
                domain = peers.cpsat_model(k)[0].proto.constraints[row].linear.domain
                domain[0], domain[1] = peers.whole_bounds(*own)
        else:
            for integral in (False, True):
                model = peers.highs_model(k, integral)
                model.changeRowsBounds(len(rows), rows, *sides)  # type: ignore[attr-defined]
        yield {one.row: one.gains @ solve(one.gains, k)}


def rebounded_peers(lower: np.ndarray, upper: np.ndarray) -> dict[str, Peer]:
    """For the programs of one class. `lower` and `upper` have a row for each."""
    solvers: dict[str, Solve] = {"cpsat-tuned": peers.cpsat, "expert": peers.lp_then_mip}
    return {name: partial(_rebounded, solve, lower, upper) for name, solve in solvers.items()}
