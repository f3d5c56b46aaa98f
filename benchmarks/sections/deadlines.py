"""Stopping early: at a time limit on hard programs, and at a gap on the harder corpora."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from ortools.sat.python import cp_model

from amortize_cli import Amortizer, Solution
from benchmarks import hard, peers, samples
from benchmarks.bench import Bench
from benchmarks.blocks import Block
from benchmarks.checks import check_answers
from benchmarks.harness import figure, note, print_table
from benchmarks.race import race_on
from benchmarks.reference import PEER_ERROR, Constraints, Instance, fault_of
from benchmarks.tours import STEPS, shortest_circuit
from examples.tours import Tours

LIMIT, GAP, CITIES, RANKS, MOST_RUNS = 1.0, 0.01, 300, 10, 2
HARD: dict[str, Callable[[np.random.Generator], Block]] = {
    "20 blocks of equalities": hard.equality_blocks,
    "20 market splits": partial(hard.market_splits, count=20),
    "A market split": hard.market_splits,
    "10,000 items": hard.knapsack,
    "10,000 items, 10 capacities": partial(hard.knapsack, capacities=10),
    "A cover of 10,000 sets": hard.set_cover,
}
HARDER = "set-cover", "diverse-matching", "knapsack-3d", "lineup", "facilities"


class Outcome(NamedTuple):
    """Of maximising."""

    seconds: float
    status: str
    value: float | None
    bound: float | None

    def cells(self) -> list[str]:
        gap = "none"
        if self.value and self.bound is not None and math.isfinite(self.bound):
            gap = f"{100 * (self.bound - self.value) / abs(self.value):.2g}%"
        value = "" if self.value is None else f"{abs(self.value):,.6g}"
        return [figure(self.seconds), self.status, value, gap]


def deadlines(bench: Bench) -> None:
    time_limits(bench)
    gaps(bench)


def time_limits(bench: Bench) -> None:
    rng = np.random.default_rng(bench.corpora.seed)
    rows = [_matrix_row(bench, name, make(rng)) for name, make in HARD.items()]
    rows.append(_matrix_row(bench, f"The {RANKS} best of a split", hard.market_splits(rng), RANKS))
    rows.append(_tour_row(bench, rng))
    facts = "Status", "Value", "Gap"
    header = "Program", "Ours, longest", *facts, "CP-SAT", *facts, "Our time over its"
    print_table(f"Hard synthetic programs under a time limit of {LIMIT:g} s, seconds", header, rows)
    print(f"\nOf the {RANKS} best, CP-SAT is asked for the first alone.", flush=True)


def _matrix_row(bench: Bench, name: str, block: Block, ranks: int = 0) -> list[str]:
    (one,) = bench.corpora.arranged([block])[0].instances()
    given = one.constraints.for_scipy()
    with peers.models_built(()):
        model, y = peers.cpsat_model(one.constraints)
        model.maximize(cp_model.LinearExpr.weighted_sum(y, one.gains.tolist()))
        theirs = _cpsat(model, 1)

    def solve(amortizer: Amortizer) -> Solution:
        if ranks:
            return amortizer.best(one.gains, given, ranks)[0]
        return amortizer.solve(one.gains, given)

    return _row(bench, name, one, solve, theirs)


def _tour_row(bench: Bench, rng: np.random.Generator) -> list[str]:
    roads, name = Tours(CITIES), f"A tour of {CITIES} cities, lazy rows"
    (lengths,), given = roads.lengths(rng.random((1, CITIES, 2))), roads.two_roads_each
    one = Instance(0, -lengths, 1, Constraints(given.A, given.lb, given.ub))

    def solve(amortizer: Amortizer) -> Solution:
        found = amortizer.solve(one.gains, given, lazy=roads.no_short_cycle)
        if found.x is not None and roads.no_short_cycle(found.x) is not None:
            sys.exit(f"{name}: has a short cycle")
        return found

    return _row(bench, name, one, solve, _cpsat(shortest_circuit(CITIES, lengths), -1 / STEPS))


def _cpsat(model: cp_model.CpModel, unit: float) -> Outcome:
    solver, start = peers.tuned_solver(max_time_in_seconds=LIMIT), time.perf_counter()
    status, seconds = solver.solve(model), time.perf_counter() - start
    if status == cp_model.UNKNOWN:
        return Outcome(seconds, "unknown", None, None)
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        raise RuntimeError("CP-SAT refused a feasible program")
    figures = unit * solver.objective_value, unit * solver.best_objective_bound
    return Outcome(seconds, solver.status_name(status).lower(), *figures)


def _row(
    bench: Bench, name: str, one: Instance, solve: Callable[[Amortizer], Solution], theirs: Outcome
) -> list[str]:
    solve(Amortizer(time_limit=LIMIT))  # Loads the machine code of the stages that it reaches.
    outcomes = []
    for _ in range(min(bench.repeats, MOST_RUNS)):
        start, found = time.perf_counter(), solve(Amortizer(time_limit=LIMIT))
        outcomes.append(
            Outcome(time.perf_counter() - start, found.status, found.value, found.bound)
        )
        if fault := fault_beside(one, found, theirs):
            sys.exit(f"{name}: {fault}")
    longest = max(outcomes)
    row = [name, *longest.cells(), *theirs.cells(), figure(longest.seconds / theirs.seconds)]
    note(" ".join(row))
    return row


def fault_beside(one: Instance, found: Solution, theirs: Outcome) -> str | None:
    """Neither need be optimal, but neither's value may pass the other's bound."""
    if found.status == "infeasible":
        return "falsely infeasible"
    slack = PEER_ERROR * abs(one.gains).sum()
    for value, bound in ((found.value, theirs.bound), (theirs.value, found.bound)):
        if value is not None and bound is not None and value > bound + slack:
            return "a value is beyond a bound"
    return None if found.active is None else fault_of(one, found._asdict(), None, exact=False)


def gaps(bench: Bench) -> None:
    rows = [_gap_row(bench, corpus) for corpus in HARDER if corpus in bench.picked]
    header = (
        "Corpus", "First programs", "Exact", f"`gap={GAP}`", "Faster by", "Worst true loss",
        "CP-SAT, same gap", "Our lead",
    )  # fmt: skip
    print_table(f"`solve_many` within a gap of {GAP:.0%}, microseconds a program", header, rows)


def _gap_row(bench: Bench, corpus: str) -> list[str]:
    instances, maxima = samples.first_programs(bench, corpus)
    instances = samples.affordable_in_python(instances, GAP)
    exact, best = samples.solve_by_class(instances, bench.repeats)
    check_answers(corpus, instances, best, maxima)
    ours, found = samples.solve_by_class(instances, bench.repeats, GAP)
    optima = {one.row: answer["value"] for one, answer in zip(instances, best, strict=True)}
    check_answers(f"{corpus} within a gap", instances, found, optima, GAP)
    loss = max(abs(a["value"] / b["value"] - 1) for a, b in zip(best, found, strict=True))
    peer = partial(peers.one_by_one, partial(peers.cpsat, relative_gap_limit=GAP))
    theirs = race_on(instances, {"": peer}, bench.sample_seconds).timings[""].microseconds
    cells = *map(figure, (exact, ours, exact / ours)), f"{loss:.2%}", figure(theirs)
    return [bench.corpora.label(corpus), f"{len(instances):,}", *cells, figure(theirs / ours)]
