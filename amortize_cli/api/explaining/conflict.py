"""From all members to a minimal conflict. What is kept is at all times proven infeasible."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from amortize_cli.api.explaining.core import likely_core
from amortize_cli.api.explaining.oracle import Oracle
from amortize_cli.base import clock

# Fewer members are filtered sooner than CP-SAT is asked for a core.
WORTH_A_CORE = 64
# Seconds for a core, and further ones for each that the first proof took.
CORE_SECONDS, CORE_FACTOR = 2.0, 10.0


class Conflict(NamedTuple):
    status: str
    subset: np.ndarray
    is_minimal: bool = False
    uses_structure: bool = False
    uses_lazy: bool = False


def find_conflict(oracle: Oracle) -> Conflict:
    members, rules = oracle.members, oracle.members.rules
    subset, started = members.everything(), clock.now()
    if not (is_infeasible := oracle.refutes(subset, share=1.0)):
        return Conflict("unknown" if is_infeasible is None else "feasible", np.zeros_like(subset))
    seconds = min(CORE_SECONDS + CORE_FACTOR * (clock.now() - started), oracle.seconds_left / 3)
    # Each of these is far cheaper than solving large subsets, and mostly leaves few members.
    if oracle.propagation_refutes(subset):
        subset, _ = _filtered(subset, oracle.propagation_refutes, oracle)
    elif oracle.search_refutes(subset):
        subset = members.without_rows(subset)
    elif subset.sum() > WORTH_A_CORE and seconds > 0:
        core = likely_core(members, subset, oracle.background(), seconds)
        subset = core if core.sum() < subset.sum() and oracle.refutes(core) else subset
    subset, is_minimal = _filtered(subset, oracle.refutes, oracle)
    uses_lazy = len(rules.lazy_rows.lower) > 0 and not oracle.refutes(subset, lazy=False)
    uses_structure = rules.structure is not None and not oracle.refutes(
        subset, structure=False, lazy=uses_lazy
    )
    return Conflict("infeasible", subset, is_minimal, uses_structure, uses_lazy)


def _filtered(
    subset: np.ndarray, refutes: Callable[[np.ndarray], bool | None], oracle: Oracle
) -> tuple[np.ndarray, bool]:
    """Drop halves, quarters and so on while the rest is refuted: about 2k log(n / k) questions.

    Also tell whether each member that stays was shown to be needed.
    """
    kept, is_minimal = subset.copy(), True

    def stays(block: np.ndarray, is_needed: bool) -> bool:
        nonlocal is_minimal
        if not is_needed:
            kept[block] = False
            if (verdict := refutes(kept) if oracle.seconds_left > 0 else None) is True:
                return False
            kept[block], is_needed = True, verdict is False
        if len(block) == 1 or oracle.seconds_left <= 0:
            is_minimal &= is_needed and len(block) == 1
        else:
            # Earlier members are preferred. If the later half can go, the need lies in this one.
            earlier, later = np.array_split(block, 2)
            stays(earlier, not stays(later, False) and is_needed)
        return True

    if kept.any():
        stays(kept.nonzero()[0], False)
    return kept, is_minimal
