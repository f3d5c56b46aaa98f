"""What a partial answer must remember for the rules that span a sentence: two bits for each set.

A set is *seen* once a word has taken one of its labels. Until then it is *owed*, if one needs it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, subroutine
from amortize_cli.methods.tagging.chain import DEAD, Chain, Paths, best_next
from amortize_cli.structures.tag_rules import NO_NEED, TagRules

# The rules on further sets are left out. That keeps every bound true, and the check sees to them.
MAX_SETS = 63
DUTY = np.dtype([("marks", "i8"), ("once", "i8"), ("needs", "i8"), ("earlier", "i8")])


class Sets(NamedTuple):
    duties: np.ndarray  # by label: its sets, those that allow one word, and that which it needs
    start: np.ndarray  # the labels of each set, as in CSR
    labels: np.ndarray
    is_once: np.ndarray


def sets_of(rules: TagRules) -> Sets:
    members, is_once = rules.members[:MAX_SETS], rules.is_once[:MAX_SETS]
    bits, duties = 1 << np.arange(len(members)), np.zeros(len(rules.need), DUTY)
    duties["marks"], duties["once"] = bits @ members, (bits * is_once) @ members
    needing = (rules.need != NO_NEED) & (rules.need < MAX_SETS)
    duties["needs"][needing] = bits[rules.need[needing]]
    duties["earlier"] = duties["needs"] * rules.is_earlier
    return Sets(duties, np.append(0, members.sum(1).cumsum()), members.nonzero()[1].copy(), is_once)


@inlined
def may_take(duty: np.record, seen: int) -> bool:
    return (duty.once & seen) | (duty.earlier & ~seen) == 0


@subroutine
def dive(chain: Chain, sets: Sets, paths: Paths, costs: np.ndarray, picks: np.ndarray) -> int:
    """Follow the best path where the rules allow, owing nothing. Return the cost, or DEAD."""
    width, seen, total = costs.shape[1], 0, 0
    before = width
    for word in range(len(picks)):
        pick, through = best_next(chain, paths, word, before), paths.through[word]
        if not _is_free(sets.duties[pick], seen):
            least = DEAD
            for label in range(width):
                is_better = through[label] < least and chain.may_follow[before, label]
                if is_better and _is_free(sets.duties[label], seen):
                    pick, least = label, through[label]
        if not (chain.may_follow[before, pick] and _is_free(sets.duties[pick], seen)):
            return DEAD
        total, seen = min(total + costs[word, pick], DEAD), seen | sets.duties[pick].marks
        picks[word] = before = pick
    return total if chain.may_follow[before, width] else DEAD


@inlined
def _is_free(duty: np.record, seen: int) -> bool:
    return (duty.once & seen) | (duty.needs & ~seen) == 0
