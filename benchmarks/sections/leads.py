"""The main table: amortize against the best peers of each corpus. And each peer's own time."""

from __future__ import annotations

import statistics
from collections.abc import Mapping
from dataclasses import dataclass

from benchmarks.bench import SPECIALIST, Bench
from benchmarks.catalog import RARELY_REPEATED
from benchmarks.harness import answered_by, figure, microseconds, note, print_table
from benchmarks.peers import GENERAL_PEERS
from benchmarks.race import Timing

HEADER = (
    "Corpus", "Programs", "Ours, µs", "Best general peer", "Its µs", "Our lead",
    "Specialist, µs", "Our lead", "Solver calls", "Answered by",
)  # fmt: skip


@dataclass(frozen=True)
class Standing:
    report: dict
    general: dict[str, float]  # peer -> microseconds
    specialist: float | None

    def lead_over(self, *rivals: float | None) -> float:
        return min(rival for rival in rivals if rival is not None) / microseconds(self.report)

    @property
    def general_lead(self) -> float:
        return self.lead_over(*self.general.values())

    @property
    def lead(self) -> float:
        return self.lead_over(*self.general.values(), self.specialist)

    def cells(self) -> list[str]:
        best = min(self.general, key=self.general.__getitem__)
        general = best, figure(self.general[best]), figure(self.general_lead)
        specialist = "", ""
        if self.specialist is not None:
            specialist = figure(self.specialist), figure(self.lead_over(self.specialist))
        return [
            f"{self.report['instances']:,}",
            figure(microseconds(self.report)),
            *general,
            *specialist,
            f"{self.report['solver_calls']:,}",
            answered_by(self.report["sources"]),
        ]


def standing(bench: Bench, corpus: str) -> Standing:
    times = {name: timing.microseconds for name, timing in bench.race(corpus).timings.items()}
    specialist = times.pop(SPECIALIST, None)
    if corpus in RARELY_REPEATED and bench.corpora.scale == 1:
        # Where models are hardly reused, our own plain use of CP-SAT can beat every peer.
        times["baseline"] = microseconds(bench.run(corpus, "--no-cache", "--scheme", "baseline"))
    return Standing(bench.without_cache(corpus), times, specialist)


def summary(leads: Mapping[str, float]) -> str:
    worst, best = min(leads, key=leads.__getitem__), max(leads, key=leads.__getitem__)
    return (
        f"worst {figure(leads[worst])} on {worst}, "
        f"geometric mean {figure(statistics.geometric_mean(leads.values()))}, "
        f"best {figure(leads[best])} on {best}"
    )


def leads(bench: Bench) -> None:
    standings = {}
    for corpus in bench.picked:
        standings[bench.corpora.label(corpus)] = latest = standing(bench, corpus)
        note(f"{corpus}: lead {figure(latest.lead)}")
    print_table("Leads", HEADER, ([label, *one.cells()] for label, one in standings.items()))
    over_all = summary({label: one.lead for label, one in standings.items()})
    over_general = summary({label: one.general_lead for label, one in standings.items()})
    print(f"\nOur lead over the best peer of each corpus, specialists included: {over_all}.")
    print(f"Over the best general peer: {over_general}.", flush=True)


def peers(bench: Bench) -> None:
    def cell(timing: Timing | None) -> str:
        return f"{figure(timing.microseconds)} ({len(timing.gains):,})" if timing else ""

    names = [*GENERAL_PEERS, SPECIALIST]
    rows = (
        [bench.corpora.label(corpus), *(cell(bench.race(corpus).timings.get(n)) for n in names)]
        for corpus in bench.picked
    )
    print_table("The peers: microseconds a program (programs timed)", ["Corpus", *names], rows)
