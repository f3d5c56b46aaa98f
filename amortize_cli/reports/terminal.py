"""Plain-text tables that fit a given width as well as they can."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from itertools import zip_longest

from amortize_cli.reports.cells import (
    Column,
    cells,
    columns,
    folded_heading,
    notes,
    printable,
    shares,
)
from amortize_cli.reports.results import Section

GAP = "  "
# Squeezed below this, the shares read better as a table of their own.
MIN_SHARES_WIDTH = 36
ALGORITHM, CLOCK = 1, 5

Cell = list[str]  # its lines


def render(sections: Sequence[Section], width: int) -> str:
    return "\n".join(_section(section, width) for section in sections)


def grid(named: Sequence[Column], rows: Sequence[Sequence[Cell]]) -> list[str]:
    """Lay out cells of one or more lines. Headings of numbers are folded to save width."""
    headings = [folded_heading(name) if numeric else [name] for name, numeric in named]
    height = max(map(len, headings))
    headings = [[""] * (height - len(heading)) + heading for heading in headings]
    widths = [
        max(len(line) for cell in column for line in cell)
        for column in zip(headings, *rows, strict=True)
    ]
    return [
        GAP.join(
            text.rjust(width) if column.numeric else text.ljust(width)
            for text, width, column in zip(line, widths, named, strict=True)
        ).rstrip()
        for row in [headings, [["-" * width] for width in widths], *rows]
        for line in zip_longest(*row, fillvalue="")
    ]


def wrap(text: str, width: int, indent: str = "") -> list[str]:
    """Wrap at spaces only, so that paths and options can be copied."""
    return textwrap.wrap(
        text,
        max(width, 1),
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _section(section: Section, width: int) -> str:
    rows = [[[text] for text in cells(result)[:-1]] for result in section.results]
    answers = [shares(result) for result in section.results]
    named = columns(section.metric)
    lines = grid(named[:-1], rows)
    room = width - _width(lines) - len(GAP)
    longest = max(len(", ".join(items)) for items in [*answers, [named[-1].heading]])
    if room >= min(longest, MIN_SHARES_WIDTH):
        whole = [[*row, _packed(items, room)] for row, items in zip(rows, answers, strict=True)]
        lines = grid(named, whole)
    else:
        if _width(lines) > width:
            for row in rows:
                row[CLOCK] = row[CLOCK][0].split()
        names = [row[ALGORITHM][0] for row in rows]
        name_room = _width(names) - (_width(grid(named[:-1], rows)) - width)
        for row, name in zip(rows, names, strict=True):
            row[ALGORITHM] = _folded(name, name_room)
        lines = [*grid(named[:-1], rows), "", *_shares_apart(named, names, answers, width)]
    remarks = [line for note in notes(section) for line in wrap(note, width, "  ")]
    blocks = wrap(printable(section.title), width), lines, remarks
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _shares_apart(
    named: Sequence[Column], names: list[str], answers: list[list[str]], width: int
) -> list[str]:
    folded = [_folded(name, width - MIN_SHARES_WIDTH) for name in names]
    room = width - max(map(_width, folded)) - len(GAP)
    rows = [[name, _packed(items, room)] for name, items in zip(folded, answers, strict=True)]
    return grid([named[ALGORITHM], named[-1]], rows)


def _width(lines: list[str]) -> int:
    return max(map(len, lines))


def _folded(name: str, room: int) -> Cell:
    """Put the settings under the scheme, and keep each setting whole."""
    scheme, bracket, settings = name.partition(" (")
    if len(name) <= room or not bracket:
        return [name]
    return [scheme, *(f" {line}" for line in _packed(f"({settings}".split(", "), room - 1))]


def _packed(items: list[str], room: int) -> Cell:
    """Join items with commas, and break lines between items only."""
    if len(", ".join(items)) <= room:
        return [", ".join(items)]
    unbroken = ", ".join(item.replace(" ", "\0") for item in items)
    return [line.replace("\0", " ") for line in wrap(unbroken, room)] or [""]
