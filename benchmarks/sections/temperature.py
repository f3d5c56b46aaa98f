"""The exact theorems' savings as the softmax saturates: the likely gap to the paper's Table 3."""

from __future__ import annotations

import sys
from pathlib import Path

from benchmarks import harness
from benchmarks.bench import Bench
from benchmarks.harness import AMORTIZE, figure, note, print_table, timed
from benchmarks.peers import GENERAL_PEERS
from benchmarks.race import race
from benchmarks.reference import check

FACTORS = (1, 10, 30)  # of the logits
THEOREMS = ("thm1", "thm2", "thm3")


def temperature(bench: Bench) -> None:
    bench.require("srl-warm", "srl-test")
    rows, out = [], bench.corpora.scratch / "out"
    for factor in FACTORS:
        note(f"temperature 1/{factor}")
        warm, test = (_imported(bench, name, 1 / factor) for name in ("srl-warm", "srl-test"))
        cache, optima = bench.new_cache(), race(test, GENERAL_PEERS, bench.peer_seconds).optima
        timed(*AMORTIZE, "cache", "warm", warm, "--cache", cache)
        shared = "--cache", cache, "--read-only-cache", "--classes", "key", "--baseline-sample", 0
        reports = []
        for scheme in THEOREMS:
            reports.append(harness.run(out, test, "--scheme", scheme, *shared))
            if faults := check(test, out / "solutions.parquet", optima):
                sys.exit(f"{scheme} at 1/{factor}: {len(faults)} wrong, first {faults[0]}")
        scores = (f"{figure(report['speedup'])} / {report['f1']:.2f}" for report in reports)
        rows.append([f"1/{factor}" if factor > 1 else 1, *scores])
    title = f"{bench.corpora.label('srl-test')} by key, from a warm cache: speedup / F1"
    print_table(title, ["`--temperature`", *(f"`{name}`" for name in THEOREMS)], rows)


def _imported(bench: Bench, name: str, temperature: float) -> Path:
    corpus = bench.corpora.scratch / f"{name}-tempered.parquet"
    softmax = "--softmax", "--temperature", temperature
    timed(*AMORTIZE, "import", "srl", bench.corpora.scores(name), *softmax, "-o", corpus, "--force")
    return corpus
