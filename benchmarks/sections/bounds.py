"""Bounds for each program against one for all, through every way of giving them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

import pyarrow.parquet as pq

from amortize_cli import Amortizer, Solution, write_corpus
from benchmarks import budgets
from benchmarks.bench import Bench, fastest
from benchmarks.budgets import Budgets
from benchmarks.checks import as_rows, check_answers
from benchmarks.harness import figure, note, print_table
from benchmarks.race import race_on
from benchmarks.reference import CONSTRAINT_COLUMNS

Timed = tuple[float, list[dict]]
HEADER = (
    "Programs", "Bounds through", "One for all", "One for each", "Ratio", "Peer", "Its µs",
    "Our lead",
)  # fmt: skip


def _own_sides(asked: Budgets) -> dict:
    """The arguments that a user would pass: those that differ from the class's."""
    sides = {"lower": asked.lower, "upper": asked.upper}
    return {name: own for name, own in sides.items() if (own != getattr(asked.shared, name)).any()}


def _in_python(bench: Bench, asked: Budgets, call: Callable[[], Iterable[Solution]]) -> Timed:
    each, found = fastest(call, len(asked.instances), bench.repeats)
    return each, as_rows(found)


def _at_once(bench: Bench, asked: Budgets) -> Timed:
    gains, given, sides = asked.gains, asked.shared.for_scipy(), _own_sides(asked)
    return _in_python(bench, asked, lambda: Amortizer().solve_many(gains, given, **sides))


def _as_a_list(bench: Bench, asked: Budgets) -> Timed:
    if not _own_sides(asked):
        return _at_once(bench, asked)
    gains, each = asked.gains, [[one.constraints.for_scipy()] for one in asked.each()]
    return _in_python(bench, asked, lambda: Amortizer().solve_many(gains, each))


def _in_a_loop(bench: Bench, asked: Budgets) -> Timed:
    given, sides = asked.shared.for_scipy(), _own_sides(asked).items()
    calls = [(one.gains, {name: own[one.row] for name, own in sides}) for one in asked.instances]

    def loop() -> list[Solution]:
        prepared = (amortizer := Amortizer()).prepare(given)
        return [amortizer.solve(gains, prepared, **own) for gains, own in calls]

    return _in_python(bench, asked, loop)


def _in_a_corpus(bench: Bench, asked: Budgets, has_table: bool) -> Timed:
    path, table = (bench.corpora.scratch / name for name in ("budgets.parquet", "class.parquet"))
    keys, given, sides = [0] * len(asked.instances), asked.shared.for_scipy(), _own_sides(asked)
    write_corpus(path, asked.gains, given, class_keys=keys, force=True, **sides)
    if not has_table:
        return bench.run_here(path)
    write_corpus(table, asked.gains[:1], given, class_keys=keys[:1], force=True)
    for file, columns in ((path, ["objective", *sides]), (table, CONSTRAINT_COLUMNS)):
        pq.write_table(pq.read_table(file, columns=["class_key", *columns]), file)
    return bench.run_here(path, "--constraints", table)


ROUTES: dict[str, Callable[[Bench, Budgets], Timed]] = {
    "`solve_many(upper=)`": _at_once,
    "A list of constraints": _as_a_list,
    "`solve(upper=)`": _in_a_loop,
    "Corpus rows": partial(_in_a_corpus, has_table=False),
    "`--constraints`": partial(_in_a_corpus, has_table=True),
}


def bounds(bench: Bench) -> None:
    rows = []
    for name, varied in budgets.generate(bench.corpora, bench.picked):
        both = varied.with_one_bound(), varied
        races = [race_on(own.instances, own.peers(), bench.sample_seconds) for own in both]
        theirs = races[1].timings[peer := races[1].fastest()].microseconds
        for own in both:
            _at_once(bench, own)  # Loads the machine code.
        for route, run in ROUTES.items():
            times = []
            for own, race in zip(both, races, strict=True):
                each, answers = run(bench, own)
                check_answers(f"{name} through {route}", own.each(), answers, race.optima)
                times.append(each)
            ours = map(figure, (*times, times[1] / times[0]))
            rows.append([name, route, *ours, peer, figure(theirs), figure(theirs / times[1])])
            note(" ".join(rows[-1]))
    title = f"{budgets.PROGRAMS:,} synthetic programs with their own bounds, microseconds each"
    print_table(title, HEADER, rows)
