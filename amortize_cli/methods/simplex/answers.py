"""Starting from the best of the class's latest answers, which is often the optimum again."""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import inlined, subroutine
from amortize_cli.base.vectors import copy, list_ones
from amortize_cli.methods.simplex.habits import Habits
from amortize_cli.methods.simplex.incumbent import Incumbent, consider


@inlined
def recall(habits: Habits, incumbent: Incumbent) -> int:
    """Consider each answer that scores more than the incumbent, and return the effort."""
    count, steps = min(habits.usual[0].answers, len(habits.answers)), 0
    origin = _score(incumbent, incumbent.anchor)[0] if count else 0.0
    for at in range(count):
        answer = habits.answers[at]
        score, ones = _score(incumbent, answer)
        steps += 10 + 2 * ones + len(answer) // 8
        # An answer that uses a forbidden variable never gets further.
        if score - origin > incumbent.goal[0].record:
            copy(answer, 0, incumbent.point, 0, len(answer))
            consider(incumbent)
            steps += 100 + 3 * len(answer)
    return steps


@inlined
def remember(habits: Habits, answer: np.ndarray) -> None:
    usual = habits.usual[0]
    if len(habits.answers):
        copy(answer, 0, habits.answers[usual.answers % len(habits.answers)], 0, len(answer))
        usual.answers += 1


@subroutine
def _score(incumbent: Incumbent, answer: np.ndarray) -> tuple[float, int]:
    active, score = incumbent.check.active, 0.0
    ones = list_ones(answer, active)
    for at in range(ones):
        score += incumbent.objective[active[at]]
    return score, ones
