"""Streaming a Parquet file, whatever the size of its row groups."""

from __future__ import annotations

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from amortize_cli.base.arrow_files import parquet_reader
from amortize_cli.base.errors import InputError, first_line
from amortize_cli.formats.corpus.decode import ROW_NAMES
from amortize_cli.formats.corpus.source import BATCH_NUMBERS, BATCH_ROWS, Chunk, match_names

_REPEATING = re.compile(r"(constraint_)?names\.|structure$", re.IGNORECASE)


class ParquetSource:
    def __init__(self, path: Path) -> None:
        self.name, self.path = str(path), path.absolute()
        with self._opened("write it again, or name it .jsonl if it is JSON Lines") as file:
            metadata = file.metadata
            groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
            self._names = file.schema_arrow.names
            leaves = [file.schema.column(index).path for index in range(metadata.num_columns)]
            widest = max((numbers_per_row(group) for group in groups), default=1)
        self.cuts = [0, *itertools.accumulate(group.num_rows for group in groups)]
        self.rows = self.cuts[-1]
        # Some writers leave the total at 0.
        if metadata.num_rows not in (0, self.rows) or self.cuts != sorted(self.cuts):
            raise InputError(f"{path}: its footer's row counts are damaged; write it again")
        self.batch_rows = max(1, min(BATCH_NUMBERS // widest, BATCH_ROWS))
        # These repeat from row to row, and decoding them all would dwarf the rest.
        self._as_dictionaries = [leaf for leaf in leaves if _REPEATING.match(leaf)]

    def column_names(self) -> list[str]:
        return self._names

    def headers(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        yield self.name, tuple(self._names)

    def read(
        self, start: int, stop: int, wanted: Sequence[str], keep: Sequence[str], first_row: int
    ) -> Iterator[Chunk]:
        own, kept = match_names(self._names, wanted), match_names(self._names, keep)
        spellings = list(dict.fromkeys([*own.values(), *kept.values()]))
        groups = range(
            bisect.bisect_right(self.cuts, start) - 1, bisect.bisect_left(self.cuts, stop)
        )
        at, read = self.cuts[groups.start], set(own.values()) - set(kept.values())
        dictionaries = [leaf for leaf in self._as_dictionaries if leaf.partition(".")[0] in read]
        with self._opened("write it again", read_dictionary=dictionaries) as file:
            # One thread: the engine has the other core.
            for batch in self._batches(file, list(groups), spellings, bool(dictionaries)):
                first, at = at, at + len(batch)
                if at > start:
                    rows = batch.slice(max(start - first, 0), min(stop, at) - max(start, first))
                    yield Chunk(
                        max(start, first),
                        len(rows),
                        {name: rows[spelling] for name, spelling in own.items()},
                        {name: rows[spelling] for name, spelling in kept.items()},
                        {},
                    )
                if at >= stop:
                    return
        raise InputError(f"{self.name}: ends at row {at}, before its footer says; write it again")

    def _batches(
        self, file: pq.ParquetFile, groups: list[int], columns: list[str], one_by_one: bool
    ) -> Iterator[pa.RecordBatch]:
        # Arrow cannot join nested dictionaries across row groups.
        for some in [[group] for group in groups] if one_by_one else [groups]:
            yield from file.iter_batches(self.batch_rows, some, columns, use_threads=False)

    @contextmanager
    def _opened(
        self, remedy: str, read_dictionary: list[str] | None = None
    ) -> Iterator[pq.ParquetFile]:
        try:
            # Without both buffer settings, Arrow holds the whole file in memory.
            with parquet_reader(
                self.path,
                pre_buffer=False,
                buffer_size=1 << 20,
                page_checksum_verification=True,
                read_dictionary=read_dictionary or None,
            ) as file:
                yield file
        except (pa.ArrowException, OSError, UnicodeError) as error:
            problem = f"not a whole Parquet file ({first_line(error)})"
            raise InputError(f"{self.name}: {problem}; {remedy}") from error


def numbers_per_row(group: pq.RowGroupMetaData) -> int:
    chunks = map(group.column, range(group.num_columns))
    numbers = sum(c.num_values for c in chunks if not c.path_in_schema.startswith(ROW_NAMES))
    return max(numbers // max(group.num_rows, 1), 1)
