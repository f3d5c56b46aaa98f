"""A structure's own search as a method, for any class of that structure.

It ignores added rows and callbacks, as they only narrow the feasible set. The judge checks those.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from amortize_cli.methods.offers import offered_at_once
from amortize_cli.methods.protocol import Cost, Prepared
from amortize_cli.problem.sentences import Sentences, as_assignments
from amortize_cli.problem.structure import Problem
from amortize_cli.problem.work import INFEASIBLE, OPTIMAL, Lists, Offers, Work
from amortize_cli.structures.base import Structure, Structured

# A search starts with these too. They are what it may cost to set up a few classes instead.
MAX_SAVINGS = 100e6
Search = Callable[[Any, Sentences, float, float], tuple[float, float]]


@dataclass
class ByWords:
    kind: type[Structure]
    # Answers sentences. The source of those that needed more than the argmax becomes 1. It gets the
    # effort that earlier ones have saved for hard ones, and the most that one may take. It returns
    # its effort and the savings.
    search: Search
    rank: Search  # the same for several answers to each

    def likely_cost(self, problem: Problem) -> Cost | None:
        own = problem.constraints
        if isinstance(own, Structured) and isinstance(own.structure, self.kind):
            return Cost(setup=0, each=200 + 4 * problem.variables)
        return None

    def prepare(self, problem: Problem, budget: float) -> Prepared:
        own, cost = problem.constraints, self.likely_cost(problem)
        assert isinstance(own, Structured) and cost is not None
        return Prepared(_Plan(self, own.structure, own.length, cost.each), 0)


class _Plan(NamedTuple):
    method: ByWords
    structure: Structure
    length: int
    each: float
    nbytes: int = 0

    def answer(
        self, work: Work, programs: np.ndarray, budget: float, scratch: dict[str, Any]
    ) -> Offers:
        some = offered_at_once(work, programs[: int(budget / self.each) + 1])
        found = Sentences.in_matrix(work.sharpened, some, self.length, 1.0)
        effort, _ = self.method.search(self.structure, found, 0.0, budget)
        chosen = as_assignments(found.picks, len(some), work.chosen.shape[1])
        return Offers(chosen, found.facts["gap"].copy(), effort)

    def list_best(
        self, work: Work, programs: np.ndarray, places: int, budget: float, scratch: dict[str, Any]
    ) -> Lists:
        some = programs[: int(budget / self.each / places) + 1]
        found = Sentences.in_matrix(work.sharpened, some, self.length, 1.0, places)
        effort, _ = self.method.rank(self.structure, found, MAX_SAVINGS, budget)
        shape, facts = (len(some), places, work.chosen.shape[1]), found.facts.reshape(-1, places)
        chosen = as_assignments(found.picks, len(found.facts), shape[2]).reshape(shape)
        is_listed = facts["status"] == OPTIMAL
        gaps = np.where(is_listed[:, 0], np.where(is_listed, facts["gap"], 0.0).max(1), np.inf)
        gaps[(facts["status"] == INFEASIBLE).any(1)] = -np.inf
        return Lists(chosen, is_listed.sum(1), gaps, effort)
