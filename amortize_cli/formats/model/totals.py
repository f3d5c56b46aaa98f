"""Telling a spreadsheet's rows of totals from its objectives."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

_LABEL = re.compile(r"\s*((grand |sub-?)?totals?|sum|all)\s*:?\s*", re.IGNORECASE)
# A sheet is saved as it is shown, so the parts of a total may have been rounded.
_ROUNDING = 0.05

logger = logging.getLogger(__name__)


class Line(NamedTuple):
    place: str
    id: str | None
    notes: list[str]  # the cells that are no coefficient
    numbers: np.ndarray

    @property
    def is_called_total(self) -> bool:
        return any(map(_LABEL.fullmatch, self.notes))

    @property
    def is_unnamed(self) -> bool:
        return self.id is not None and not "".join(self.notes).strip()


class _Sum(NamedTuple):
    lines: int = 0
    total: np.ndarray = np.zeros(1)

    def plus(self, line: Line) -> _Sum:
        if line.is_called_total:
            return self
        return _Sum(self.lines + 1, self.total + np.nan_to_num(line.numbers, posinf=0, neginf=0))

    def is_shown_by(self, line: Line) -> bool:
        slack = _ROUNDING * abs(self.total).max() if self.lines > 1 else 0
        return self.lines > 0 and bool((abs(line.numbers - self.total) <= slack).all())


def without_totals(read: Callable[[], Iterator[Line]]) -> Iterator[Line]:
    """Leave out each line that adds up others, if its text says so or it has none."""

    @cache
    def whole() -> _Sum:
        total = _Sum()
        for line in read():
            total = total.plus(line)
        return total

    above = section = _Sum()
    warned = False
    for line in read():
        if line.is_called_total:
            is_total = section.is_shown_by(line) or whole().is_shown_by(line)
        else:
            is_total = line.is_unnamed and above.lines > 1 and above.is_shown_by(line)
        if is_total:
            logger.warning("%s is the total of other lines, so it is left out", line.place)
            section = _Sum()
            continue
        if line.is_called_total and not warned:
            logger.warning("%s is called a total but does not add up, so it is kept", line.place)
            warned = True
        above, section = above.plus(line), section.plus(line)
        yield line
