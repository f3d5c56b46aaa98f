"""The shortest tour by CP-SAT's own constraint for circuits."""

from __future__ import annotations

from functools import cache

import numpy as np
from ortools.sat.python import cp_model

from benchmarks.peers import TUNED

STEPS = 1e9  # CP-SAT takes whole lengths


@cache
def circuit_model(cities: int) -> tuple[cp_model.CpModel, list]:
    """Return the arcs too: each road one way, and then each the other way."""
    model, roads = cp_model.CpModel(), np.transpose(np.triu_indices(cities, 1)).tolist()
    arcs = [(*ends, model.new_bool_var("")) for ends in [*roads, *(road[::-1] for road in roads)]]
    model.add_circuit(arcs)
    return model, [arc[2] for arc in arcs]


def circuit_length(cities: int, lengths: np.ndarray) -> float:
    (model, arcs), both_ways, solver = (
        circuit_model(cities),
        np.tile(lengths, 2),
        cp_model.CpSolver(),
    )
    model.minimize(cp_model.LinearExpr.weighted_sum(arcs, (both_ways * STEPS).astype(int).tolist()))
    for name, value in TUNED.items():
        setattr(solver.parameters, name, value)
    if solver.solve(model) != cp_model.OPTIMAL:
        raise RuntimeError("CP-SAT found no optimum")
    return float(both_ways @ list(solver.response_proto.solution))
