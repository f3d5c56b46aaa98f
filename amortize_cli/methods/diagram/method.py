"""The decision diagram as a method: dear to build, and then one pass answers any objective."""

from __future__ import annotations

import numpy as np

from amortize_cli.methods.diagram.build import compile_class
from amortize_cli.methods.diagram.evaluate import Diagram
from amortize_cli.methods.protocol import Cost, Prepared
from amortize_cli.problem.groups import side_row_count
from amortize_cli.problem.structure import Problem

VERSION = 1
NARROW = 256


def likely_cost(problem: Problem) -> Cost:
    return Cost(300e3 + 200 * problem.size, 300 + 4 * problem.size, _is_narrow(problem))


def _is_narrow(problem: Problem) -> bool:
    """Under one side row, a layer has at most a state for each activity within the bounds."""
    if side_row_count(problem.packed_groups) != 1:
        return False
    rows, row = problem.constraints.rows, problem.groups.side_rows.item()
    return rows.upper.item(row) - rows.lower.item(row) <= NARROW and rows.lower.item(row) <= NARROW


def prepare(problem: Problem, budget: float) -> Prepared:
    nodes, effort = compile_class(problem.constraints.rows, problem.groups, budget)
    return Prepared(None if nodes is None else Diagram.of(nodes), effort)


def to_bytes(plan: Diagram) -> bytes:
    return plan.nodes.astype("<i4").tobytes()


def from_bytes(stored: bytes) -> Diagram:
    return Diagram.of(np.frombuffer(stored, "<i4").reshape(-1, 3).astype(np.int32))
