"""`export table` on the answers to srl-warm, beside pandas. Both are whole processes."""

from __future__ import annotations

import json
import sys
from importlib.util import find_spec

import pyarrow.parquet as pq
from pyarrow import csv

from benchmarks.bench import Bench
from benchmarks.catalog import MissingCorpus
from benchmarks.harness import AMORTIZE, figure, print_table, timed

PANDAS = "import sys, pandas; pandas.read_parquet(sys.argv[1]).to_csv(sys.argv[2], index=False)"


def export(bench: Bench) -> None:
    bench.require("srl-warm")
    if not find_spec("pandas"):
        raise MissingCorpus("pandas")
    count = bench.run("srl-warm", "--no-cache")["instances"]
    run, ours, theirs = (bench.corpora.scratch / n for n in ("out", "ours.csv", "pandas.csv"))
    command = *AMORTIZE, "export", "table", run, "-o", ours, "--force"
    seconds, peak = min(timed(*command) for _ in range(bench.repeats))
    # Pandas takes so long that noise evens out in one run.
    its_seconds, its_peak = timed(sys.executable, "-c", PANDAS, run / "solutions.parquet", theirs)

    options = csv.ParseOptions(newlines_in_values=True)
    found, expected = (csv.read_csv(p, parse_options=options).to_pydict() for p in (ours, theirs))
    # Pandas writes a list as NumPy prints it, which cannot be read back.
    expected["active"] = pq.read_table(run / "solutions.parquet")["active"].to_pylist()
    found["active"] = [json.loads(cell) for cell in found["active"]]
    if any(found[name] != expected[name] for name in ("id", "status", "active", "value", "bound")):
        sys.exit("export table: our cells are not the peer's")
    figures = map(figure, (seconds, peak, its_seconds, its_peak, its_seconds / seconds))
    header = "Corpus", "Rows", "`export table`", "MiB", "pandas", "MiB", "Our lead"
    print_table("CSV, seconds", header, [[bench.corpora.label("srl-warm"), f"{count:,}", *figures]])
