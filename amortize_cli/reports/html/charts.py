"""The charts of a run's stream, and of how its solutions repeat."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from amortize_cli.reports.html.drawing import Chart, Key, chart, log_ticks, whole_ticks
from amortize_cli.reports.html.evidence import HitRate
from amortize_cli.reports.input_sizes import Ruler
from amortize_cli.reports.redundancy import Ngrams, Redundancy

SKEW_SIZES, SKEW_POINTS = 4, 200
MAX_MARKED_SIZES = 60


def hit_rate_chart(curves: dict[str, HitRate]) -> Chart:
    def draw(keys: list[Key], axes: Axes) -> None:
        for key, curve in zip(keys, curves.values(), strict=True):
            axes.plot(*curve, **key.style, marker=".")
        axes.set(xlabel="Row of the corpus", ylabel="Answered without the solver (%)")
        axes.set(xlim=0, ylim=(-2, 102))
        whole_ticks(axes.xaxis)

    return chart(list(curves), draw)


def size_chart(redundancy: Redundancy, ruler: Ruler) -> Chart:
    variables, instances, solutions = redundancy.by_size()
    sizes = [*map(ruler.size, variables.tolist())]
    series = {"instances": instances, "distinct solutions": solutions}
    return _counts_chart(f"{ruler.unit.capitalize()}s", sizes, series)


def ngram_chart(ngrams: list[Ngrams]) -> Chart:
    lengths, occurrences, distinct = zip(*ngrams, strict=True)
    return _counts_chart("n", lengths, {"occurrences": occurrences, "distinct n-grams": distinct})


def _counts_chart(label: str, sizes: Sequence[int], series: Mapping[str, ArrayLike]) -> Chart:
    def draw(keys: list[Key], axes: Axes) -> None:
        marker = "o" if len(sizes) <= MAX_MARKED_SIZES else None
        for key, counts in zip(keys, series.values(), strict=True):
            axes.plot(sizes, counts, **key.style, marker=marker)
        axes.set(xlabel=label, ylabel="Count", yscale="log", ylim=0.8)
        whole_ticks(axes.xaxis)
        log_ticks(axes.yaxis, whole=True)

    return chart(list(series), draw)


def skew_chart(redundancy: Redundancy, ruler: Ruler) -> Chart:
    sizes, instances, _ = redundancy.by_size()
    commonest = np.sort(sizes[np.argsort(-instances, kind="stable")[:SKEW_SIZES]])

    def draw(keys: list[Key], axes: Axes) -> None:
        for key, size in zip(keys, commonest, strict=True):
            counts = redundancy.counts[redundancy.sizes == size]
            # On a logarithmic axis, a few hundred ranks draw the same curve as all of them.
            ranks = np.unique(np.geomspace(1, len(counts), SKEW_POINTS).round().astype(int))
            axes.plot(ranks, counts[ranks - 1], **key.style, marker="o", markevery=[0])
        axes.set(xlabel="Solutions, most frequent first", ylabel="Instances with that solution")
        axes.set(xscale="log", yscale="log", xlim=0.8, ylim=0.8)
        log_ticks(axes.xaxis, whole=True)
        log_ticks(axes.yaxis, whole=True)

    return chart([*map(ruler.spelled, commonest.tolist())], draw)
