"""The charts, as inline SVG. Legends and captions are HTML, so they wrap on a narrow screen."""

from __future__ import annotations

import io
import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from matplotlib.transforms import Bbox

from amortize_cli.reports.html.evidence import HitRate
from amortize_cli.reports.html.sweeps import Sweep
from amortize_cli.reports.redundancy import Redundancy
from amortize_cli.reports.results import Result

# Paul Tol's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#4477aa", "#ee6677", "#228833", "#aa3377", "#ccbb44", "#33bbee", "#ee7733", "#332288")
DASHES = ("solid", "dashed", "dotted")
SKEW_SIZES, SKEW_POINTS = 4, 200
MAX_MARKED_SIZES = 60
STYLE = {
    "svg.fonttype": "none",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#888888",
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8e8e8",
    "lines.markersize": 4,
}


class Key(NamedTuple):
    label: str
    colour: str
    dashes: str

    @property
    def style(self) -> dict[str, Any]:
        return {"color": self.colour, "linestyle": self.dashes}


class Chart(NamedTuple):
    svg: str
    legend: list[Key]


def hit_rate_chart(curves: dict[str, HitRate]) -> Chart:
    def draw(axes: Axes, keys: list[Key]) -> None:
        for key, curve in zip(keys, curves.values(), strict=True):
            axes.plot(*curve, **key.style, marker=".")
        axes.set(xlabel="Row of the corpus", ylabel="Answered without the solver (%)")
        axes.set(xlim=0, ylim=(-2, 102))
        _whole_ticks(axes.xaxis)

    return _chart(list(curves), draw)


def size_chart(redundancy: Redundancy, size_label: str) -> Chart:
    def draw(axes: Axes, keys: list[Key]) -> None:
        sizes, *series = redundancy.by_size()
        marker = "o" if len(sizes) <= MAX_MARKED_SIZES else None
        for key, counts in zip(keys, series, strict=True):
            axes.plot(sizes, counts, **key.style, marker=marker)
        axes.set(xlabel=size_label, ylabel="Count", yscale="log", ylim=0.8)
        _whole_ticks(axes.xaxis)
        _log_ticks(axes.yaxis, whole=True)

    return _chart(["instances", "distinct solutions"], draw)


def skew_chart(redundancy: Redundancy, size_unit: str) -> Chart:
    sizes, instances, _ = redundancy.by_size()
    commonest = np.sort(sizes[np.argsort(-instances, kind="stable")[:SKEW_SIZES]])

    def draw(axes: Axes, keys: list[Key]) -> None:
        for key, size in zip(keys, commonest, strict=True):
            counts = redundancy.counts[redundancy.sizes == size]
            # On a logarithmic axis, a few hundred ranks draw the same curve as all of them.
            ranks = np.unique(np.geomspace(1, len(counts), SKEW_POINTS).round().astype(int))
            axes.plot(ranks, counts[ranks - 1], **key.style, marker="o", markevery=[0])
        axes.set(xlabel="Solutions, most frequent first", ylabel="Instances with that solution")
        axes.set(xscale="log", yscale="log", xlim=0.8, ylim=0.8)
        _log_ticks(axes.xaxis, whole=True)
        _log_ticks(axes.yaxis, whole=True)

    return _chart([f"{size:,} {size_unit}" for size in commonest.tolist()], draw)


def sweep_chart(
    sweeps: Sequence[Sweep],
    place: Callable[[Result], tuple[float, float, bool]],
    labels: tuple[str, str],
) -> Chart:
    """`place` gives a row's speedup, its quality, and whether that speedup was measured."""

    def draw(axes: Axes, keys: list[Key]) -> None:
        names = []
        for key, sweep in zip(keys, sweeps, strict=True):
            points = [place(result) for _, result in sweep.points]
            speedups, qualities, _ = zip(*points, strict=True)
            axes.plot(speedups, qualities, **key.style)
            for (value, _), (x, y, measured) in zip(sweep.points, points, strict=True):
                face = key.colour if measured else "white"
                axes.plot(x, y, "o", color=key.colour, markerfacecolor=face, markersize=5)
                names.append((f"{value:g}", x, y, key.colour))
        axes.set(xlabel=labels[0], ylabel=labels[1], xscale="log")
        axes.margins(0.1, 0.14)
        _log_ticks(axes.xaxis, whole=False)
        _name_points(axes, names)

    return _chart([sweep.label for sweep in sweeps], draw)


def _name_points(axes: Axes, names: list[tuple[str, float, float, str]]) -> None:
    """Put each name on the first side of its point where it covers no other name."""
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    taken: list[Bbox] = []
    for text, x, y, colour in names:
        for offset in ((0, 9), (0, -10), (0, 19), (0, -20)):
            name = axes.annotate(
                text, (x, y), offset, textcoords="offset points", ha="center", va="center"
            )
            name.set(color=colour, fontsize=8.5, in_layout=False)
            if not (box := name.get_window_extent().padded(1)).count_overlaps(taken):
                taken.append(box)
                break
            name.remove()


def _chart(labels: list[str], draw: Callable[[Axes, list[Key]], None]) -> Chart:
    # Neighbours differ in their dashes too, so that curves which coincide both show.
    keys = list(map(Key, labels, itertools.cycle(COLOURS), itertools.cycle(DASHES)))
    with matplotlib.rc_context():
        # A user's own settings, such as text.usetex, are not meant for this page.
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)  # type: ignore[arg-type]
        figure, text = Figure((5.2, 3.4), layout="constrained"), io.StringIO()
        draw(figure.add_subplot(), keys)
        figure.savefig(text, format="svg", transparent=True)
    svg = text.getvalue()
    # Several charts share the page: drop the prologue, and the ids that each would repeat.
    svg = re.sub(r"<metadata>.*?</metadata>", "", svg[svg.index("<svg") :], flags=re.DOTALL)
    return Chart(re.sub(r'<g id="[^"]*"', "<g", svg), keys)


def _whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))


def _log_ticks(axis: Axis, whole: bool) -> None:
    """Plain numbers, and enough of them even where the axis spans less than a decade."""
    low, high = axis.get_view_interval()
    if high / low < 5:
        axis.set_major_locator(MaxNLocator(5, integer=whole, min_n_ticks=1))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_formatter(NullFormatter())
