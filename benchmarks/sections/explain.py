"""`explain` beside CP-SAT. HiGHS's IIS is of the LP, which these programs leave feasible."""

from __future__ import annotations

import sys

import numpy as np

from amortize_cli import Amortizer
from benchmarks import conflicts, hard, peers
from benchmarks.bench import Bench, fastest
from benchmarks.harness import figure, print_table

SIZES = (100, 5), (1000, 21), (5000, 51)  # rows, and those of the planted conflict


def explain(bench: Bench) -> None:
    rng = np.random.default_rng(bench.corpora.seed)
    Amortizer().explain(hard.odd_cycle(rng, *SIZES[0]).constraints)  # Loads the machine code.
    rows = [_row(bench, rng, *size) for size in SIZES]
    header = "Rows", "`explain`", "Rows named", "CP-SAT", "Rows named", "Our lead"
    print_table("Minimal conflicts of synthetic programs, milliseconds", header, rows)
    print("\nCP-SAT gives a core of assumptions, whose rows are then dropped in turn.", flush=True)


def _row(bench: Bench, rng: np.random.Generator, height: int, cycle: int) -> list[object]:
    (block,) = bench.corpora.arranged([hard.odd_cycle(rng, height, cycle)])
    k = block.instances()[0].constraints
    ours, found = fastest(lambda: Amortizer().explain(block.constraints), 1, bench.repeats)
    with peers.models_built(()):
        switched, named = conflicts.with_switches(k), found.constraints
        theirs, core = fastest(lambda: conflicts.minimal_conflict(k, switched), 1, 1)
        if conflicts.can_hold(k, named) or conflicts.reduced(k, named) != named:
            sys.exit(f"explain on {height} rows: not a minimal conflict")
    cells = figure(ours / 1e3), len(named), figure(theirs / 1e3), len(core)
    return [f"{height:,}", *cells, figure(theirs / ours)]
