"""What a list of required variables may hold, in a corpus and as an argument."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from amortize_cli.problem.layouts import Ragged


def lock_problems(locks: Ragged, variables: np.ndarray) -> Iterator[tuple[int, str]]:
    """Yield each program whose list is not of distinct variable numbers, and what is wrong.

    A 0-1 vector or a padded list would lock variables 0 and 1 unnoticed, but for its repeats.
    """
    values, offsets, _ = locks
    lengths = np.diff(offsets)
    owners = np.repeat(np.arange(len(lengths)), lengths)
    is_odd = (values < 0) | (values >= variables[owners])
    places = owners * (variables.max(initial=0) + 1) + np.where(is_odd, 0, values)
    if (is_unsorted := places[1:] <= places[:-1]).any():
        # [1, 0] for two variables is the one 0-1 vector without a repeat that is not in order.
        is_odd[1:] |= is_unsorted & (variables[owners[1:]] == 2)
        places.sort()
        is_odd[1:] |= places[1:] == places[:-1]
    for program in np.unique(owners[is_odd]).tolist():
        own = values[offsets[program] : offsets[program + 1]]
        yield program, _problem(own, variables.item(program))


def _problem(own: np.ndarray, variables: int) -> str:
    if len(own) == variables and np.isin(own, (0, 1)).all():
        return "has a 0 or 1 for each variable; list the numbers of those that must be 1, in order"
    if len(outside := own[(own < 0) | (own >= variables)]):
        return f"holds {outside[0]}; use variable numbers from 0 to {variables - 1}"
    numbers, counts = np.unique(own, return_counts=True)
    return f"holds {numbers[counts.argmax()]} twice; list each variable that must be 1 once"
