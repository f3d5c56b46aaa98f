"""The paper's schemes on srl-test, each from the cache that srl-warm leaves."""

from __future__ import annotations

import itertools
import statistics
import sys
from importlib.util import find_spec

from benchmarks.bench import Bench
from benchmarks.harness import AMORTIZE, figure, median_by, note, print_table, timed

# The paper's Table 3: options -> its speedup, clock speedup and F1.
PUBLISHED = {
    "baseline": "1.00 / 1.00 / 75.85",
    "thm1": "2.44 / 1.54 / 75.90",
    "thm2": "2.18 / 1.14 / 75.79",
    "thm3": "2.50 / 1.36 / 75.77",
    "most-frequent": "1.86 / 1.57 / 62.00",
    "top-k": "1.86 / 1.58 / 70.06",
    "thm1 --eps 0.3": "3.19 / 1.81 / 75.76",
    "thm3 --eps 0.3": "3.25 / 1.50 / 75.46",
}
FURTHER = ("thm1 --normalize", "thm3 --normalize", "margin", "net", "auto")
APPROXIMATE = {"most-frequent", "top-k", "net", "--eps"}


def paper(bench: Bench) -> None:
    bench.require("srl-warm", "srl-test")
    cache = bench.new_cache()
    timed(*AMORTIZE, "cache", "warm", bench.corpora["srl-warm"], "--cache", cache)
    further = [name for name in FURTHER if name != "net" or find_spec("torch")]
    settings = [*PUBLISHED, *(f"{name} --classes key" for name in PUBLISHED), *further]
    reports: dict[str, list[dict]] = {setting: [] for setting in settings}
    # The settings take turns, so that a slow minute of the machine falls on all of them.
    for _, setting in itertools.product(range(bench.repeats), settings):
        note(setting)
        words = "--cache", cache, "--read-only-cache", "--scheme", *setting.split()
        reports[setting].append(bench.run("srl-test", *words, exact=APPROXIMATE.isdisjoint(words)))
    if not reports["thm1"][0]["cache_entries_at_start"]:
        sys.exit("srl-warm and srl-test overlap, so the cache was left out")
    baselines = reports["baseline"] + reports["baseline --classes key"]
    baseline = statistics.median(report["inference_seconds"] for report in baselines)

    def cell(setting: str) -> str:
        report = median_by("inference_seconds", reports[setting])
        clock = 1.0 if report["scheme"] == "baseline" else baseline / report["inference_seconds"]
        return f"{figure(report['speedup'])} / {figure(clock)} / {report['f1']:.2f}"

    rows = [[f"`{s}`", cell(s), cell(f"{s} --classes key"), PUBLISHED[s]] for s in PUBLISHED]
    rows += [[f"`{setting}`", cell(setting), "", ""] for setting in further]
    header = ["Scheme", "By constraints", "`--classes key`", "Published"]
    print_table("The paper's schemes: speedup / clock speedup / F1", header, rows)
