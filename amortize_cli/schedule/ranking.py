"""The k best answers of each program: from the methods' lists, and else one at a time.

One at a time, each rank is a class of its own, with a row that keeps it from each earlier one.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from amortize_cli.base import clock
from amortize_cli.cache.context import Context
from amortize_cli.cache.known import KnownClass
from amortize_cli.methods.table import SEARCHES
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.work import FEASIBLE, INFEASIBLE, OPEN, OPTIMAL, UNKNOWN, Work
from amortize_cli.proof.locks import with_locks_scored
from amortize_cli.proof.ranks import DONE, TOO_SHORT, Ranks, judge_lists
from amortize_cli.schedule.constants import EASY_SECONDS_BY_SIZE, EFFORT_FOR_A_RANK, LIST_GROWTH
from amortize_cli.schedule.deadlines import charge, seconds_left
from amortize_cli.schedule.listing import Listing, listings, most_places
from amortize_cli.schedule.sources import source_names


@dataclass
class Ranking:
    context: Context
    solve: Callable[[Constraints, Work], float]  # by the scheme
    uses_lists: bool

    def rank(self, known: KnownClass, work: Work, ranks: Ranks) -> float:
        """Fill in the ranks, and return the effort."""
        left, effort = np.arange(len(work.facts)), 0.0
        if ranks.chosen.shape[1] == 1:  # The answers go straight to their ranks.
            ranks.facts[:, 0], ranks.counts[:] = work.facts, 1
            own = work._replace(chosen=ranks.chosen[:, 0], facts=ranks.facts[:, 0])
            return self.solve(known.constraints, own)
        if self.uses_lists:
            scored = work
            if len(work.limits.starts):
                own = work._replace(facts=work.facts.copy())
                scored = with_locks_scored(known.problem.packed_groups, own)
            for listing in listings(self.context, known):
                left, spent = self._from_lists(known, listing, scored, left, ranks)
                effort += spent
                if not len(left):
                    break
            work.facts["seconds"] = scored.facts["seconds"]
        for program in left.tolist():
            work.facts["is_begun"][program] = True
            effort += self._one_at_a_time(known, work, program, ranks)
            ranks.is_ended[program] = True
            self.context.pulse()
        return effort

    def _from_lists(
        self, known: KnownClass, listing: Listing, work: Work, programs: np.ndarray, ranks: Ranks
    ) -> tuple[np.ndarray, float]:
        """Return the programs that this method leaves, and its effort."""
        context, wanted, effort, left = self.context, ranks.chosen.shape[1], 0.0, [programs[:0]]
        source, most = source_names().index(listing.name), most_places(known.problem.variables)
        # A structure checks its own lists, which leaves only a callback to ask.
        is_checked = listing.name in SEARCHES and known.constraints.is_stored
        is_screened = bool(known.constraints.separators) and not is_checked
        tasks = [(programs, wanted, listing)]
        while tasks:
            programs, places, listing = tasks.pop()
            began, lists = clock.now(), listing.lists(work, programs, places)
            tried, effort = programs[: len(lists.gap)], effort + lists.effort
            if len(tried) < len(programs):
                tasks.append((programs[len(tried) :], places, listing))
            is_accepted, rows = np.arange(places) < lists.counts[:, None], None
            if is_screened:
                pool = known.lazy_rows(context.counts)
                is_accepted[is_accepted], rows = pool.screen(lists.chosen[is_accepted])
            outcomes = judge_lists(
                known.constraints, work, tried, lists, is_accepted, source, ranks
            )
            is_full = (lists.counts == places) | (lists.gap == -np.inf)
            seconds = clock.now() - began
            charge(work, tried if is_full.all() else tried[~is_full], seconds)
            needed = LIST_GROWTH * seconds / len(tried)
            has_time = seconds_left(context.settings, work, tried) > needed
            is_short = (outcomes == TOO_SHORT) & is_full & has_time
            if rows is not None and listing.relaxation is not None:
                listing = listing.under(pool.tightened(listing.relaxation, rows))
                pool.review()
            else:
                worth = EFFORT_FOR_A_RANK * (wanted - ranks.counts[tried])
                is_short &= (lists.effort < worth * len(tried)) & (places < most)
                places = min(LIST_GROWTH * places, most)
            if is_short.any():
                tasks.append((tried[is_short], places, listing))
            left.append(tried[(outcomes != DONE) & ~is_short])
            context.pulse()
        return np.concatenate(left), effort

    def _one_at_a_time(self, known: KnownClass, work: Work, program: int, ranks: Ranks) -> float:
        chosen, facts, own = ranks.chosen[program], ranks.facts[program], known.constraints
        context, effort = self.context, 0.0
        for rank in range(ranks.counts.item(program), len(facts)):
            piece, constraints = work.part(np.array([program])), own
            if rank:
                # An answer that is only near the best leaves no meaning to what is far from it.
                is_lost = ranks.distance > 1 and facts["status"][rank - 1] != OPTIMAL
                size = known.problem.size + rank * own.variables
                least_seconds = 2 * EASY_SECONDS_BY_SIZE * size  # with its new class
                if is_lost or seconds_left(context.settings, work, program) <= least_seconds:
                    facts[rank] = facts[rank - 1]
                    facts["status"][rank], facts["gap"][rank] = UNKNOWN, np.inf
                    ranks.counts[program] += 1
                    break
                pool = known.kept("lazy rows")
                others = (pool.standing if pool else own).away_from(chosen[:rank], ranks.distance)
                constraints = others.private(own.fingerprint, *own.separators)
                piece.facts["is_narrowed"] = True  # No other program would meet its proof.
            piece.facts["gap_share"] *= ranks.distance == 1
            facts[rank], own_rank = piece.facts[0], slice(rank, rank + 1)
            piece = piece._replace(chosen=chosen[own_rank], facts=facts[own_rank])
            effort += self.solve(constraints, piece)
            if rank:
                context.cache.forget(constraints)
            work.facts["seconds"][program], status = facts["seconds"][rank], facts["status"][rank]
            if rank and status == INFEASIBLE:
                facts["status"][rank] = OPEN
            else:
                ranks.counts[program] += 1
            if status not in (OPTIMAL, FEASIBLE):
                break
            context.pulse()
        return effort
