"""Decoding a Parquet column once for all the row groups that store the same bytes of it.

Parquet has no dictionary for whole lists, so a matrix that every row repeats costs Arrow about two
nanoseconds a number in each row, whatever its encoding. That is more than most answers cost.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from amortize_cli.base.arrow_files import local_file

# Batches end with each row group then, which smaller groups do not repay. Larger ones are not held.
MIN_GROUP_VALUES, MAX_GROUP_VALUES = 500_000, 16_000_000
MAX_CHUNK_BYTES = 8 << 20


class RepeatedColumns:
    """`names` are those of the `candidates` that the file's first two row groups store alike."""

    def __init__(
        self, path: Path, file: pq.ParquetFile, paths: Sequence[str], candidates: Sequence[str]
    ) -> None:
        self._path, self._file = path, file
        self._latest: dict[str, tuple[object, pa.Array]] = {}
        self._leaves = {
            name: [leaf for leaf, own in enumerate(paths) if own.startswith(f"{name}.")]
            for name in candidates
        }
        self.names = [name for name in candidates if file.num_row_groups > 2 and self._alike(name)]
        if not self._is_worth_holding():
            self.names = []

    def of(self, group: int) -> dict[str, pa.Array]:
        for name in self.names:
            stored = self._stored(name, group)
            if stored is None or name not in self._latest or self._latest[name][0] != stored:
                column = self._file.read_row_group(group, [name], use_threads=False)[name]
                whole = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
                self._latest[name] = stored, whole
        return {name: column for name, (_, column) in self._latest.items()}

    def _alike(self, name: str) -> bool:
        sizes = [[chunk.total_compressed_size for chunk in self._chunks(name, g)] for g in (0, 1)]
        first = self._stored(name, 0) if sizes[0] and sizes[0] == sizes[1] else None
        return first is not None and first == self._stored(name, 1)

    def _is_worth_holding(self) -> bool:
        def values(group: int) -> int:
            return sum(c.num_values for name in self.names for c in self._chunks(name, group))

        groups = range(self._file.num_row_groups)
        return values(0) >= MIN_GROUP_VALUES and max(map(values, groups)) <= MAX_GROUP_VALUES

    def _chunks(self, name: str, group: int) -> list[pq.ColumnChunkMetaData]:
        return [self._file.metadata.row_group(group).column(leaf) for leaf in self._leaves[name]]

    def _stored(self, name: str, group: int) -> object:
        """Return all that decoding depends on, or None if that is too much to compare."""
        stored: list[object] = [self._file.metadata.row_group(group).num_rows]
        with local_file(self._path) as source:
            for chunk in self._chunks(name, group):
                if not 0 < (size := chunk.total_compressed_size) <= MAX_CHUNK_BYTES:
                    return None
                start = chunk.data_page_offset
                start = min(chunk.dictionary_page_offset or start, start)
                stored += chunk.compression, chunk.num_values, source.read_at(size, start)
        return stored
