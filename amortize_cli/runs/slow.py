"""Naming the programs that take long.

A worker leaves notes among the checkpoints, which is the one way back from every kind of worker.
The process that draws the progress bar prints them.
"""

from __future__ import annotations

import math
from collections.abc import Iterable

import pyarrow as pa

from amortize_cli.base.console import one_line
from amortize_cli.base.files import published
from amortize_cli.formats.solutions import as_labels
from amortize_cli.runs.checkpoints import Checkpoints

SLOW_SECONDS = 10.0
MAX_ID_CHARACTERS = 200


class SlowPrograms:
    """Names each program of a batch after SLOW_SECONDS, and again whenever its time has doubled."""

    def __init__(self, checkpoints: Checkpoints, ids: pa.Array, first_row: int) -> None:
        self._folder, self._ids, self._first_row = checkpoints.notes, ids, first_row
        self._doublings: dict[int, int] = {}

    def name(self, programs: Iterable[tuple[int, float, float, float]]) -> None:
        """Take each program's row in the batch, seconds so far, value and bound (NaN for none)."""
        for row, seconds, value, bound in programs:
            doublings = int(seconds / SLOW_SECONDS).bit_length()
            if doublings > self._doublings.get(row, 0):
                self._doublings[row] = doublings
                self._folder.mkdir(exist_ok=True)
                name = f"{self._first_row + row:020}-{doublings:02}.note"
                with published(self._folder / name) as draft:
                    draft.write_text(self._line(row, seconds, value, bound), encoding="utf-8")

    def _line(self, row: int, seconds: float, value: float, bound: float) -> str:
        (label,) = as_labels(self._ids.slice(row, 1)).to_pylist()
        who = f"row {self._first_row + row}" if label is None else f"id {label[:MAX_ID_CHARACTERS]}"
        best = "no answer yet" if math.isnan(value) else f"best value {value:.10g}"
        limit = f"bound {bound:.10g}" if math.isfinite(bound) else "no bound yet"
        return f"Still solving {one_line(who)} after {seconds:,.0f} s: {best}, {limit}"


def take_notes(checkpoints: Checkpoints) -> list[str]:
    """Return the lines that workers have left since the last call."""
    lines = []
    for path in sorted(checkpoints.notes.glob("*.note")):
        lines.append(path.read_text(encoding="utf-8"))
        path.unlink()
    return lines
