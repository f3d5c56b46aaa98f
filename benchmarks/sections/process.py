"""The whole process on srl-warm after an earlier run, beside one that only reads the file."""

from __future__ import annotations

import statistics
import sys

from benchmarks.bench import Bench
from benchmarks.harness import figure, print_table, timed

READ_ONLY = "import sys, pyarrow.parquet as pq; pq.ParquetFile(sys.argv[1]).read()"


def process(bench: Bench) -> None:
    bench.require("srl-warm")
    earlier, ours, reading = bench.cache_after("srl-warm"), [], []
    for _ in range(bench.repeats):
        report = bench.run("srl-warm", "--cache", bench.new_cache(earlier), sample_baseline=True)
        ours.append(report["wall"])
        reading.append(timed(sys.executable, "-c", READ_ONLY, bench.corpora["srl-warm"])[0])
    whole, floor = statistics.median(ours), statistics.median(reading)
    row = [bench.corpora.label("srl-warm"), *map(figure, (whole, floor, whole / floor))]
    header = ["Corpus", "amortize run", "pyarrow, reading only", "Ratio"]
    print_table("Whole process, seconds", header, [row])
