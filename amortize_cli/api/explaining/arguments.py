"""From the arguments of `Amortizer.explain` to an explanation."""

from __future__ import annotations

from typing import Any

import numpy as np

from amortize_cli.api.classes import Callback
from amortize_cli.api.explaining.conflict import find_conflict
from amortize_cli.api.explaining.explanation import Explanation, explanation_of
from amortize_cli.api.explaining.members import Members
from amortize_cli.api.explaining.oracle import Oracle, exact_engine
from amortize_cli.api.explaining.rules import Rules
from amortize_cli.api.programs import Programs
from amortize_cli.base.errors import InputError
from amortize_cli.cache.context import Context
from amortize_cli.problem.faults import Fault
from amortize_cli.problem.stated import Stated
from amortize_cli.schedule.matrix import InvalidObjective, refuse_invalid
from amortize_cli.structures.base import Structured


def explain(
    program: Programs, required: Any, lower: Any, upper: Any, lazy: Any, context: Context
) -> Explanation:
    """Take the time limit, the seed and the solver from `context`, and leave its cache alone."""
    (group,) = program.groups
    found, model = program.class_of(group), group.given.model
    try:
        refuse_invalid(group.matrix, group.sign)
    except InvalidObjective:
        raise program.invalid(group, 0) from None
    stated = program.stated(group) or Stated.without_rows(found.variables)
    stated = stated.within(*(None if s is None else s[0] for s in program.bounds(lower, upper)))
    bare = (
        Structured(found.structure, found.length, None) if isinstance(found, Structured) else None
    )
    try:
        rules = Rules(stated, bare, None if lazy is None else Callback(lazy))
    except Fault as fault:
        raise InputError(f"constraints: {fault.problem}") from None
    locks, settings = program.required(required), context.settings
    masks = np.flatnonzero(group.sign * group.matrix[0] == -np.inf)
    members = Members(rules, np.zeros(0, np.int64) if locks is None else locks.values, masks)
    oracle = Oracle(members, exact_engine(context.solver, settings.seed), settings.time_limit)
    names = None if model is None else model.names
    return explanation_of(members, find_conflict(oracle), names, stated.row_names)
