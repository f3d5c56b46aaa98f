"""What a cache adds: on new programs of known classes, and on the same programs again."""

from __future__ import annotations

from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.harness import answered_by, figure, microseconds, print_table


def warm(bench: Bench) -> None:
    bench.require("srl-warm", "srl-test")
    earlier = bench.cache_after("srl-warm")
    rows = [
        _compare(bench, corpus, bench.from_cache(corpus, None), earlier)
        for corpus in ("srl-test", "srl-warm")
    ]
    _print("After a run on srl-warm", ("Empty cache, µs", "Warm cache, µs"), rows)


def rerun(bench: Bench) -> None:
    """On a corpus whose solves are dear, since only there can looking up beat solving again."""
    corpus = "drift" if "drift" in bench.corpora.real and "drift" in bench.picked else "set-cover"
    bench.require(corpus)
    caches: list[Path] = []

    def first_run() -> dict:
        caches.append(bench.new_cache())
        return bench.run(corpus, "--cache", caches[-1])

    first = bench.fastest(first_run)
    row = _compare(bench, corpus, first, caches[-1])
    _print("Twice with one cache", ("First run, µs", "Rerun, µs"), [row])


def _compare(bench: Bench, corpus: str, cold: dict, cache: Path) -> list[str]:
    later = bench.from_cache(corpus, cache)
    before, after = microseconds(cold), microseconds(later)
    figures = map(figure, (before, after, before / after))
    calls = f"{later['solver_calls']:,}"
    return [bench.corpora.label(corpus), *figures, calls, answered_by(later["sources"])]


def _print(title: str, times: tuple[str, str], rows: list[list[str]]) -> None:
    print_table(title, ["Corpus", *times, "Ratio", "Solver calls then", "Answered then by"], rows)
