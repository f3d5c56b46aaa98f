"""The few lines that a run prints when it ends."""

from __future__ import annotations

from typing import Any

from amortize_cli.reports.runs import had_seen_corpus, metrics_of

CAVEATS = {
    True: "from this corpus's own earlier answers",
    None: "perhaps from this corpus's own earlier answers",
}


def summary(report: dict[str, Any], entries_left_out: int = 0) -> str:
    def listed(counts: dict[str, int]) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in counts.items())

    calls = f"{report['solver_calls']:,}"
    if report["speedup"] is not None:
        calls += f" (speedup {report['speedup']:,.2f})"
    inference = f"{report['inference_seconds']:.3g} s"
    if report["clock_speedup_estimated"]:
        inference += f" (clock speedup about {report['clock_speedup']:,.1f}, estimated)"
    figures = [f"Solver calls: {calls}", f"Inference: {inference}"]
    figures += [f"{name}: {figure:.2f}" for name, figure in metrics_of(report).items()]
    if (seen := had_seen_corpus(report)) is not False:
        figures = [f"{figure}, {CAVEATS[seen]}" for figure in figures]
    lines = [
        f"Programs: {report['instances']:,} ({listed(report['statuses'])})",
        f"Answered by: {listed(report['sources']) or 'nothing'}",
        *figures,
        f"Cache: {_cache(report['cache_entries_at_start'], seen, entries_left_out)}",
    ]
    return "\n".join(lines)


def _cache(entries: int, seen: bool | None, left_out: int) -> str:
    text = f"warm ({entries:,} entries at the start)" if entries or seen is not False else "cold"
    if seen is None:
        text += "; not all of it says which corpus it came from"
    if left_out:
        text += f"; left out {left_out:,} entries that this corpus taught it, or may have"
    return text
