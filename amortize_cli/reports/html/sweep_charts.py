"""The charts of rows that differ in one setting."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from amortize_cli.reports.html.drawing import Chart, Key, chart, log_ticks
from amortize_cli.reports.html.point_names import Curve, name_points
from amortize_cli.reports.html.sweeps import Sweep
from amortize_cli.reports.results import Result

# Ties alone move a metric by tenths of a point. On a shorter axis they would look like findings.
LEAST_QUALITY_SPAN = 5.0
LEAST_SPEEDUP_FACTOR = 2.0
LOGARITHMIC_FROM = 20  # the ratio of a setting's largest value to its smallest


class Point(NamedTuple):
    speedup: float
    quality: float  # in percent
    is_measured: bool
    speedup_range: tuple[float, float] | None = None


Place = Callable[[Result], Point]


def trade_off_chart(sweeps: Sequence[Sweep], place: Place, labels: tuple[str, str]) -> Chart:
    def draw(keys: list[Key], axes: Axes) -> None:
        curves = []
        for key, sweep in zip(keys, sweeps, strict=True):
            points = [place(result) for _, result in sweep.points]
            places = np.array([point[:2] for point in points], float)
            _plot(axes, key, places, [point.is_measured for point in points])
            for point in points:
                if point.speedup_range:
                    axes.plot(
                        point.speedup_range, [point.quality] * 2, "|-", color=key.colour, lw=1
                    )
            curves.append(Curve([f"{value:g}" for value, _ in sweep.points], places, key.colour))
        axes.set(xlabel=labels[0], ylabel=labels[1], xscale="log")
        axes.margins(0.1, 0.14)
        axes.set(xlim=_speedup_limits(*axes.get_xlim()), ylim=_quality_limits(*axes.get_ylim()))
        log_ticks(axes.xaxis, whole=False)
        name_points(axes, curves)

    return chart([sweep.label for sweep in sweeps], draw)


def setting_chart(sweeps: Sequence[Sweep], place: Place, quality: str) -> Chart:
    """The sweeps are of one setting."""

    def draw(keys: list[Key], above: Axes, below: Axes) -> None:
        for key, sweep in zip(keys, sweeps, strict=True):
            points = [place(result) for _, result in sweep.points]
            table = np.array(
                [(x, *at[:2]) for (x, _), at in zip(sweep.points, points, strict=True)]
            )
            _plot(above, key, table[:, [0, 2]], [True] * len(points))
            _plot(below, key, table[:, [0, 1]], [point.is_measured for point in points])
        above.margins(y=0.1)
        above.set(ylabel=quality, ylim=_quality_limits(*above.get_ylim()))
        below.set(xlabel=sweeps[0].setting, ylabel="Speedup", yscale="log")
        below.margins(y=0.1)
        below.set(ylim=_speedup_limits(*below.get_ylim()))
        log_ticks(below.yaxis, whole=False)
        least, most = below.xaxis.get_data_interval()
        if least > 0 and most >= LOGARITHMIC_FROM * least:
            below.set(xscale="log")
            log_ticks(below.xaxis, whole=False)

    return chart([sweep.label for sweep in sweeps], draw, panels=2)


def _plot(axes: Axes, key: Key, places: np.ndarray, are_filled: list[bool]) -> None:
    axes.plot(*places.T, **key.style)
    for at, is_filled in zip(places, are_filled, strict=True):
        face = key.colour if is_filled else "white"
        axes.plot(*at, "o", color=key.colour, markerfacecolor=face, markersize=5)


def _quality_limits(low: float, high: float) -> tuple[float, float]:
    """Widen about the middle, but show little beyond 0 and 100."""
    if high - low >= LEAST_QUALITY_SPAN:
        return low, high
    half, margin = LEAST_QUALITY_SPAN / 2, LEAST_QUALITY_SPAN / 8
    middle = min(max((low + high) / 2, half - margin), 100 - half + margin)
    return middle - half, middle + half


def _speedup_limits(low: float, high: float) -> tuple[float, float]:
    widening = max(LEAST_SPEEDUP_FACTOR * low / high, 1) ** 0.5
    return low / widening, high * widening
