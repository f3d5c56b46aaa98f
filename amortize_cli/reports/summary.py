"""The few lines that a run prints when it ends."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

from amortize_cli.reports.runs import gaps_of, had_seen_corpus, metrics_of
from amortize_cli.runs.options import RunOptions, is_pipe

CAVEATS = {
    True: "from this corpus's own earlier answers",
    None: "perhaps from this corpus's own earlier answers",
}


def summary(report: dict[str, Any], options: RunOptions, entries_left_out: int = 0) -> str:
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
        *_answers(report),
        f"Answered by: {listed(report['sources']) or 'nothing'}",
        *figures,
        f"Cache: {_cache(report['cache_entries_at_start'], seen, entries_left_out)}",
    ]
    if report["statuses"].get("infeasible"):
        lines.append(_why_infeasible(options, report.get("first_infeasible_id")))
    return "\n".join(lines)


def _answers(report: dict[str, Any]) -> list[str]:
    lines, statuses = [], report["statuses"]
    if best := report.get("settings", {}).get("best"):
        lines.append(f"Answers: {report['answers']:,}, up to {best:,} for each program")
        if later := report["unproven_later_ranks"]:
            lines[0] += f"; {later:,} later rank(s) are unproven"
    if statuses.keys() & {"feasible", "unknown"} and (gaps := gaps_of(report)):
        lines.append(f"Gap: {gaps.describe(statuses.get('unknown', 0))}")
    return lines


def _why_infeasible(options: RunOptions, first_id: str | None) -> str:
    def typed(path: Path, stand_in: str) -> str:
        return stand_in if is_pipe(path) else "./" * str(path).startswith("-") + str(path)

    words = ["amortize", "explain", *(typed(path, "CORPUS") for path in options.corpus)]
    if options.constraints:
        words += ["--constraints", typed(options.constraints, "TABLE")]
    words += [word for name in options.keep for word in ("--keep", name)]
    words += ["--on-error", "skip"] * (options.on_error == "skip")
    words += [] if first_id is None else ["--id", first_id]
    first = "save the piped input to a file and " * any(map(is_pipe, options.inputs))
    return f"To see why a program is infeasible, {first}run: {shlex.join(words)}"


def _cache(entries: int, seen: bool | None, left_out: int) -> str:
    text = f"warm ({entries:,} entries at the start)" if entries or seen is not False else "cold"
    if seen is None:
        text += "; not all of it says which corpus it came from"
    if left_out:
        text += f"; left out {left_out:,} entries that this corpus taught it, or may have"
    return text
