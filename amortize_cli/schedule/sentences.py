"""The first step of `auto` for a bare structure: its own search, over all lengths at once."""

from __future__ import annotations

import math
from typing import TypeGuard

import numpy as np

from amortize_cli.base.crew import aside
from amortize_cli.methods.table import SEARCHES
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.limits import NO_LIMITS, Limits
from amortize_cli.problem.sentences import Sentences, as_assignments
from amortize_cli.problem.work import OPEN, OPTIMAL
from amortize_cli.schedule.constants import SENTENCES_AT_ONCE, SENTENCES_TO_SHARE
from amortize_cli.schedule.deadlines import budget_for, overtime
from amortize_cli.schedule.engine import Engine
from amortize_cli.schedule.matrix import refuse_invalid, solve_matrix
from amortize_cli.schedule.sharing import threads_for, work_through
from amortize_cli.schedule.sources import source_names
from amortize_cli.structures.base import Structure, Structured

_BY_KIND = {method.kind: (method, source_names().index(name)) for name, method in SEARCHES.items()}


def has_search(engine: Engine, structure: Structure) -> bool:
    return engine.takes_short_cuts and type(structure) in _BY_KIND


def is_searched(constraints: Constraints, engine: Engine) -> TypeGuard[Structured]:
    """Whether the class's programs can do without it, if the search proves them."""
    if not isinstance(constraints, Structured):
        return False
    return constraints.is_bare and has_search(engine, constraints.structure)


def search(engine: Engine, structure: Structure, sentences: Sentences) -> None:
    """Answer them in place. Those that stay open need their classes."""
    (method, source), count, ranks = (
        _BY_KIND[type(structure)],
        len(sentences.lengths),
        sentences.ranks,
    )
    run, limit = method.rank if ranks > 1 else method.search, engine.context.settings.time_limit
    jobs, searched = engine.context.jobs, engine.searched[structure.digest]
    size = (SENTENCES_AT_ONCE if jobs == 1 else SENTENCES_TO_SHARE) // max(ranks, 1) or 1
    # A sentence that it gives up on starts again in its class, with all of its time.
    budget = math.inf if limit is None else budget_for(overtime(engine.context.settings))

    def search_some(first: int, stop: int) -> tuple[int, int]:
        end = min(first + size, stop)
        some = sentences if count <= size else sentences.between(first, end)
        effort, searched.savings = aside(run, structure, some, searched.savings, budget)
        engine.context.pulse()
        return end, threads_for(jobs, effort, end - first, stop - end, 0)

    work_through(jobs, search_some, 0, count)
    if ranks > 1:
        sentences.order_ranks()
    sentences.facts["source"] *= np.uint8(source)
    # Each length is a class, although the search makes none.
    new = set(sentences.lengths.tolist()) - searched.lengths
    searched.lengths |= new
    engine.context.counts["classes"] += len(new)


def search_matrix(
    engine: Engine,
    constraints: Structured,
    matrix: np.ndarray,
    sign: float,
    locks: Limits,
    constants: np.ndarray | None,
    ranks: int = 1,
) -> Sentences:
    programs = np.arange(len(matrix))
    found = Sentences.in_matrix(matrix, programs, constraints.length, sign, ranks, constants)
    search(engine, constraints.structure, found.locked(locks, np.array(matrix.shape[1:])))
    return found


def solve_with_search(
    engine: Engine,
    constraints: Constraints,
    matrix: np.ndarray,
    sign: float,
    locks: Limits = NO_LIMITS,
    constant: float = 0.0,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `solve_matrix`, but a class that `is_searched` gets only what its search leaves."""
    if not is_searched(constraints, engine):
        return solve_matrix(engine, constraints, matrix, sign, locks, constant)
    constants = np.full(len(matrix), constant) if constant else None
    found = search_matrix(engine, constraints, matrix, sign, locks, constants)
    chosen, facts = as_assignments(found.picks, *matrix.shape), found.facts
    figures = np.array([found.values, found.values])
    if len(unproven := (facts["status"] != OPTIMAL).nonzero()[0]):
        refuse_invalid(matrix, sign)
        chosen[unproven], left = 0, (facts["status"] == OPEN).nonzero()[0]
        if len(left):
            solved = solve_matrix(engine, constraints, matrix[left], sign, locks.of(left), constant)
            chosen[left], facts[left], figures[:, left] = solved
    return chosen, facts, figures
