"""One self-contained page: no script, and nothing loaded from anywhere."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator, Sequence

from amortize_cli import __version__
from amortize_cli.base.errors import InputError
from amortize_cli.reports.cells import notes, percent
from amortize_cli.reports.html import charts, evidence
from amortize_cli.reports.html.elements import figure, remarks, source_bars, table, tag
from amortize_cli.reports.html.style import CSS
from amortize_cli.reports.html.sweeps import find_sweeps
from amortize_cli.reports.results import Result, Section

INTRODUCTION = (
    "Speedup is instances over calls of the integer solver. Clock speedup is the baseline's "
    "inference time over the row's. Cache at start counts the entries that a run could reuse."
)
log = logging.getLogger(__name__)


def page(sections: Sequence[Section]) -> str:
    corpora = ", ".join(dict.fromkeys(section.corpus.name for section in sections))
    lines = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta name="generator" content="amortize {__version__}">',
        tag("title", f"amortize: {corpora}"),
        f"<style>{CSS}</style>\n</head>\n<body>",
        tag("h1", "Amortized inference report"),
        tag("p", INTRODUCTION),
        *map(_section, sections),
        "</body>\n</html>\n",
    ]
    # As ASCII, the page is right in whatever encoding a pipe gives it.
    return "\n".join(lines).encode("ascii", "xmlcharrefreplace").decode()


def _section(section: Section) -> str:
    results, problems = section.results, list[str]()
    figures = [*_sweeps(results), *_redundancy(results, problems), *_hit_rate(results, problems)]
    problems = [f"{problem}, so the charts leave that run out." for problem in problems]
    for problem in (problems := list(dict.fromkeys(problems))):
        log.warning("%s", problem)
    parts = [
        tag("h2", section.title),
        table(section),
        remarks(notes(section) + problems),
        tag("h3", "Who answered what"),
        source_bars(results),
        f'<div class="charts">{"".join(figures)}</div>',
    ]
    return "<section>\n" + "\n".join(parts) + "\n</section>"


def _hit_rate(results: list[Result], problems: list[str]) -> Iterator[str]:
    curves = {}
    # The baseline's rate is 0 by definition, and is drawn only for want of any other.
    for result in [row for row in results if row.first.scheme != "baseline"] or results:
        try:
            curves[result.label] = evidence.hit_rate(result.first)
        except InputError as error:
            problems.append(str(error))
    if curves:
        caption = "Each point is one stretch of the corpus. A rising line is a cache that learns."
        yield figure("Hit rate along the stream", charts.hit_rate_chart(curves), caption)


def _redundancy(results: list[Result], problems: list[str]) -> Iterator[str]:
    # Approximate schemes hand out few solutions, which would overstate the redundancy.
    for result in sorted(results, key=lambda result: result.unproven):
        try:
            redundancy, rows, sized_by_corpus = evidence.solution_counts(result.first)
            break
        except InputError as error:
            problems.append(str(error))
    else:
        return
    if not redundancy.instances:
        return
    caption = f"{redundancy.instances:,} answers of {result.label}"
    caption += f", from the first {rows:,} rows," * (rows < result.first.instances)
    caption += f" hold {len(redundancy.counts):,} distinct solutions."
    if result.unproven:
        caption += " Some are unproven, so the true optima may repeat less."
    if not sized_by_corpus:
        caption += " The corpus has moved or changed, so sizes are those of the solutions."
    unit = "variables" if sized_by_corpus else "variables set to 1"
    chart = charts.size_chart(redundancy, unit.capitalize())
    yield figure("Instances and distinct solutions by size", chart, caption)
    caption = (
        f"The commonest sizes. Over all sizes, the most frequent solution answers "
        f"{percent(redundancy.counts[0], redundancy.instances)} of the instances, and "
        f"{redundancy.covering(0.5):,} solution(s) answer half of them."
    )
    yield figure("How skewed the solutions are", charts.skew_chart(redundancy, unit), caption)


def _sweeps(results: list[Result]) -> Iterator[str]:
    if not (sweeps := find_sweeps([result for result in results if result.valid_instances])):
        return
    swept = [result for sweep in sweeps for _, result in sweep.points]
    has_f1 = all(result.accuracy("f1") is not None for result in swept)
    metric = swept[0].first.metric
    measure, axis = (metric, metric) if has_f1 else ("proven answers", "Answers proven (%)")

    def quality(result: Result) -> float:
        proven = 100 * (1 - result.unproven / result.valid_instances)
        return (result.accuracy("f1") or 0.0) if has_f1 else proven

    def by_calls(result: Result) -> tuple[float, float, bool]:
        return result.speedup or result.valid_instances, quality(result), bool(result.speedup)

    def by_clock(result: Result) -> tuple[float, float, bool]:
        return result.clock_speedup or math.nan, quality(result), not result.clock_speedup_estimated

    caption = "Points are marked with their setting, where there is room."
    hollow = " A hollow point never called the solver, and is drawn as if it had once."
    yield figure(
        f"Speedup against {measure}",
        charts.sweep_chart(sweeps, by_calls, ("Speedup", axis)),
        caption + hollow * any(result.speedup is None for result in swept),
    )
    if all(result.clock_speedup for result in swept):
        hollow = " A hollow point is an estimate."
        yield figure(
            f"Clock speedup against {measure}",
            charts.sweep_chart(sweeps, by_clock, ("Clock speedup", axis)),
            "The same runs, by inference time."
            + hollow * any(result.clock_speedup_estimated for result in swept),
        )
