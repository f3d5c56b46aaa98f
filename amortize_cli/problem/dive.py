"""An easy answer, for a program whose time is up: fix one variable after another, greedily."""

from __future__ import annotations

import numpy as np

from amortize_cli.base.arrays import Bools, Ints
from amortize_cli.base.jit import kernel
from amortize_cli.problem.constraints import Rows, unpack_rows
from amortize_cli.problem.propagation import FREE, assume, nothing_fixed, propagate, retract
from amortize_cli.problem.structure import Problem

# A dive takes this many steps at most, and so many more for each variable and non-zero.
STEPS, STEPS_BY_SIZE = 3e6, 6
# These keep every quotient finite.
LEAST_BURDEN, SAFE_SCORE = 1e-30, -1e200


def easy_answer(problem: Problem, objective: np.ndarray) -> np.ndarray | None:
    """Return an assignment that meets the stated rows, if one of three dives finds any."""
    groups, rows = problem.groups, problem.constraints.rows
    must_take = np.append(rows.lower, 0)[groups.own_row[groups.group_of]] == 1
    is_allowed, burden = (
        objective > -np.inf,
        np.where(must_take, 1.0, _burdens(rows, len(objective))),
    )
    best_first = np.argsort(-np.maximum(objective, SAFE_SCORE) / burden, kind="stable")
    for is_wanted in ((objective > 0) | must_take, must_take, is_allowed):
        takes = is_wanted & is_allowed
        spared = best_first[(is_allowed & ~takes)[best_first]][::-1]
        order = np.concatenate([(~is_allowed).nonzero()[0], best_first[takes[best_first]], spared])
        steps = STEPS + STEPS_BY_SIZE * problem.size
        chosen = _dive(problem.constraints.packed, order, takes, steps)
        if (chosen != FREE).all() and not chosen[~is_allowed].any():
            return chosen.astype(np.uint8)
    return None


def _burdens(rows: Rows, variables: int) -> np.ndarray:
    """Add up each variable's shares of its rows. A greedy answer goes by score for share."""
    owners, sizes = np.arange(len(rows.lower)).repeat(np.diff(rows.indptr)), np.abs(rows.data)
    shares = sizes / np.bincount(owners, sizes)[owners]
    return np.maximum(np.bincount(rows.indices, shares, variables), LEAST_BURDEN)


@kernel
def _dive(packed_rows: Ints, order: Ints, takes: Bools, steps: float) -> np.ndarray:
    """Give each variable its wish, or else the other value. After a failure some stay FREE."""
    fixings = nothing_fixed(packed_rows[0], unpack_rows(packed_rows))
    progress, holds = fixings.progress[0], propagate(fixings)
    for variable in order:
        if holds and fixings.values[variable] == FREE:
            kept = progress.fixed
            for value in (takes[variable], not takes[variable]):
                retract(fixings, kept)
                assume(fixings, variable, value)
                holds = progress.steps < steps and propagate(fixings)
                if holds:
                    break
    return fixings.values if holds else np.full(len(order) + 1, FREE, np.int64)
