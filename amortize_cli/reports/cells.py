"""The words and numbers of a table, before any format escapes them."""

from __future__ import annotations

from typing import NamedTuple

from amortize_cli.formats.metrics import MIXED
from amortize_cli.reports.results import CAVEAT_SIGNS, Result, Section


class Column(NamedTuple):
    heading: str
    numeric: bool


MAX_UNFOLDED = 8
ESTIMATED, MISSING, NO_CALLS = "~", "-", "no calls"
CAVEAT_NOTES = {
    True: "marks figures that rest on the corpus's own earlier answers, which were in the cache.",
    None: "marks figures that may rest on the corpus's own earlier answers: the cache did not say.",
}


def columns(metric: str) -> tuple[Column, ...]:
    return (
        Column("Type", False),
        Column("Algorithm", False),
        Column("Instances", True),
        Column("Solver calls", True),
        Column("Speedup", True),
        Column("Clock speedup", True),
        Column(metric, True),
        Column("Cache at start", True),
        Column("Answered by", False),
    )


def folded_heading(heading: str) -> list[str]:
    """Split a long heading of numbers over two lines, to save width."""
    return heading.rsplit(" ", 1) if len(heading) > MAX_UNFOLDED else [heading]


def printable(text: str) -> str:
    """Spell out line breaks, terminal escapes and undecodable bytes, which names may hold."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def percent(part: float, whole: float) -> str:
    """Round a share, but never to all or nothing unless it is."""
    share = 100 * part / whole if whole else 0.0
    if 0 < share < 0.05:
        return "<0.1%"
    if 99.95 <= share < 100:
        return ">99.9%"
    return f"{share:.0f}%" if share in (0, 100) else f"{share:.1f}%"


def count(number: float) -> str:
    return f"{number:,.0f}" if number == int(number) else f"{number:,.1f}"


def ratio(number: float) -> str:
    if number < 0.1:
        return f"{number:.2g}"
    return f"{number:,.0f}" if number >= 1000 else f"{number:.{1 if number >= 100 else 2}f}"


def shares(result: Result) -> list[str]:
    total = sum(result.sources.values())
    return [f"{printable(name)} {percent(rows, total)}" for name, rows in result.sources.items()]


def cells(result: Result) -> list[str]:
    clock, f1 = result.clock_speedup, result.accuracy("f1")
    figures = [
        NO_CALLS if result.speedup is None else ratio(result.speedup),
        MISSING if clock is None else ESTIMATED * result.clock_speedup_estimated + ratio(clock),
        MISSING if f1 is None else f"{f1:.2f}",
    ]
    speedup, clock_speedup, quality = (
        figure if figure == MISSING else figure + result.caveat for figure in figures
    )
    if ends := result.clock_range:
        clock_speedup += f" ({ratio(ends[0])}-{ratio(ends[1])})"
    return [
        "exact" if result.exact else "approx.",
        printable(result.label),
        count(result.first.instances),
        count(result.solver_calls),
        speedup,
        clock_speedup,
        quality,
        count(result.first.cache_entries_at_start),
        ", ".join(shares(result)) or MISSING,
    ]


def notes(section: Section) -> list[str]:
    return [*reading_notes(section), *working_notes(section)]


def reading_notes(section: Section) -> list[str]:
    """Say whatever a reader needs so as not to misread this table."""
    results, found = section.results, []
    for seen, note in CAVEAT_NOTES.items():
        if any(result.first.cache_had_seen_corpus is seen for result in results):
            found.append(f"{CAVEAT_SIGNS[seen]} {note}")
    repeats = sorted({len(result.runs) for result in results})
    if repeats[-1] > 1:
        span = f"{repeats[0]} to {repeats[-1]}" if len(repeats) > 1 else repeats[0]
        found.append(f"Each row is the mean of {span} runs.")
    if any(result.clock_range for result in results):
        found.append("In brackets are the clock speedups of the slowest and the fastest run.")
    if any(result.speedup is None for result in results):
        found.append(f"A run with {NO_CALLS} never needed the solver, so its speedup has no value.")
    if any(result.clock_speedup_estimated for result in results):
        found.append(f"{ESTIMATED} marks an estimate from timing the baseline on a sample.")
    for result in results:
        if result.unproven and not result.approximate_by_design:
            found.append(f"{result.label} left {count(result.unproven)} answer(s) unproven.")
            found += _gap_note(result)
        if result.first.settings.get("best"):
            later = result.unproven_later_ranks
            note = f"{result.label} gave {count(result.answers)} answers"
            note += f", and left {count(later)} later rank(s) unproven" * bool(later)
            found.append(f"{note}. Its other counts and its metric are those of rank 1.")
        if section.metric == MIXED:
            figures = (f"{name} {f:.2f}{result.caveat}" for name, f in result.metrics.items())
            found.append(f"{result.label} has {', '.join(figures)}, each on its own rows.")
    if invalid := max(result.statuses.get("invalid", 0) for result in results):
        found.append(f"The {count(invalid)} invalid row(s) do not count towards the speedup.")
    return [printable(note) for note in found]


def working_notes(section: Section) -> list[str]:
    """Loose bounds, folders and advice: for whoever made the runs, not for a paper's reader."""
    results = section.results
    found = [note for row in results if row.approximate_by_design for note in _gap_note(row)]
    if any(result.clock_speedup is None or result.clock_speedup_estimated for result in results):
        found.append("To measure clock speedups, run the corpus with --scheme baseline too.")
    shown = {result.first.folder.resolve() for result in results}
    baselines = dict.fromkeys(row.baseline.first.folder for row in results if row.baseline)
    if len(baselines) > 1 or any(folder.resolve() not in shown for folder in baselines):
        found.append(f"Clock speedups are against {' and '.join(map(str, baselines))}.")
    found += [f"[{result.mark}] is {result.first.folder}" for result in results if result.mark]
    return [printable(note) for note in found]


def _gap_note(result: Result) -> list[str]:
    if not (result.unproven and result.gaps):
        return []
    return [f"Gap of {result.label}: {result.gaps.describe(result.statuses.get('unknown', 0))}."]
