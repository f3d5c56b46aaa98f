"""A minimal conflict by CP-SAT: its core of assumptions, and then each row dropped in turn."""

from __future__ import annotations

from collections.abc import Sequence

from ortools.sat.python import cp_model

from benchmarks import peers
from benchmarks.reference import Constraints


def with_switches(k: Constraints) -> cp_model.CpModel:
    """Return a model whose rows hold only if assumed. The switches are its last variables."""
    model = peers.cpsat_model(k)[0].clone()
    for row in model.proto.constraints:
        row.enforcement_literal.append((switch := model.new_bool_var("")).index)
        model.add_assumption(switch)
    return model


def can_hold(k: Constraints, rows: Sequence[int]) -> bool:
    matrix = k.matrix[list(rows)]
    some = Constraints(matrix[:, sorted({*matrix.indices})], k.lower[rows], k.upper[rows])
    return peers.tuned_solver().solve(peers.cpsat_model(some)[0]) != cp_model.INFEASIBLE


def reduced(k: Constraints, rows: Sequence[int]) -> list[int]:
    kept = list(rows)
    for row in rows:
        if not can_hold(k, rest := [other for other in kept if other != row]):
            kept = rest
    return kept


def minimal_conflict(k: Constraints, switched: cp_model.CpModel) -> list[int]:
    if (solver := peers.tuned_solver()).solve(switched) != cp_model.INFEASIBLE:
        raise RuntimeError("CP-SAT found no conflict")
    core = solver.sufficient_assumptions_for_infeasibility()
    return reduced(k, sorted(switch - k.matrix.shape[1] for switch in core))
