"""How often each solution was a proven answer, with no row of any corpus counted twice.

Counts are kept in *tallies*, one for each span of rows. Where spans overlap, as after a rerun or
an interrupted compaction, only the fullest tally counts.
"""

from __future__ import annotations

import secrets
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

# Past either limit the ranking of a class's solutions is settled, and counting stops.
MAX_SUPPORT = 1_000_000
MAX_TALLIES = 4096


class Span(NamedTuple):
    source: int  # the origin of a corpus file
    start: int
    stop: int


class Tally(NamedTuple):
    span: Span
    rows: np.ndarray  # (solution, key, count)
    total: int


def unpack_tallies(spans: np.ndarray, rows: np.ndarray, solutions: np.ndarray) -> list[Tally]:
    """Read a record's tallies, renumbering its solutions as `solutions`."""
    rows, tallies, at = rows.reshape(-1, 3).copy(), [], 0
    rows[:, 0] = solutions[rows[:, 0]]
    for source, start, stop, size, total in spans.reshape(-1, 5).tolist():
        tallies.append(Tally(Span(source, start, stop), rows[at : (at := at + size)], total))
    return tallies


def tallies_in_brief(spans: np.ndarray) -> list[Tally]:
    """Read a record's tallies without their rows, which is enough to say what they cover."""
    no_rows = np.zeros((0, 3), np.int64)
    return [Tally(Span(*span), no_rows, total) for *span, _, total in spans.reshape(-1, 5).tolist()]


def pack_tallies(tallies: list[Tally]) -> tuple[np.ndarray, np.ndarray]:
    spans = np.array([(*tally.span, len(tally.rows), tally.total) for tally in tallies], np.int64)
    return spans, np.concatenate([np.zeros((0, 3), np.int64), *(tally.rows for tally in tallies)])


def _fullest_first(tally: Tally) -> tuple[int, Span, bytes]:
    """The content decides between equals, and not the order of the shards."""
    return -tally.total, tally.span, tally.rows[np.lexsort(tally.rows.T)].tobytes()


class Support:
    def __init__(self, stored: list[Tally]) -> None:
        self._by_source: defaultdict[int, list[Tally]] = defaultdict(list)
        for tally in sorted(stored, key=_fullest_first):
            if not self._rivals(tally.span):
                self._by_source[tally.span.source].append(tally)
        self._unsaved: list[Tally] = []
        self._counts: dict[int | None, Counter[int]] = {}
        self._span: Span | None = None
        self._open: Counter[tuple[int, int]] | None = None
        self._is_new = self._saturated = False

    @property
    def tallies(self) -> list[Tally]:
        return [tally for tallies in self._by_source.values() for tally in tallies]

    @property
    def full(self) -> bool:
        tallies = self.tallies
        return len(tallies) >= MAX_TALLIES or sum(tally.total for tally in tallies) >= MAX_SUPPORT

    def counts(self, scope: int | None) -> Counter[int]:
        """Return the support of each solution, among the rows of one key or of all (None)."""
        if scope not in self._counts:
            rows = pack_tallies(self.tallies)[1]
            rows = rows if scope is None else rows[rows[:, 1] == scope]
            totals = np.bincount(rows[:, 0], rows[:, 2]).astype(np.int64)
            seen = np.flatnonzero(totals)
            counts = Counter(dict(zip(seen.tolist(), totals[seen].tolist(), strict=True)))
            for (solution, key), count in (
                self._open if self._is_new and self._open else {}
            ).items():
                if scope in (None, key):
                    counts[solution] += count
            self._counts[scope] = counts
        return self._counts[scope]

    def count(self, span: Span | None, solution: int, key: int) -> None:
        """Count one proven answer. Without a `span`, the row is taken to be new."""
        if self._open is None or span != self._span:
            self._close()
            self._saturated = self.full
            self._span, self._open = span, Counter()
            self._is_new = span is None or not self._rivals(span)
        if self._saturated:
            return
        assert self._open is not None
        self._open[solution, key] += 1
        for scope in (None, key) if self._is_new else ():
            if scope in self._counts:
                self._counts[scope][solution] += 1

    def take_unsaved(self, in_use: bool) -> list[Tally]:
        """A class that is `in_use` is partway through a span, whose tally stays open."""
        if not in_use:
            self._close()
        unsaved, self._unsaved = self._unsaved, []
        return unsaved

    def would_gain(self, tally: Tally) -> bool:
        return tally.total > sum(rival.total for rival in self._rivals(tally.span))

    def _rivals(self, span: Span) -> list[Tally]:
        source, start, stop = span
        tallies = self._by_source.get(source, ())
        return [tally for tally in tallies if tally.span.start < stop and start < tally.span.stop]

    def _close(self) -> None:
        counted, self._open = self._open, None
        if not counted:
            return
        span = self._span or Span(secrets.randbits(63), 0, 1)
        rivals = self._rivals(span)
        if counted.total() > sum(rival.total for rival in rivals):
            rows = np.array([(*pair, count) for pair, count in counted.items()], np.int64)
            tally = Tally(span, rows, counted.total())
            replaced = {rival.span for rival in rivals}
            others = [t for t in self._by_source[span.source] if t.span not in replaced]
            self._by_source[span.source] = [*others, tally]
            self._unsaved.append(tally)
            if rivals:
                self._counts.clear()
