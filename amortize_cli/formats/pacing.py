"""Reading Parquet's rows by the number of their values, which a footer gives only by row group."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa

# While wide rows lie ahead, a step is this share of a batch.
SHORT_STEP = 1 / 128
# The rows ahead may be so much wider than those behind by chance.
CHANCE = 1.1


def stretches(
    sizes: dict[int, tuple[int, int]], most_rows: int, most_values: float
) -> Iterator[tuple[list[int], int, int]]:
    """Gather row groups, whose `sizes` are rows and values, for as long as they fit one batch."""
    held, rows, values = list[int](), 0, 0
    for group, (own_rows, own_values) in sizes.items():
        if held and (rows + own_rows > most_rows or values + own_values > most_values):
            yield held, rows, values
            held, rows, values = [], 0, 0
        held.append(group)
        rows, values = rows + own_rows, values + own_values
    if held:
        yield held, rows, values


class Pace:
    """Says how many rows of a stretch to read next.

    More values left than the rows so far would suggest mean that wide rows lie somewhere ahead.
    """

    def __init__(self, rows: int, values: int, most_rows: int, most_values: float) -> None:
        self._rows, self._values = rows, values
        self._most_rows, self._most_values = most_rows, most_values
        self._rows_read = self._values_read = 0
        self._last_width = 0.0

    def note(self, batch: pa.RecordBatch) -> None:
        if len(batch) < self._rows - self._rows_read:
            values = sum(map(_count, batch.columns))
            self._values_read += values
            self._last_width = values / max(len(batch), 1)
        self._rows_read += len(batch)

    @property
    def step(self) -> int:
        rows, values = max(self._rows - self._rows_read, 1), self._values - self._values_read
        if values <= self._most_values:
            return min(rows, self._most_rows)  # Arrow makes room for all that it is asked for.
        usual = min(self._values_read / max(self._rows_read, 1), self._last_width)
        share = SHORT_STEP if values - rows * usual * CHANCE > self._most_values else 1
        width = max(values / rows, self._last_width)
        return min(max(int(share * self._most_values / width), 1), self._most_rows)


def _count(array: pa.Array) -> int:
    """Count about as a footer does, where a null or an empty list is one value."""
    if isinstance(array, pa.ExtensionArray):
        return _count(array.storage)
    if isinstance(array, pa.StructArray):
        return sum(map(_count, array.flatten()))
    if isinstance(array, pa.MapArray):
        return _count(array.values)
    return max(_count(array.flatten()), len(array)) if array.type.num_fields else len(array)
