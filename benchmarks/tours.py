"""The shortest tour by CP-SAT's own constraint for circuits."""

from __future__ import annotations

from functools import cache

import numpy as np
from ortools.sat.python import cp_model

from benchmarks.peers import tuned_solver

STEPS = 1e9  # CP-SAT takes whole lengths


@cache
def circuit_model(cities: int) -> tuple[cp_model.CpModel, list]:
    """Return the arcs too: each road one way, and then each the other way."""
    model, roads = cp_model.CpModel(), np.transpose(np.triu_indices(cities, 1)).tolist()
    arcs: list = [
        (*ends, model.new_bool_var("")) for ends in [*roads, *(road[::-1] for road in roads)]
    ]
    model.add_circuit(arcs)
    return model, [arc[2] for arc in arcs]


def shortest_circuit(cities: int, lengths: np.ndarray) -> cp_model.CpModel:
    """Return the kept model, set to minimise these lengths in `STEPS`."""
    model, arcs = circuit_model(cities)
    steps = (np.tile(lengths, 2) * STEPS).astype(int).tolist()
    model.minimize(cp_model.LinearExpr.weighted_sum(arcs, steps))
    return model


def circuit_length(cities: int, lengths: np.ndarray) -> float:
    solver = tuned_solver()
    if solver.solve(shortest_circuit(cities, lengths)) != cp_model.OPTIMAL:
        raise RuntimeError("CP-SAT found no optimum")
    return float(np.tile(lengths, 2) @ list(solver.response_proto.solution))
