"""Matrix in, the k best out: objectives become `Ranks`, and those get their values."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from amortize_cli.base.limits import MAX_RANKED_BYTES
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.limits import NO_LIMITS, Limits
from amortize_cli.problem.sentences import Sentences, as_assignments
from amortize_cli.problem.work import FEASIBLE, INFEASIBLE, OPEN, OPTIMAL, UNKNOWN, Work
from amortize_cli.proof.ranks import Ranks
from amortize_cli.schedule.constants import RANKED_BLOCK_SCORES
from amortize_cli.schedule.engine import Engine
from amortize_cli.schedule.matrix import load_matrix, values_and_bounds
from amortize_cli.schedule.sentences import is_searched, search_matrix


class Ranked(NamedTuple):
    """By program and rank. Ranks beyond the last are OPEN, but each program has a first."""

    chosen: np.ndarray
    facts: np.ndarray
    figures: np.ndarray  # the values, and the bounds


def too_many(ranks: int, variables: int) -> str | None:
    if ranks * variables <= MAX_RANKED_BYTES:
        return None
    remedy = f"ask for {MAX_RANKED_BYTES // variables:,} at most"
    return f"{ranks:,} answers of {variables:,} variables are too many; {remedy}"


def ranked_at_once(ranks: int, variables: int) -> int:
    return RANKED_BLOCK_SCORES // (ranks * variables + 1) + 1


def rank_matrix(
    engine: Engine,
    constraints: Constraints,
    matrix: np.ndarray,
    signs: np.ndarray,
    constants: np.ndarray,
    k: int,
    distance: int = 1,
    locks: Limits = NO_LIMITS,
    watch: Callable[[np.ndarray, Work, Ranks], None] | None = None,
) -> tuple[Ranked, float]:
    """Take valid objectives, and also return the effort.

    `watch` is shown some programs before any slow work on them.
    """
    variables, left = matrix.shape[1], np.arange(len(matrix))
    gains, found = matrix * signs[:, None], None
    if distance == 1 and k > 1 and is_searched(constraints, engine):
        sentences = search_matrix(engine, constraints, gains, 1.0, locks, signs * constants, k)
        found, left = _of_sentences(sentences, signs, variables), sentences.unfinished()
        if not len(left):
            return found, float(matrix.size * k)
    work = load_matrix(gains[left], 1.0, locks.of(left), (signs * constants)[left])
    ranks = Ranks.blank(len(left), k, variables, min(int(distance), variables + 1))
    if watch:
        watch(left, work, ranks)
    effort = engine.rank(constraints, work, ranks)
    own = with_values(signs[left], constants[left], work, ranks)
    if found is None:
        return own, effort
    found.chosen[left], found.facts[left], found.figures[:, left] = own
    return found, effort


def _of_sentences(found: Sentences, signs: np.ndarray, variables: int) -> Ranked:
    facts, shape = found.facts.reshape(len(signs), -1), (len(signs), found.ranks, variables)
    chosen = as_assignments(found.picks, len(found.facts), variables).reshape(shape)
    chosen[facts["status"] != OPTIMAL] = 0
    facts["status"][:, 1:] *= facts["status"][:, 1:] != INFEASIBLE
    values = found.values.reshape(facts.shape) * signs[:, None] + 0.0
    return Ranked(chosen, facts, np.array([values, values]))


def with_values(signs: np.ndarray, constants: np.ndarray, work: Work, ranks: Ranks) -> Ranked:
    """Give the ranks their figures, and put them in the order of those."""
    chosen, facts = ranks.chosen, ranks.facts

    def figures_of(facts: np.ndarray) -> np.ndarray:
        own = work._replace(chosen=chosen.reshape(facts.size, chosen.shape[2]), facts=facts.ravel())
        return values_and_bounds(1.0, own, signs * constants).reshape(2, *facts.shape)

    (values, bounds), status = figures_of(facts), facts["status"]
    # After a rank that is not proven, a proof speaks only of what that one has left.
    is_unproven = np.logical_or.accumulate((status == FEASIBLE) | (status == UNKNOWN), axis=1)
    if (is_unproven := is_unproven & (status != OPEN)).any():
        unproven = facts.copy()
        unproven["status"][status == OPTIMAL] = status[is_unproven & (status == OPTIMAL)] = FEASIBLE
        # Whichever answers came before it, a rank's bound holds for every later rank too.
        bounds[is_unproven] = np.minimum.accumulate(figures_of(unproven)[1], axis=1)[is_unproven]
    for program in (values[:, 1:] > values[:, :-1]).any(1).nonzero()[0].tolist():
        order = np.argsort(-values[program], kind="stable")
        chosen[program], values[program] = chosen[program, order], values[program, order]
    with np.errstate(over="ignore"):  # beside masks
        is_met = bounds - work.facts["tolerance"][:, None] <= values
    status[is_met & (status == FEASIBLE)] = OPTIMAL
    bounds = np.where(status == OPTIMAL, values, bounds)
    return Ranked(chosen, facts, np.array([values, bounds]) * signs[:, None] + 0.0)
