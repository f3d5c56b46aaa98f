"""The same programs through each interface, always from a new `Amortizer`."""

from __future__ import annotations

import itertools
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from amortize_cli import Amortizer, Solution
from benchmarks.bench import STEADY_SECONDS, Bench
from benchmarks.harness import figure, microseconds, note, print_table
from benchmarks.race import MOST_PROGRAMS
from benchmarks.reference import Instance, by_class, fault_of, read

LARGE_CALL = 10_000
# A large call needs more programs than most classes have: theirs again, with this much noise.
NOISE = 0.05
MOST_SECONDS, MOST_SCORES = 5, 5e7
CHECKED = 200


def one_by_one(amortizer: Amortizer, gains: np.ndarray, prepared: object) -> list[Solution]:
    return [amortizer.solve(own, prepared) for own in gains]


def in_calls_of(size: int, amortizer: Amortizer, gains: np.ndarray, prepared: object) -> Sequence:
    starts = range(0, len(gains), size)
    return [amortizer.solve_many(gains[first : first + size], prepared) for first in starts]


def time_calls(
    call: Callable, instances: Sequence[Instance], optima: Mapping[int, float], repeats: int
) -> float:
    """Microseconds a program, with each class's set-up. Some of its answers are checked."""
    classes = [
        (
            members,
            np.array([one.gains for one in members]),
            k.for_scipy(),
        )
        for k, members in by_class(instances).items()
    ]
    times: list[float] = []
    while len(times) < repeats and sum(times) < STEADY_SECONDS / 2:
        amortizer, start = Amortizer(), time.perf_counter()
        found = [call(amortizer, gains, amortizer.prepare(given)) for _, gains, given in classes]
        times.append(time.perf_counter() - start)
    for (members, _, _), answers in zip(classes, found, strict=True):
        flat = answers if call is one_by_one else itertools.chain.from_iterable(answers)
        for one, solution in zip(members[:CHECKED], flat, strict=False):
            answer = solution._asdict()
            optimum = one.sign * optima[one.row] if one.row in optima else None
            if fault := fault_of(Instance(one.row, one.gains, 1, one.constraints), answer, optimum):
                sys.exit(f"the API, row {one.row}: {fault}")
    return 1e6 * min(times) / len(instances)


def large_call(instances: Sequence[Instance], each: float, repeats: int) -> str:
    """Time the class that has the most scores, with as many programs as the limits allow."""
    members = max(by_class(instances).values(), key=lambda own: len(own) * len(own[0].gains))
    most = min(MOST_SECONDS * 1e6 / each, MOST_SCORES / len(members[0].gains))
    count, rng = max(int(min(LARGE_CALL, most)), 1), np.random.default_rng(0)
    noisy = [
        Instance(-1, one.gains * rng.normal(1, NOISE, len(one.gains)), 1, one.constraints)
        for one in itertools.islice(itertools.cycle(members), count)
    ]
    taken = figure(time_calls(partial(in_calls_of, count), noisy, {}, repeats))
    return taken if count == LARGE_CALL else f"{taken} ({count:,})"


def interfaces(bench: Bench) -> None:
    rows = []
    for corpus in bench.picked:
        race, command = bench.race(corpus), microseconds(bench.without_cache(corpus))
        instances = list(itertools.islice(read(bench.corpora[corpus]), MOST_PROGRAMS))
        calls = partial(in_calls_of, 32), partial(in_calls_of, 1), one_by_one
        some, single, solve = (time_calls(c, instances, race.optima, bench.repeats) for c in calls)
        best_peer = min(timing.microseconds for timing in race.timings.values())
        cells = map(figure, (solve, single, some)), map(figure, (command, best_peer))
        large = large_call(instances, some, bench.repeats)
        rows.append([bench.corpora.label(corpus), *cells[0], large, *cells[1]])
        note(" ".join(rows[-1]))
    sizes = [f"`solve_many`, {size:,}" for size in (1, 32, LARGE_CALL)]
    header = ["Corpus", "`solve`", *sizes, "The command", "Best peer"]
    print_table("Every interface, microseconds a program", header, rows)
