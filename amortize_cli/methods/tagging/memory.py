"""What a partial answer must remember for the rules that span a sentence: two bits for each set.

A set is *seen* once a word has taken one of its labels. Until then it is *owed*, if one needs it.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from amortize_cli.base.arrays import Bools, Ints
from amortize_cli.base.jit import inlined
from amortize_cli.structures.tag_rules import NO_NEED, TagRules

# The rules on further sets are left out. That keeps every bound true, and the check sees to them.
MAX_SETS = 63
DUTY = np.dtype([("marks", "i8"), ("once", "i8"), ("needs", "i8"), ("earlier", "i8")])


class Sets(NamedTuple):
    duties: Annotated[
        np.ndarray, DUTY
    ]  # by label: its sets, those that allow one word, and that which it needs
    start: Ints  # the labels of each set, as in CSR
    labels: Ints
    is_once: Bools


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
