"""Columns that a partitioned data set keeps in its folders' names, as in `sense=min/0.parquet`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from amortize_cli.formats.corpus.source import Chunk, Source, match_names

_NULLS = ("__HIVE_DEFAULT_PARTITION__", "NULL")
# Only a number that is spelled as it would be printed: 007 is a name.
_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}")
_DECIMAL = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?")


def partition_values(path: Path) -> dict[str, str]:
    """Return the `name=value` folders of a path as the user typed it."""
    pairs = (folder.partition("=") for folder in path.parent.parts)
    return {unquote(name): unquote(value) for name, equals, value in pairs if name and equals}


class PartitionedSource:
    """Adds `values` to a file's rows as columns. A column of the file's own wins."""

    def __init__(self, source: Source, values: dict[str, str]) -> None:
        self._source, self._values = source, values
        self.name, self.path, self.rows = source.name, source.path, source.rows
        self.cuts, self.batch_rows = source.cuts, source.batch_rows

    def column_names(self) -> list[str] | None:
        names = self._source.column_names()
        return None if names is None else [*names, *self._values]

    def read(
        self, start: int, stop: int, wanted: Sequence[str], keep: Sequence[str], first_row: int
    ) -> Iterator[Chunk]:
        for chunk in self._source.read(start, stop, wanted, keep, first_row):
            for names, columns in ((wanted, chunk.columns), (keep, chunk.kept)):
                for name, spelling in match_names(self._values, names).items():
                    if name not in columns or columns[name].null_count == chunk.size:
                        columns[name] = pa.repeat(_typed(name, self._values[spelling]), chunk.size)
            yield chunk


def _typed(name: str, text: str) -> str | float | None:
    if _WHOLE.fullmatch(text):
        return int(text)
    if name in ("offset", "gold_missed") and _DECIMAL.fullmatch(text):
        return float(text)
    return None if text in _NULLS else text
