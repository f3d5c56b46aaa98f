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
from amortize_cli.reports.html.sweep_charts import Point, setting_chart, trade_off_chart
from amortize_cli.reports.html.sweeps import find_sweeps
from amortize_cli.reports.results import Result, Section

INTRODUCTION = (
    "Speedup is instances over calls of the integer solver. Clock speedup is the baseline's "
    "inference time over the row's. Cache at start counts the entries that a run could reuse. "
    "The paper is Srikumar, Kundu and Roth (2012)."
)
log = logging.getLogger(__name__)


def page(sections: Sequence[Section]) -> str:
    corpora = ", ".join(dict.fromkeys(section.corpus.name for section in sections))
    by_corpus: dict[object, list[Section]] = {}
    for section in sections:
        by_corpus.setdefault(section.corpus.content_hash or section.corpus, []).append(section)
    lines = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta name="generator" content="amortize {__version__}">',
        tag("title", f"amortize: {corpora}"),
        f"<style>{CSS}</style>\n</head>\n<body>",
        tag("h1", "Amortized inference report"),
        tag("p", INTRODUCTION),
        *map(_corpus, by_corpus.values()),
        "</body>\n</html>\n",
    ]
    # As ASCII, the page is right in whatever encoding a pipe gives it.
    return "\n".join(lines).encode("ascii", "xmlcharrefreplace").decode()


def _corpus(sections: list[Section]) -> str:
    """How solutions repeat is a fact of the corpus, so it stands once, after all its tables."""
    problems: list[str] = []
    parts = [tag("h2", sections[0].corpus.title), *(_section(one, problems) for one in sections)]
    results = [result for section in sections for result in section.results]
    if figures := "".join(_redundancy(results, problems)):
        parts += [tag("h3", "How its solutions repeat"), f'<div class="charts">{figures}</div>']
    problems = [f"{problem}, so the charts leave that run out." for problem in problems]
    for problem in (problems := list(dict.fromkeys(problems))):
        log.warning("%s", problem)
    return "<section>\n" + "\n".join([*parts, remarks(problems)]) + "\n</section>"


def _section(section: Section, problems: list[str]) -> str:
    results = section.results
    figures = "".join([*_sweeps(results), *_hit_rate(results, problems)])
    parts = [
        tag("h3", f"Compared in {section.comparison}" if section.comparison else "Runs"),
        table(section),
        remarks(notes(section)),
        tag("h4", "Who answered what"),
        source_bars(results),
        f'<div class="charts">{figures}</div>',
    ]
    return "\n".join(parts)


def _hit_rate(results: list[Result], problems: list[str]) -> Iterator[str]:
    # Curves that coincide would hide each other, so they share a line.
    alike: dict[bytes, dict[str, evidence.HitRate]] = {}
    for result in (row for row in results if row.first.scheme != "baseline"):
        try:
            curve = evidence.hit_rate(result.first)
            alike.setdefault(curve.percent.tobytes(), {})[result.label] = curve
        except InputError as error:
            problems.append(str(error))
    curves = {" = ".join(named): next(iter(named.values())) for named in alike.values()}
    # Level lines would only repeat the bars above.
    if any(curve.varies for curve in curves.values()):
        caption = "Each point is one stretch of the corpus. A rising line is a cache that learns."
        yield figure("Hit rate along the stream", charts.hit_rate_chart(curves), caption)


def _redundancy(results: list[Result], problems: list[str]) -> Iterator[str]:
    # Approximate schemes hand out few solutions, which would overstate the redundancy.
    for result in sorted(results, key=lambda result: result.unproven):
        try:
            redundancy, rows, ruler, ngrams = evidence.solution_counts(result.first)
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
    if ruler == evidence.ONES:
        caption += " The corpus has moved or changed, so sizes are those of the solutions."
    chart = charts.size_chart(redundancy, ruler)
    yield figure("Instances and distinct solutions by size", chart, caption + _after(2))
    caption = (
        f"The commonest sizes. Over all sizes, the most frequent solution answers "
        f"{percent(redundancy.counts[0], redundancy.instances)} of the instances, and "
        f"{redundancy.covering(0.5):,} solution(s) answer half of them."
    )
    chart = charts.skew_chart(redundancy, ruler)
    yield figure("How skewed the solutions are", chart, caption + _after(3))
    if ngrams:
        caption = (
            f"In {ngrams[0].occurrences:,} tagged words, sentence by sentence. "
            "Parts of a solution repeat where the whole does not."
        )
        chart = charts.ngram_chart(ngrams)
        yield figure("Tag n-grams and distinct ones", chart, caption + _after(4))


def _after(number: int) -> str:
    return f" Compare Figure {number} of the paper."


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

    def by_calls(result: Result) -> Point:
        speedup = result.speedup or result.valid_instances
        return Point(speedup, quality(result), bool(result.speedup))

    def by_clock(result: Result) -> Point:
        speedup, is_measured = result.clock_speedup or math.nan, not result.clock_speedup_estimated
        return Point(speedup, quality(result), is_measured, result.clock_range)

    hollow = " A hollow point never called the solver, and is drawn as if it had once."
    hollow *= any(result.speedup is None for result in swept)
    for setting in dict.fromkeys(sweep.setting for sweep in sweeps):
        own = [sweep for sweep in sweeps if sweep.setting == setting]
        caption = f"What each value of --{setting} gains and costs.{hollow}"
        yield figure(
            f"Speedup and {measure} by {setting}",
            setting_chart(own, by_calls, axis),
            caption + _after(5) * (setting == "support"),
        )
    yield figure(
        f"Speedup against {measure}",
        trade_off_chart(sweeps, by_calls, ("Speedup", axis)),
        f"Points are marked with their setting, where there is room.{hollow}",
    )
    if all(result.clock_speedup for result in swept):
        caption = "The same runs, by inference time."
        if any(result.clock_range for result in swept):
            caption += " A bar runs from the slowest repeat to the fastest."
        if any(result.clock_speedup_estimated for result in swept):
            caption += " A hollow point is an estimate."
        chart = trade_off_chart(sweeps, by_clock, ("Clock speedup", axis))
        yield figure(f"Clock speedup against {measure}", chart, caption)
