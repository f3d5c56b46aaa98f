"""What the sections share: each corpus's race, and runs of ours whose answers are checked."""

from __future__ import annotations

import hashlib
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from benchmarks import harness
from benchmarks.catalog import Catalog, MissingCorpus
from benchmarks.peers import GENERAL_PEERS
from benchmarks.race import Race, race
from benchmarks.reference import check

SPECIALIST = "specialist"
ALONE = "--no-cache", "--jobs", 1, "--baseline-sample", 0
STEADY_SECONDS = 5  # of inference, over which noise evens out without another run


def fastest(call: Callable[[], Any], count: int, repeats: int) -> tuple[float, Any]:
    """Return the microseconds for each of `count`, and the result."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < STEADY_SECONDS:
        start, result = time.perf_counter(), call()
        times.append(time.perf_counter() - start)
    return 1e6 * min(times) / count, result


@dataclass
class Bench:
    corpora: Catalog
    picked: list[str]
    repeats: int
    peer_seconds: float
    _races: dict[str, Race] = field(default_factory=dict)
    _passed: set[tuple[str, bool, bytes]] = field(default_factory=set)

    @property
    def sample_seconds(self) -> float:
        """For a peer in a table with a row for each of many corpora."""
        return self.peer_seconds / 10

    def require(self, *corpora: str) -> None:
        if missing := [name for name in corpora if name not in self.picked]:
            raise MissingCorpus(" and ".join(missing))

    def race(self, corpus: str) -> Race:
        if corpus not in self._races:
            peers = dict(GENERAL_PEERS)
            if specialist := self.corpora.specialist(corpus):
                peers[SPECIALIST] = specialist
            self._races[corpus] = race(self.corpora[corpus], peers, self.peer_seconds)
        return self._races[corpus]

    def run(
        self, corpus: str, *options: object, exact: bool = True, sample_baseline: bool = False
    ) -> dict:
        """Return the report of one run with one job. A wrong answer ends the benchmark."""
        path, out = self.corpora[corpus], self.corpora.scratch / "out"
        sampling = () if sample_baseline else ("--baseline-sample", 0)
        report = harness.run(out, path, "--jobs", 1, *sampling, *options)
        self.check(corpus, out / "solutions.parquet", exact)
        return report

    def check(self, corpus: str, solutions: Path, exact: bool = True) -> None:
        # Checking takes longer than most runs, and a repeat usually writes the same bytes.
        key = corpus, exact, hashlib.sha256(solutions.read_bytes()).digest()
        if key in self._passed:
            return
        if faults := check(self.corpora[corpus], solutions, self.race(corpus).optima, exact):
            sys.exit(f"{corpus}: {len(faults)} wrong, first {faults[0]}")
        self._passed.add(key)

    def fastest(self, run: Callable[[], dict]) -> dict:
        """Return the report of the fastest of `repeats` runs, or of fewer if they are long."""
        reports: list[dict] = []
        spent = 0.0
        while len(reports) < self.repeats and spent < STEADY_SECONDS:
            reports.append(run())
            spent += reports[-1]["inference_seconds"]
        return min(reports, key=harness.microseconds)

    def new_cache(self, copy_of: Path | None = None) -> Path:
        """Runs add to their cache, so each repeat needs its own to start from the same state."""
        cache = Path(tempfile.mkdtemp(prefix="cache-", dir=self.corpora.scratch))
        if copy_of:
            shutil.copytree(copy_of, cache, dirs_exist_ok=True)
        return cache

    def cache_after(self, corpus: str) -> Path:
        cache = self.new_cache()
        self.run(corpus, "--cache", cache)
        return cache

    def without_cache(self, corpus: str, *options: object) -> dict:
        return self.fastest(lambda: self.run(corpus, "--no-cache", *options))

    def run_here(self, corpus: Path, *options: object) -> tuple[float, list[dict]]:
        """Return the microseconds a program of the command in this process, and its answers."""
        out = self.corpora.scratch / "out"
        report = self.fastest(lambda: harness.run_here(out, corpus, *ALONE, *options))
        return harness.microseconds(report), pq.read_table(out / "solutions.parquet").to_pylist()

    def from_cache(self, corpus: str, start: Path | None) -> dict:
        """Run from a copy of the cache `start`, or from an empty one."""
        return self.fastest(lambda: self.run(corpus, "--cache", self.new_cache(start)))
