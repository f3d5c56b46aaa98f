"""Naming the points of curves, so that no name covers a point, a curve or another name."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

MARKER_PIXELS = 9
# In points from a marker's centre, and the side of the name that lies there. The best come first.
PLACES = [
    ((x * distance, y * distance), ("right", "center", "left")[x + 1], vertical)
    for distance in (5, 9)
    for x in (0, 1, -1)
    for y, vertical in ((1, "bottom"), (-1, "top"), (0, "center"))
    if x or y
]


class Curve(NamedTuple):
    names: Sequence[str]
    points: np.ndarray  # x and y of each
    colour: str


def name_points(axes: Axes, curves: Sequence[Curve]) -> None:
    """A name that finds no room is left out."""
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    pixels = [axes.transData.transform(curve.points) for curve in curves]
    taken = [Bbox([at, at]).padded(MARKER_PIXELS / 2) for at in np.concatenate(pixels)]
    lines = [axes.transData.transform_path(line.get_path()) for line in axes.lines]
    frame = axes.get_window_extent()
    for curve, own in zip(curves, pixels, strict=True):
        for text, first in _joined(curve.names, own):
            for offset, horizontal, vertical in PLACES:
                name = axes.annotate(text, curve.points[first], offset, textcoords="offset points")
                name.set(ha=horizontal, va=vertical, color=curve.colour, size=8.5, in_layout=False)
                box = name.get_window_extent().padded(1)
                is_inside = all(frame.contains(*corner) for corner in box.get_points())
                crosses = any(line.intersects_bbox(box, filled=False) for line in lines)
                if is_inside and not crosses and not box.count_overlaps(taken):
                    taken.append(box)
                    break
                name.remove()


def _joined(names: Sequence[str], pixels: np.ndarray) -> Iterator[tuple[str, int]]:
    """Neighbours whose markers overlap share a name. Yield each name and its first point."""
    firsts = [0]
    for point, at in enumerate(pixels):
        if np.hypot(*(at - pixels[firsts[-1]])) >= MARKER_PIXELS:
            firsts.append(point)
    for first, stop in itertools.pairwise([*firsts, len(names)]):
        yield "\N{EN DASH}".join(dict.fromkeys((names[first], names[stop - 1]))), first
