"""Counting how answers match the reference, for precision, recall and F1."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import kernel
from amortize_cli.problem.layouts import Ragged
from amortize_cli.problem.work import INVALID, OPEN
from amortize_cli.schedule.batch import Answers

UNSCORED, WANTED = 1, 2


class Gold(NamedTuple):
    active: Ragged
    unscored: Ragged
    missed: np.ndarray


def count_matches(gold: Gold, answers: Answers, variables: int) -> dict[str, int]:
    """Count over the valid rows that have a reference; `variables` is the most in any of them."""
    scored = (answers.status != OPEN) & (answers.status != INVALID)
    if gold.active.present is not None:
        scored &= gold.active.present
    correct, predicted, wanted = _count(
        np.flatnonzero(scored),
        answers.active,
        answers.active_offsets,
        *gold.active[:2],
        *gold.unscored[:2],
        np.zeros(variables, np.uint8),
    )
    return {
        "scored_rows": int(scored.sum()),
        "correct": correct,
        "predicted": predicted,
        "wanted": wanted + int(gold.missed[scored].astype(np.int64).sum()),
    }


@kernel
def _count(
    rows: np.ndarray,
    active: np.ndarray,
    active_offsets: np.ndarray,
    gold: np.ndarray,
    gold_offsets: np.ndarray,
    unscored: np.ndarray,
    unscored_offsets: np.ndarray,
    marks: np.ndarray,
) -> tuple[int, int, int]:
    correct = predicted = wanted = 0
    for row in rows:
        for k in range(unscored_offsets[row], unscored_offsets[row + 1]):
            marks[unscored[k]] = UNSCORED
        for k in range(gold_offsets[row], gold_offsets[row + 1]):
            if not marks[gold[k]]:
                marks[gold[k]] = WANTED
                wanted += 1
        for k in range(active_offsets[row], active_offsets[row + 1]):
            predicted += marks[active[k]] != UNSCORED
            correct += marks[active[k]] == WANTED
        for k in range(unscored_offsets[row], unscored_offsets[row + 1]):
            marks[unscored[k]] = 0
        for k in range(gold_offsets[row], gold_offsets[row + 1]):
            marks[gold[k]] = 0
    return correct, predicted, wanted
