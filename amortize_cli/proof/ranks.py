"""Judging lists. An answer takes the next rank if nothing that is still allowed beats it.

What is allowed differs from every earlier rank in at least `distance` variables.
"""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple

import numpy as np

from amortize_cli.base.arrays import (
    BoolMatrix,
    Bools,
    ByteCube,
    ByteMatrix,
    FloatCube,
    FloatMatrix,
    Floats,
    IntMatrix,
    Ints,
)
from amortize_cli.base.jit import inlined, kernel, mixed
from amortize_cli.base.vectors import copy, list_ones
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.limits import LimitList, limits_of
from amortize_cli.problem.work import FACTS, INFEASIBLE, OPEN, OPTIMAL, Facts, Lists, Work
from amortize_cli.proof.feasibility import is_surely_feasible, new_check
from amortize_cli.proof.masks import unsharpen
from amortize_cli.proof.rounding import lead, sum_from_above
from amortize_cli.proof.verdict import uses_forbidden

# What a list has done for its program.
DONE, TOO_SHORT, UNPROVEN = range(3)


class Ranks(NamedTuple):
    """The answers to some programs, best first. A rank's `key` is a hash of its assignment."""

    chosen: np.ndarray  # programs x ranks x variables, uint8
    facts: np.ndarray  # programs x ranks. Those beyond the count are OPEN
    counts: np.ndarray
    is_ended: np.ndarray  # with fewer ranks than were wanted, or with all
    distance: int

    @classmethod
    def blank(cls, programs: int, ranks: int, variables: int, distance: int) -> Ranks:
        chosen, facts = (
            np.zeros((programs, ranks, variables), np.uint8),
            np.zeros((programs, ranks), FACTS),
        )
        return cls(chosen, facts, np.zeros(programs, np.int64), np.zeros(programs, bool), distance)

    @property
    def is_done(self) -> np.ndarray:
        return self.is_ended | (self.facts["status"][:, -1] != OPEN)

    def part(self, programs: np.ndarray) -> Ranks:
        """Return a copy of some programs."""
        return Ranks(*(array[programs] for array in self[:-1]), self.distance)  # type: ignore[call-arg]


def judge_lists(
    constraints: Constraints,
    work: Work,
    programs: np.ndarray,
    lists: Lists,
    is_accepted: np.ndarray,
    source: int,
    ranks: Ranks,
) -> np.ndarray:
    """Add the ranks that the lists prove, and return each program's outcome.

    `is_accepted` is False at the places whose assignments break a lazy row.
    """
    leads = _leads(work.sharpened, programs, lists.chosen, lists.counts)
    order = np.argsort(-leads[0], axis=1, kind="stable")
    rows, listed = (constraints.packed, constraints.packed_columns), (*lists[:3], leads, order)
    asked: tuple[Any, ...] = *rows, programs, *listed, is_accepted, source, *ranks, *work.arrays
    return _take_ranks(*asked)


@kernel
def _leads(objectives: FloatMatrix, programs: Ints, chosen: ByteCube, counts: Ints) -> np.ndarray:
    """Limit each place's value from below and from above, measured from the first."""
    leads = np.full((2, len(programs), chosen.shape[1]), -np.inf)
    for at in range(len(programs)):
        objective, listed = objectives[programs[at]], chosen[at]
        for place in range(counts[at]):
            leads[0, at, place], leads[1, at, place] = lead(objective, listed[place], listed[0])
    return leads


@kernel
def _take_ranks(
    packed_rows: Ints,
    packed_columns: Ints,
    programs: Ints,
    listed: ByteCube,
    lengths: Ints,
    gaps: Floats,
    leads: FloatCube,
    order: IntMatrix,
    is_accepted: BoolMatrix,
    source: int,
    ranked: ByteCube,
    ranked_facts: Annotated[np.ndarray, FACTS, 2],
    counts: Ints,
    is_ended: Bools,
    distance: int,
    objectives: FloatMatrix,
    sharpened: FloatMatrix,
    chosen: ByteMatrix,
    facts: Facts,
    limit_starts: Ints,
    limits: LimitList,
) -> np.ndarray:
    check, outcomes = new_check(packed_rows, packed_columns), np.empty(len(programs), np.int64)
    rivals = np.empty(listed.shape[1])  # by turn: a limit on all that comes later or is not listed
    for at in range(len(programs)):
        program, least, most = programs[at], leads[0, at], leads[1, at]
        known, own_limits = facts[program], limits_of(limit_starts, limits, program)
        worst = np.inf
        for place in range(lengths[at]):
            worst = min(worst, most[place])
        rival = sum_from_above(worst, gaps[at]) if gaps[at] > -np.inf else -np.inf
        for turn in range(lengths[at] - 1, -1, -1):
            rivals[turn], rival = rival, max(rival, most[order[at, turn]])

        outcome = DONE if gaps[at] == -np.inf else TOO_SHORT if lengths[at] else UNPROVEN
        for turn in range(lengths[at]):
            place, taken = order[at, turn], counts[program]
            if taken == ranked.shape[1]:
                break
            offer, entry = listed[at, place], ranked_facts[program, taken]
            gap = sum_from_above(rivals[turn], -least[place]) if rivals[turn] > -np.inf else 0.0
            if not gap <= known.tolerance:
                outcome = UNPROVEN
                break
            key = _key_of(offer, check.active)
            if (
                is_accepted[at, place]
                and _is_apart(offer, key, ranked[program], ranked_facts[program, :taken], distance)
                and not uses_forbidden(known, sharpened[program], offer)
                and is_surely_feasible(check, offer, own_limits)
            ):
                copy(offer, 0, ranked[program, taken], 0, len(offer))
                entry.status, entry.source, entry.has_answer = OPTIMAL, source, True
                entry.gap, entry.key, counts[program] = max(gap, 0.0), key, taken + 1
        if counts[program] == ranked.shape[1]:
            outcome = DONE
        elif outcome == DONE and known.is_sharpened:
            unsharpen(objectives, sharpened, facts, program)
            outcome = TOO_SHORT
        if outcome == DONE and not counts[program]:
            first, counts[program] = ranked_facts[program, 0], 1
            first.status, first.source = INFEASIBLE, source
        outcomes[at], is_ended[program] = outcome, outcome == DONE
    return outcomes


@inlined
def _key_of(chosen: np.ndarray, active: np.ndarray) -> int:
    key = 0
    for at in range(list_ones(chosen, active)):
        key = mixed(key + active[at] + 1)
    return key


@inlined
def _is_apart(
    offer: np.ndarray, key: int, earlier: np.ndarray, facts: np.ndarray, distance: int
) -> bool:
    """The latest ranks are the likeliest to be near."""
    for rank in range(len(facts) - 1, -1, -1):
        if distance > 1 or facts[rank].key == key:
            own, differing = earlier[rank], np.int32(0)
            for variable in range(len(offer)):
                differing = np.int32(differing + (own[variable] ^ offer[variable]))
            if differing < distance:
                return False
    return True
