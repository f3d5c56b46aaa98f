"""The first programs of a corpus, as many as there is time for. They all maximise."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from amortize_cli import Amortizer, write_corpus
from benchmarks.bench import Bench, fastest
from benchmarks.reference import Instance, by_class, read

MOST_PROGRAMS, FEWEST_PROGRAMS = 1000, 8
SECONDS = 0.2  # for one run of ours on a sample


def first_programs(bench: Bench, corpus: str) -> tuple[list[Instance], dict[int, float]]:
    """Return the maxima that the corpus's race found too."""
    found = list(itertools.islice(read(bench.corpora[corpus]), MOST_PROGRAMS))
    optima = bench.race(corpus).optima
    maxima = {one.row: one.sign * optima[one.row] for one in found if one.row in optima}
    return [replace(one, sign=1) for one in found], maxima


def affordable(
    instances: list[Instance], seconds_for: Callable[[list[Instance]], float]
) -> list[Instance]:
    """Grow in small steps, and take the last back if need be: later programs may be far harder."""
    fits = tried = instances[:FEWEST_PROGRAMS]
    while (seconds := seconds_for(tried)) < 2 * SECONDS:
        fits = tried
        if seconds > SECONDS / 2 or len(fits) == len(instances):
            break
        tried = instances[: int(len(fits) * min(SECONDS / seconds, 5))]
    return fits


def write_sample(bench: Bench, instances: Sequence[Instance]) -> Path:
    path, given = bench.corpora.scratch / "sample.parquet", {}
    for k in by_class(instances):
        given[k] = k.for_scipy()
    locks = [list(one.required) for one in instances]
    write_corpus(
        path,
        [one.gains for one in instances],
        [[given[one.constraints]] for one in instances],
        required=locks if any(locks) else None,
        force=True,
    )
    return path


def solve_by_class(
    instances: Sequence[Instance], repeats: int, gap: float | None = None
) -> tuple[float, list[dict]]:
    """Time a `solve_many` for each class, from a new `Amortizer`, in microseconds a program."""
    classes, calls = by_class(instances), []
    for k, members in classes.items():
        gains = np.array([one.gains for one in members])
        mask = np.zeros(gains.shape, bool)
        for row, one in zip(mask, members, strict=True):
            row[list(one.required)] = True
        calls.append((gains, k.for_scipy(), mask if mask.any() else None))

    def solve() -> list:
        amortizer = Amortizer(gap=gap)
        return [amortizer.solve_many(c, given, required=mask) for c, given, mask in calls]

    each, found = fastest(solve, len(instances), repeats)
    pairs = zip(itertools.chain(*classes.values()), itertools.chain(*found), strict=True)
    answers = {one.row: solution._asdict() for one, solution in pairs}
    return each, [answers[one.row] for one in instances]


def affordable_in_python(instances: list[Instance], gap: float | None = None) -> list[Instance]:
    solve_by_class(instances[:FEWEST_PROGRAMS], 1, gap)  # Loads the machine code.
    return affordable(instances, lambda some: len(some) * solve_by_class(some, 1, gap)[0] / 1e6)
