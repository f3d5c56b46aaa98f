"""One call's programs on their way to the engine, with their locks, bounds and callback."""

from __future__ import annotations

from typing import Any

import numpy as np

from amortize_cli.api.answers import Found, Solutions
from amortize_cli.api.classes import Classes
from amortize_cli.api.programs import Group, Programs
from amortize_cli.base.errors import InputError, SettingsError
from amortize_cli.base.limits import MAX_BEST
from amortize_cli.base.settings import EXACT_SCHEMES, is_count
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.limits import NO_LIMITS, Limits
from amortize_cli.problem.work import INFEASIBLE, OPEN
from amortize_cli.schedule.bounded import Bounded, solve_bounded
from amortize_cli.schedule.engine import Engine
from amortize_cli.schedule.matrix import refuse_invalid
from amortize_cli.schedule.ranked import rank_matrix, too_many
from amortize_cli.schedule.sentences import solve_with_search
from amortize_cli.structures.base import Structured


def check_ranks(engine: Engine, k: Any, min_distance: Any) -> None:
    if not is_count(k, 1) or k > MAX_BEST:
        raise SettingsError(f"k is {k!r:.80}: use a whole number from 1 to {MAX_BEST:,}")
    if not is_count(min_distance, 1):
        raise SettingsError(f"min_distance is {min_distance!r:.80}: use a whole number, 1 or more")
    if (settings := engine.context.settings).scheme not in EXACT_SCHEMES or settings.eps:
        raise SettingsError("the k best are exact, and this scheme is not: use 'auto'")


class Call:
    def __init__(
        self,
        engine: Engine,
        classes: Classes,
        programs: Programs,
        required: Any,
        lower: Any,
        upper: Any,
        lazy: Any,
    ) -> None:
        self._engine, self._classes, self._programs, self._lazy = engine, classes, programs, lazy
        locks = programs.required(required)
        self._locks = NO_LIMITS if locks is None else Limits.of_locks(*locks[:2])
        self._bounds = programs.bounds(lower, upper)

    def solve(self) -> Solutions:
        return self._programs.solve(self._solve)

    def best(self, k: int, distance: int) -> Solutions:
        """For a single program."""

        def rank(group: Group, constraints: Constraints) -> Found:
            refuse_invalid(group.matrix, group.sign)
            if problem := too_many(k, constraints.variables):
                raise InputError(f"k: {problem}")
            bounded = self._bounded(group)
            own = (
                bounded.own_class(0)
                if bounded
                else self._classes.with_lazy(constraints, self._lazy)
            )
            terms = np.array([group.sign]), np.array([group.constant]), k, distance, self._locks
            (chosen, facts, figures), _ = rank_matrix(self._engine, own, group.matrix, *terms)
            count = np.count_nonzero((facts["status"] != OPEN) & (facts["status"] != INFEASIBLE))
            return chosen[0, :count], facts[0, :count], figures[:, 0, :count]

        return self._programs.solve(rank)

    def _solve(self, group: Group, constraints: Constraints) -> Found:
        locks = self._locks if group.programs is None else self._locks.of(group.programs)
        asked = group.matrix, group.sign, locks, group.constant
        if (bounded := self._bounded(group)) is None:
            own = self._classes.with_lazy(constraints, self._lazy)
            return solve_with_search(self._engine, own, *asked)
        refuse_invalid(group.matrix, group.sign)
        return solve_bounded(self._engine, bounded, *asked)

    def _bounded(self, group: Group) -> Bounded | None:
        if group.bounds is None and self._bounds[0] is None and self._bounds[1] is None:
            return None
        if (origin := self._programs.stated(group)) is None:
            return None
        structure, length, sides = group.given.structure, group.length, []
        for side, given in zip(("lower", "upper"), self._bounds, strict=True):
            if given is not None:
                own = given if group.programs is None else given[group.programs]
                sides.append(own[:, : origin.height])
            elif group.bounds is not None:
                sides.append(self._programs.own_bounds(group, side))
            else:
                shape = len(group.matrix), origin.height
                sides.append(np.broadcast_to(origin.bounds(side), shape))

        def complete(own: Constraints) -> Constraints:
            if structure is not None and length is not None:
                own = Structured(structure, length, own)
            return self._classes.with_lazy(own, self._lazy)

        (lower, upper), key = sides, (origin.matrix_digest, structure)
        return Bounded(origin, lower, upper, self._classes.memo, key, complete, self._lazy is None)
