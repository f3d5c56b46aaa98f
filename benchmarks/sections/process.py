"""The whole process, beside one that only imports our libraries or only reads the corpus."""

from __future__ import annotations

import statistics
import sys

from amortize_cli.base.machine_code.precompile import precompile
from benchmarks.bench import Bench
from benchmarks.harness import figure, print_table, timed

RUNS = 5
ONLY_IMPORTS = "import numba, pyarrow.parquet"
ONLY_READS = "import sys, pyarrow.parquet as pq; pq.ParquetFile(sys.argv[1]).read()"
CASES = (
    ("srl-test", "The default command", True, "Imports numba and pyarrow.parquet", ONLY_IMPORTS),
    ("srl-warm", "`--baseline-sample 0`", False, "Reads the file with pyarrow", ONLY_READS),
)


def process(bench: Bench) -> None:
    bench.require("srl-test", "srl-warm")
    precompile()
    rows = []
    for corpus, command, samples, peer, script in CASES:
        # Each side runs in a block after a warm-up. Taking turns would slow the reader fourfold on
        # a virtual machine that hands idle pages back to its host.
        ours = [
            bench.run(corpus, "--cache", bench.new_cache(), sample_baseline=samples)["wall"]
            for _ in range(1 + RUNS)
        ]
        theirs = [timed(sys.executable, "-c", script, bench.corpora[corpus])[0] for _ in ours]
        whole, floor = statistics.median(ours[1:]), statistics.median(theirs[1:])
        label = bench.corpora.label(corpus)
        rows.append([label, command, figure(whole), peer, figure(floor), figure(whole / floor)])
    header = ["Corpus", "Run", "Seconds", "A process that only", "Seconds", "Ratio"]
    print_table("The whole process", header, rows)
