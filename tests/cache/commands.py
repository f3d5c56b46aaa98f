"""Shorthands for the commands that the tests of the cache type."""

import json
from pathlib import Path

from tests.corpora import report, solutions

CACHE = Path(".amortize-cache")
COUNTS = "solver_calls", "lp_calls", "compilations", "failed_compilations", "sources", "f1"


class Commands:
    def __init__(self, amortize):
        self._amortize = amortize

    def run(self, *options, corpus="c.parquet"):
        result = self._amortize(
            "run", corpus, "--out=out", "--force", "--baseline-sample=0", *options
        )
        self.summary = result.stdout
        return report()

    def outcome(self, *options, corpus="c.parquet"):
        """All of a run that must not depend on earlier runs of the same programs."""
        facts = self.run(*options, corpus=corpus)
        assert facts["cache_had_seen_corpus"] is False
        return {name: facts[name] for name in COUNTS}, solutions()

    def compared(self, *options, corpus="c.parquet"):
        self._amortize("compare", corpus, "--no-baseline", *options)
        (folder,) = max(Path("runs").iterdir(), key=lambda run: run.stat().st_mtime).glob("1-*")
        return {name: report(folder)[name] for name in COUNTS}, solutions(folder)

    def info(self):
        return json.loads(self._amortize("cache", "info", "--json").stdout)


def contents():
    return {path.name: path.read_bytes() for path in CACHE.glob("v*")}
