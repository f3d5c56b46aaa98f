"""When programs are worth sharing between threads. A thread that runs out gets half of the rest."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from functools import partial

from amortize_cli.base.crew import idle_threads, share
from amortize_cli.schedule.constants import HANDLING_EFFORT, LEAST_SHARED, SHARING_FORECAST

# Solves some programs from the first of a range on. Returns where it stopped, and `threads_for`.
Step = Callable[[int, int], tuple[int, int]]


def threads_for(jobs: int, effort: float, done: int, left: int, variables: int) -> int:
    """How many threads should share the programs `left`, if those `done` took that effort."""
    gain = effort - HANDLING_EFFORT * variables * done
    if jobs == 1 or gain * min(left, SHARING_FORECAST * done) <= LEAST_SHARED * done:
        return 1
    return min(idle_threads(jobs) + 1, left)


def work_through(jobs: int, step: Step, first: int, stop: int) -> float:
    while first < stop:
        first, threads = step(first, stop)
        if threads > 1:
            cuts = (first + (stop - first) * at // threads for at in range(threads + 1))
            ranges = itertools.pairwise(cuts)
            return share(jobs, [partial(work_through, jobs, step, *own) for own in ranges])
    return 0.0
