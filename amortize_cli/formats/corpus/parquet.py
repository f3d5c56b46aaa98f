"""Streaming a Parquet file, whatever the size of its row groups."""

from __future__ import annotations

import bisect
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from amortize_cli.formats.corpus.decode import ROW_NAMES
from amortize_cli.formats.corpus.source import BATCH_NUMBERS, BATCH_ROWS, Chunk, match_names
from amortize_cli.formats.parquet_file import ParquetFile
from amortize_cli.problem.stated import CONSTRAINT_COLUMNS

_REPEATING = re.compile(r"(constraint_)?names\.|structure$", re.IGNORECASE)


class ParquetSource:
    def __init__(self, path: Path) -> None:
        self._file = file = ParquetFile(
            path, "write it again, or name it .jsonl if it is JSON Lines"
        )
        self.name, self.path, self.cuts, self.rows = file.name, file.path, file.cuts, file.rows
        self.batch_rows = min(file.rows_holding(BATCH_NUMBERS, without=(ROW_NAMES,)), BATCH_ROWS)
        # These repeat from row to row, and decoding them all would dwarf the rest.
        self._as_dictionaries = [leaf for leaf in file.leaves if _REPEATING.match(leaf)]

    def column_names(self) -> list[str]:
        return self._file.names

    def headers(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        yield self.name, tuple(self._file.names)

    def read(
        self, start: int, stop: int, wanted: Sequence[str], keep: Sequence[str], first_row: int
    ) -> Iterator[Chunk]:
        own, kept = match_names(self._file.names, wanted), match_names(self._file.names, keep)
        spellings = list(dict.fromkeys([*own.values(), *kept.values()]))
        groups = range(
            bisect.bisect_right(self.cuts, start) - 1, bisect.bisect_left(self.cuts, stop)
        )
        read = set(own.values()) - set(kept.values())
        dictionaries = [leaf for leaf in self._as_dictionaries if leaf.partition(".")[0] in read]
        shared = [own[name] for name in (*CONSTRAINT_COLUMNS, "names") if name in own]
        batches = self._file.batches(
            BATCH_ROWS, spellings, groups, dictionaries, shared, BATCH_NUMBERS
        )
        for first, batch in batches:
            if (end := first + len(batch)) > start:
                rows = batch.slice(max(start - first, 0), min(stop, end) - max(start, first))
                yield Chunk(
                    max(start, first),
                    len(rows),
                    {name: rows[spelling] for name, spelling in own.items()},
                    {name: rows[spelling] for name, spelling in kept.items()},
                    {},
                )
            if end >= stop:
                return
