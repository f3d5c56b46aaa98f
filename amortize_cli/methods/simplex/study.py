"""Answering a hard class: when to look for cuts, and whether to use them.

Lessons go on while they pay for themselves, and otherwise get a small share of the effort. Cuts
can also cost the nodes more than they save. So ever more seldom, a *trial* proves one answer again
with the cuts and without, and the class takes the way that has lately been cheaper.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from amortize_cli.methods.simplex.habits import PATIENCE, Habits
from amortize_cli.methods.simplex.lesson import Cuts, Lesson, cuts_for, take_lesson
from amortize_cli.methods.simplex.model import Model
from amortize_cli.problem.structure import Problem
from amortize_cli.problem.work import Offers, Work

# Lessons that do not pay get this share of the effort, and less while they leave no cut.
LESSON_SHARE, LEAST_LESSON_SHARE = 0.03, 0.002
# The savings of so many usual programs may be put by for lessons that save nothing.
MAX_CREDIT = 2
# Between trials the effort so far grows by this share, and by more where the verdict is clear.
TRIAL_GAP = 0.8
# In a trial, the other way is stopped at this many times the effort of the usual one.
MAX_RATIO = 3.0
# No trial counts for more than so many usual programs.
MAX_GAIN = 1.5
# A search that has to find its answer costs about this many times one that only proves it.
FINDING = 2.0
# The weights of the latest trial in the verdict, and of the latest program in the usual effort.
TRIAL_WEIGHT, PROGRAM_WEIGHT = 0.2, 0.2


def ends_proven(offers: Offers, work: Work, programs: np.ndarray) -> bool:
    """Whether the search has finished the last of the programs that it tried."""
    last = len(offers.gap) - 1
    return bool(abs(offers.gap[last]) <= work.facts["tolerance"][programs[last]])


@dataclass
class Study:
    habits: Habits
    cuts: Cuts | None = None
    usual_effort: float = PATIENCE  # of a program
    programs: int = 0  # that this rests on
    spent: float = PATIENCE
    credit: float = 0.0  # for lessons
    share: float = LESSON_SHARE
    next_trial: float = 2 * PATIENCE  # in terms of `spent`. A lone program gets none
    verdict: float = 0.0  # what cuts have lately saved, in usual programs

    def answer(
        self, problem: Problem, plain: Model, work: Work, programs: np.ndarray, budget: float
    ) -> Offers:
        if len(self.habits.prices) != (rows := len(plain.relaxation.units)):
            self.habits = self.habits._replace(prices=np.zeros(rows))
        cuts, uses_cuts = cuts_for(problem, plain, self.cuts), self.verdict >= 0
        is_trial = self.spent >= self.next_trial and budget > MAX_RATIO * self.usual_effort
        lesson = Lesson(cuts, 0.0, 0.0)
        if is_trial or (uses_cuts and self.credit >= 0):
            lesson = take_lesson(
                problem, cuts, self.habits, work, programs[:1], self.usual_effort, budget / 2
            )
            self._charge(lesson)
        self.cuts = cuts = lesson.cuts

        model = cuts.model if uses_cuts else plain
        pause = 0.0 if is_trial else self._effort_until_due(budget)
        offers = model.solve(work, programs, budget - lesson.effort, self.habits, pause)
        self._note(offers, budget)
        effort = lesson.effort + offers.effort
        if is_trial:
            telling = 1.0
            if ends_proven(offers, work, programs) and len(cuts.pool.merits):
                effort += self._try_both(plain, lesson, work, programs[:1], offers)
                # An easy program says little, so the next trial comes sooner.
                telling = min(offers.effort / self.usual_effort, 1.0)
            self.next_trial = self.spent * (1 + telling * (TRIAL_GAP + abs(self.verdict)))
        return offers._replace(effort=effort)

    def _charge(self, lesson: Lesson) -> None:
        credit = max(self.credit, 0.0) + lesson.saved - lesson.effort
        self.credit = min(credit, MAX_CREDIT * self.usual_effort)
        has_cuts = len(lesson.cuts.pool.merits) > 0
        self.share = LESSON_SHARE if has_cuts else max(self.share / 2, LEAST_LESSON_SHARE)

    def _effort_until_due(self, budget: float) -> float:
        until_trial = self.next_trial - self.spent if self.next_trial > self.spent else budget
        return min(until_trial, -self.credit / self.share if self.verdict >= 0 else budget)

    def _note(self, offers: Offers, budget: float) -> None:
        self.spent += offers.effort
        self.credit += self.share * offers.effort
        count = len(offers.gap)
        # A search that a small budget has cut short says little of the usual one.
        if budget > self.usual_effort or offers.effort < budget / 2:
            self.programs += count
            weight = max(1 - (1 - PROGRAM_WEIGHT) ** count, count / self.programs)
            self.usual_effort += weight * (offers.effort / count - self.usual_effort)

    def _try_both(
        self, plain: Model, lesson: Lesson, work: Work, program: np.ndarray, offers: Offers
    ) -> float:
        """Update the verdict, and return the effort.

        Both ways start from the optimum, so that luck in finding it plays no part.
        """

        def proving(model: Model, budget: float) -> float:
            habits = self.habits.knowing(offers.chosen[0])
            return max(model.solve(work, program, budget, habits, 0.0).effort, 1.0)

        used_cuts = self.verdict >= 0
        usual, other = (lesson.cuts.model, plain) if used_cuts else (plain, lesson.cuts.model)
        # The cost of lessons counts where every program would have one.
        surcharge = lesson.effort / FINDING if lesson.saved > lesson.effort else 0.0
        first = proving(usual, MAX_RATIO * offers.effort)
        second = proving(other, MAX_RATIO * (first + used_cuts * surcharge))
        with_cuts, without = (first, second) if used_cuts else (second, first)
        gain = FINDING * (without - with_cuts - surcharge) / self.usual_effort
        self.verdict += TRIAL_WEIGHT * (min(max(gain, -MAX_GAIN), MAX_GAIN) - self.verdict)
        return first + second
