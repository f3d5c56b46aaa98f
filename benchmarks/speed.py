"""The tables of docs/performance.md: amortize and its peers side by side, answers checked.

python -m benchmarks.speed [FOLDER] [--repeats N] [--peer-seconds S] [--only auto|paper|api]
"""

from __future__ import annotations

import argparse
import itertools
import math
import shutil
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer
from benchmarks import harness
from benchmarks.harness import AMORTIZE, figure, median_by, note, print_table
from benchmarks.peers import PEERS, time_peer
from benchmarks.reference import check, read

READ_ONLY = "import sys, pyarrow.parquet as pq; pq.ParquetFile(sys.argv[1]).read()"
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


@dataclass
class Bench:
    corpora: dict[str, Path]
    scratch: Path
    repeats: int
    peer_seconds: float
    optima: dict[str, dict[int, float]] = field(default_factory=dict)

    def peer(self, corpus: str, name: str, instances: list) -> tuple[float, int]:
        """Time a peer on every k-th instance, with k as small as its time allows."""
        probe = instances[:: max(len(instances) // 8, 1)]
        seconds = time_peer(name, probe)[0]
        if seconds * len(instances) > self.peer_seconds and seconds < 0.02:
            # A few instances mostly show the building of models.
            seconds = time_peer(name, instances[:: max(len(instances) // 1000, 1)])[0]
        every = math.ceil(
            seconds * len(instances) / self.peer_seconds / (3 if name == "expert" else 1)
        )
        seconds, values = time_peer(name, instances[::every])
        if name in ("highs", "expert"):  # CP-SAT's defaults are not exact enough to judge by.
            self.optima.setdefault(corpus, {}).update(zip(itertools.count(0, every), values))
        return seconds, every

    def run(self, corpus: str, *options: object, checked: bool = False) -> dict:
        out = self.scratch / "out"
        report = harness.run(out, self.corpora[corpus], *options)
        exact = report["scheme"] not in ("most-frequent", "top-k", "net") and "--eps" not in options
        if checked:
            faults = check(
                self.corpora[corpus], out / "solutions.parquet", self.optima[corpus], exact
            )
            if faults:
                sys.exit(f"{corpus} {options}: {faults[0]}")
        return report

    def auto(self, corpus: str, start: Path | None) -> dict:
        """Run from a copy of the cache `start`, or from an empty one, and return the median run."""
        reports, cache = [], self.scratch / "cache"
        for repeat in range(self.repeats):
            shutil.rmtree(cache, ignore_errors=True)
            if start is not None and start.exists():
                shutil.copytree(start, cache)
            reports.append(self.run(corpus, "--cache", cache, checked=not repeat))
        wall = statistics.median(report["wall"] for report in reports)
        return median_by("inference_seconds", reports) | {"wall": wall}

    def auto_tables(self) -> None:
        peers, results, earlier = [], [], self.scratch / "earlier"
        if "srl-warm" in self.corpora:
            self.run("srl-warm", "--cache", earlier)
        for corpus, path in self.corpora.items():
            note(corpus)
            instances = list(read(path))
            times = {name: self.peer(corpus, name, instances) for name in PEERS}
            cells = (figure(1e6 * s) + (f" (1/{k})" if k > 1 else "") for s, k in times.values())
            peers.append([corpus, f"{len(instances):,}", *cells])
            rivals = {name: seconds for name, (seconds, _) in times.items()}
            if corpus in harness.ALWAYS_SYNTHETIC:
                baseline = self.run(corpus, "--scheme", "baseline", checked=True)
                rivals["baseline"] = baseline["inference_seconds"] / len(instances)
            starts = {"empty": None}
            if corpus in ("srl-warm", "srl-test") and "srl-warm" in self.corpora:
                starts["after a run on srl-warm"] = earlier
            for label, start in starts.items():
                report = self.auto(corpus, start)
                each, best = (
                    report["inference_seconds"] / len(instances),
                    min(rivals, key=rivals.get),
                )
                ratios = (
                    f"{name} {figure(rivals[name] / each)}"
                    for name in dict.fromkeys([best, *rivals.keys() & {"baseline"}])
                )
                shares = (
                    f"{name} {count / len(instances):.1%}"
                    for name, count in report["sources"].items()
                )
                results.append(
                    [
                        corpus,
                        label,
                        figure(1e6 * each),
                        ", ".join(ratios),
                        report["solver_calls"],
                        ", ".join(shares),
                    ]
                )
                if corpus == "srl-warm" and start:
                    self.whole_process(path, report["wall"])
        print_table("Peers, microseconds an instance", ["Corpus", "Instances", *PEERS], peers)
        header = [
            "Corpus",
            "Cache",
            "Microseconds",
            "Times faster than the best peer",
            "Solver calls",
            "Answered by",
        ]
        print_table("auto", header, results)

    def whole_process(self, path: Path, wall: float) -> None:
        command = sys.executable, "-c", READ_ONLY, path
        reading = statistics.median(harness.timed(*command)[0] for _ in range(self.repeats))
        row = [figure(wall), figure(reading), figure(wall / reading)]
        print_table(
            "Whole process, seconds", ["amortize run", "pyarrow, reading only", "Ratio"], [row]
        )

    def paper_tables(self) -> None:
        cache = self.scratch / "warmed"
        harness.timed(*AMORTIZE, "cache", "warm", self.corpora["srl-warm"], "--cache", cache)
        self.peer("srl-test", "expert", list(read(self.corpora["srl-test"])))
        further = [name for name in FURTHER if name != "net" or find_spec("torch")]
        settings = [*PUBLISHED, *(f"{name} --classes key" for name in PUBLISHED), *further]
        reports: dict[str, list[dict]] = {setting: [] for setting in settings}
        common = "--cache", cache, "--read-only-cache", "--baseline-sample", 0, "--scheme"
        for repeat, setting in itertools.product(range(self.repeats), settings):
            note(setting)
            reports[setting].append(
                self.run("srl-test", *common, *setting.split(), checked=not repeat)
            )
        if not reports["thm1"][0]["cache_entries_at_start"]:
            sys.exit("srl-warm and srl-test overlap, so the cache was left out")
        baselines = reports["baseline"] + reports["baseline --classes key"]
        baseline = statistics.median(report["inference_seconds"] for report in baselines)

        def cell(setting: str) -> str:
            report = median_by("inference_seconds", reports[setting])
            clock = (
                1.0 if report["scheme"] == "baseline" else baseline / report["inference_seconds"]
            )
            return f"{figure(report['speedup'])} / {figure(clock)} / {report['f1']:.2f}"

        rows = [[f"`{s}`", cell(s), cell(f"{s} --classes key"), PUBLISHED[s]] for s in PUBLISHED]
        rows += [[f"`{setting}`", cell(setting), "", ""] for setting in further]
        header = ["Scheme", "By constraints", "`--classes key`", "Published"]
        print_table("The paper's schemes: speedup / clock speedup / F1", header, rows)

    def api_table(self) -> None:
        """One call at a time on the commonest SRL class, once `solve_many` has compiled it."""
        instances = list(read(self.corpora["srl-test"]))
        # With a single candidate there is nothing to compile.
        smallest = min(len(one.gains) for one in instances)
        common = statistics.mode(one.constraints for one in instances if len(one.gains) > smallest)
        instances = [one for one in instances if one.constraints is common]
        constraints, amortizer = (
            LinearConstraint(common.matrix, common.lower, common.upper),
            Amortizer(),
        )
        for _ in range(20):
            amortizer.solve_many([one.gains for one in instances], constraints)
        prepared, expert = amortizer.prepare(constraints), PEERS["expert"]
        calls = {
            "expert": lambda gains: expert(gains, common),
            "solve": lambda gains: amortizer.solve(gains, constraints),
            "solve, prepared": lambda gains: amortizer.solve(gains, prepared),
        }
        seconds: dict[str, list[float]] = {name: [] for name in calls}
        for _, name in itertools.product(range(31), calls):
            start = time.perf_counter()
            for one in instances:
                calls[name](one.gains)
            seconds[name].append((time.perf_counter() - start) / len(instances))
        row = [figure(1e6 * statistics.median(times)) for times in seconds.values()]
        header = ["Compiled", *calls]
        print_table(
            "One call, microseconds", header, [[bool(amortizer.counts["compilations"]), *row]]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peer-seconds", type=float, default=10, help="for each peer and corpus")
    parser.add_argument("--only", choices=["auto", "paper", "api"])
    arguments = parser.parse_args()
    harness.describe_machine(arguments.folder)
    with tempfile.TemporaryDirectory() as scratch:
        corpora = harness.find_corpora(arguments.folder, Path(scratch))
        bench = Bench(corpora, Path(scratch), arguments.repeats, arguments.peer_seconds)
        if arguments.only in (None, "auto"):
            bench.auto_tables()
        if arguments.only in (None, "paper") and {"srl-warm", "srl-test"} <= corpora.keys():
            bench.paper_tables()
        if arguments.only in (None, "api") and "srl-test" in corpora:
            bench.api_table()


if __name__ == "__main__":
    main()
