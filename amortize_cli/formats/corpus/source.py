"""What the readers of the two file formats have in common."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol

import pyarrow as pa

from amortize_cli.problem.faults import Faults

# A batch holds about this many numbers, and no more than this many rows.
BATCH_NUMBERS = 6_000_000
BATCH_ROWS = 16_384


class Piece(NamedTuple):
    """Where some rows of a joined chunk were stored."""

    at: int  # counted as the chunk's `start` is
    file: str
    start: int
    lines: Sequence[int] | None


class Chunk(NamedTuple):
    """Consecutive rows of a file, as they were stored."""

    start: int
    size: int
    columns: dict[str, pa.Array]  # the format's columns that are present, under their own names
    kept: dict[str, pa.Array]
    faults: Faults
    lines: Sequence[int] | None = None
    pieces: Sequence[Piece] = ()  # if it was joined, perhaps with the files that follow

    def between(self, first: int, stop: int) -> Chunk:
        columns, kept = (
            {n: c[first:stop] for n, c in own.items()} for own in (self.columns, self.kept)
        )
        faults = {row - first: fault for row, fault in self.faults.items() if first <= row < stop}
        lines = self.lines and self.lines[first:stop]
        return Chunk(self.start + first, stop - first, columns, kept, faults, lines, self.pieces)


class Source(Protocol):
    name: str  # as the user typed it
    path: Path  # absolute, for workers elsewhere
    rows: int
    # Rows at which reading can start without decoding the earlier ones, and `rows` itself.
    cuts: list[int]
    batch_rows: int

    def column_names(self) -> list[str] | None:
        """Return the columns, or None if each row has its own."""
        ...

    def headers(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Yield every list of column names that the file has, with its place for messages."""
        ...

    def read(
        self, start: int, stop: int, wanted: Sequence[str], keep: Sequence[str], first_row: int
    ) -> Iterator[Chunk]:
        """Yield rows start to stop. `first_row` is the corpus's number for this file's row 0."""
        ...


def match_names(found: Iterable[str], wanted: Iterable[str]) -> Mapping[str, str]:
    """Map each wanted column to its spelling in a file, which may differ in case or padding."""
    return _matches(tuple(found), tuple(wanted))


@lru_cache(256)  # The files and lines of a corpus are mostly alike.
def _matches(found: tuple[str, ...], wanted: tuple[str, ...]) -> Mapping[str, str]:
    folded = {name.strip().lower(): name for name in found}
    matches = {name: name if name in found else folded.get(name.lower()) for name in wanted}
    return {name: spelling for name, spelling in matches.items() if spelling is not None}
