"""From matplotlib to inline SVG. Legends and captions are HTML, so they wrap on a narrow screen."""

from __future__ import annotations

import io
import itertools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

# Paul Tol's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#4477aa", "#ee6677", "#228833", "#aa3377", "#ccbb44", "#33bbee", "#ee7733", "#332288")
DASHES = ("solid", "dashed", "dotted")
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


def chart(labels: list[str], draw: Callable[..., None], panels: int = 1) -> Chart:
    """`draw` gets the labels' keys, then the axes of each panel. Panels share their x axis."""
    # Neighbours differ in their dashes too, so that curves which coincide both show.
    keys = list(map(Key, labels, itertools.cycle(COLOURS), itertools.cycle(DASHES)))
    with matplotlib.rc_context():
        # A user's own settings, such as text.usetex, are not meant for this page.
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)  # type: ignore[arg-type]
        figure, text = Figure((5.2, 3.4), layout="constrained"), io.StringIO()
        draw(keys, *figure.subplots(panels, sharex=True, squeeze=False)[:, 0])
        figure.align_ylabels()
        figure.savefig(text, format="svg", transparent=True)
    svg = text.getvalue()
    # Several charts share the page: drop the prologue, and the ids that each would repeat.
    svg = re.sub(r"<metadata>.*?</metadata>", "", svg[svg.index("<svg") :], flags=re.DOTALL)
    return Chart(re.sub(r'<g id="[^"]*"', "<g", svg), keys)


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))


def log_ticks(axis: Axis, whole: bool) -> None:
    """Plain numbers, and enough of them even where the axis spans less than a decade."""
    low, high = axis.get_view_interval()
    if high / low < 5:
        axis.set_major_locator(MaxNLocator(5, integer=whole, min_n_ticks=1))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_formatter(NullFormatter())
