"""What the search itself learns of a class. None of it is trusted: it only guides."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from amortize_cli.base.arrays import ByteMatrix, Floats
from amortize_cli.methods.simplex.pseudo_costs import PSEUDO_COST, PseudoCosts

# A class is *hard* once its trees have cost PATIENCE more than EASY_TREE a program. Other classes
# have little to gain from cuts, and are spared the compiling of the search for them.
PATIENCE, EASY_TREE = 15e6, 150e3
# A hard class remembers so many answers, in so many bytes at most.
MAX_ANSWERS, MAX_ANSWER_BYTES = 64, 1 << 17
USUAL = np.dtype(
    [
        ("gap", "f8"),  # between the LP and the answer, as a share of the scale
        ("programs", "f8"),  # that this rests on
        ("patience", "f8"),  # what is left of it
        ("answers", "i8"),  # remembered so far
    ]
)
Usual = Annotated[np.ndarray, USUAL]  # of length 1


class Habits(NamedTuple):
    usual: Usual
    pseudo_costs: PseudoCosts
    answers: ByteMatrix  # a ring of the latest that differ
    prices: Floats  # by row of a hard class: its usual dual at the root

    @classmethod
    def first(cls, variables: int) -> Habits:
        usual = np.zeros(1, USUAL)
        usual["patience"] = PATIENCE
        pseudo_costs = np.zeros((variables + 1, 2), PSEUDO_COST)
        return cls(usual, pseudo_costs, np.zeros((0, variables), np.uint8), np.zeros(0))

    @property
    def is_hard(self) -> bool:
        return self.usual["patience"].item() <= 0

    def for_hard_class(self, latest: np.ndarray) -> Habits:
        usual, count = self.usual.copy(), min(MAX_ANSWERS, MAX_ANSWER_BYTES // (len(latest) + 1))
        usual["patience"], usual["answers"] = np.inf, 1
        return Habits(usual, self.pseudo_costs, np.tile(latest, (count, 1)), self.prices)

    def knowing(self, optimum: np.ndarray) -> Habits:
        """Return a copy under which the search only has to prove this answer."""
        usual = self.usual.copy()
        usual["gap"], usual["programs"], usual["answers"] = np.inf, 1, 1
        return Habits(usual, self.pseudo_costs.copy(), optimum[None].copy(), self.prices.copy())
