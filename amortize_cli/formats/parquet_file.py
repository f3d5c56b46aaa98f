"""Reading a Parquet file that a user names, in bounded memory, with one error for any damage."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from amortize_cli.base.arrow_files import parquet_reader
from amortize_cli.base.errors import InputError, first_line
from amortize_cli.formats.pacing import Pace, stretches
from amortize_cli.formats.repeated_columns import RepeatedColumns

REMEDY = "write it again"


def is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1" or path.suffix.lower() == ".parquet"


class ParquetFile:
    """Holds what the footer says, and no open file, so it can be sent to a worker."""

    def __init__(self, path: Path, remedy: str = REMEDY) -> None:
        """`remedy` is for a file that does not open at all."""
        self.name, self.path = str(path), path.absolute()
        with self._opened(remedy) as file:
            self.schema, footer = file.schema_arrow, file.metadata
            self.names: list[str] = self.schema.names
            # A leaf is a column of plain values, such as `objective.list.element`.
            # `file.schema` would tie the footer into a cycle, which outlives the file.
            self.leaves = [leaf.path for leaf in pq.ParquetSchema(footer)]
            groups = [footer.row_group(group) for group in range(footer.num_row_groups)]
            # For each row group, the number of values in each leaf.
            self._values = [
                [group.column(leaf).num_values for leaf in range(group.num_columns)]
                for group in groups
            ]
        # The first row of each row group, and the number of rows.
        self.cuts = [0, *itertools.accumulate(group.num_rows for group in groups)]
        self.rows = self.cuts[-1]
        # Some writers leave the total at 0.
        if footer.num_rows not in (0, self.rows) or self.cuts != sorted(self.cuts):
            raise self._damaged("its footer's row counts disagree")

    def widths(self, without: tuple[str, ...] = ()) -> list[int]:
        """Return each row group's mean number of values in a row, `without` some columns."""
        counted = [not leaf.startswith(without) for leaf in self.leaves]
        return [
            max(sum(itertools.compress(values, counted)) // max(stop - start, 1), 1)
            for values, (start, stop) in zip(
                self._values, itertools.pairwise(self.cuts), strict=True
            )
        ]

    def rows_holding(self, values: int, without: tuple[str, ...] = ()) -> int:
        """Return a number of rows that hold at most about so many values, in any row group."""
        return max(values // max(self.widths(without), default=1), 1)

    def batches(
        self,
        size: int,
        columns: Sequence[str] | None = None,
        groups: range | None = None,
        dictionaries: Sequence[str] = (),
        may_repeat: Sequence[str] = (),
        values: float = math.inf,
    ) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Yield up to `size` rows with about so many `values`, after the number of the first.

        The leaves in `dictionaries` stay encoded. Lists that `may_repeat` from row to row are
        decoded once for all the row groups that store them alike, and follow the other columns.
        """
        groups = range(len(self.cuts) - 1) if groups is None else groups
        row, own = self.cuts[groups.start], tuple(f"{name}." for name in columns or self.names)
        counted = [f"{leaf}.".startswith(own) for leaf in self.leaves]
        sizes = {
            g: (self.cuts[g + 1] - self.cuts[g], sum(itertools.compress(self._values[g], counted)))
            for g in groups
        }
        with self._opened(REMEDY, dictionaries) as file:
            repeated = RepeatedColumns(self.path, file, self.leaves, may_repeat)
            if repeated.names:
                columns = [name for name in columns or self.names if name not in repeated.names]
            # Arrow cannot join nested dictionaries across row groups.
            one_by_one = dictionaries or repeated.names
            decoded: Iterator[pa.RecordBatch] | None = None
            for stretch, rows, held in stretches(sizes, 0 if one_by_one else size, values):
                first, whole, pace = row, repeated.of(stretch[0]), Pace(rows, held, size, values)
                if decoded is None or one_by_one:  # One that goes on keeps its buffers.
                    ahead = stretch if one_by_one else groups
                    # One thread: the engine has the other core.
                    decoded = file.iter_batches(pace.step, ahead, columns, use_threads=False)
                while row < first + rows:
                    file.reader.set_batch_size(pace.step)
                    if (batch := next(decoded, None)) is None:
                        raise self._damaged(f"it ends at row {row}, before its footer says")
                    for name, column in whole.items():
                        batch = batch.append_column(name, column.slice(row - first, len(batch)))
                    pace.note(batch)
                    yield row, batch
                    row += len(batch)

    @contextmanager
    def _opened(self, remedy: str, dictionaries: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
        try:
            with parquet_reader(self.path, dictionaries) as file:
                yield file
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise self._damaged(first_line(error), remedy) from error

    def _damaged(self, reason: str, remedy: str = REMEDY) -> InputError:
        return InputError(
            f"{self.name} is damaged or cannot be read as Parquet ({reason}); {remedy}"
        )
