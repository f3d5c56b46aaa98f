"""Columns that a partitioned data set keeps in its folders' names, as in `sense=min/0.parquet`."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from amortize_cli.base.errors import InputError
from amortize_cli.formats.corpus.jsonl import as_column
from amortize_cli.formats.corpus.source import Chunk, Source, match_names

_NULLS = ("__HIVE_DEFAULT_PARTITION__", "NULL")
# Only a number that is spelled as it would be printed: 007 is a name.
_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}")
_DECIMAL = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?")


def partitions(folder: Path) -> list[tuple[str, str]]:
    """Return the `name=value` folders of a path as the user typed it, the outermost first."""
    if "=" not in str(folder):
        return []
    pairs = (part.partition("=") for part in _direct(folder).parts)
    return [(unquote(name), unquote(value)) for name, equals, value in pairs if name and equals]


def refuse_folders_above(
    source: Source, named: Path, columns: Sequence[str], takes_folders: bool
) -> None:
    """Above what the user named, `offset=10` may be a partition or only an experiment's name."""
    if "=" not in str(named):
        return
    named = _direct(named)
    doubtful = [
        (folder, column)
        for folder in named.parents
        for column in match_names(dict(partitions(Path(folder.name))), columns)
        if not _fills(source, column)
    ]
    if doubtful:
        (inner, _), (outer, column) = doubtful[0], doubtful[-1]
        by_folder = f"name the folder {outer.parent}, or {outer} for that partition alone"
        if_so = by_folder if takes_folders else "add that column to the file"
        raise InputError(
            f"{named}: the folder {outer.name} above it may be a partition that gives the column "
            f"'{column}'. If so, {if_so}. If not, `cd {shlex.quote(str(inner))}` and name "
            f"{named.relative_to(inner)}, or rename the folder"
        )


def _direct(path: Path) -> Path:
    """The file `sense=min/../c.parquet` does not lie in that folder."""
    return Path(os.path.normpath(path))


def _fills(source: Source, column: str) -> bool:
    """Tell whether every row has its own value, so that no folder can matter."""
    chunks = source.read(0, source.rows, [column], (), 0) if source.rows else ()
    return all(column in c.columns and not c.columns[column].null_count for c in chunks)


class PartitionedSource:
    """Adds `values` to a file's rows as columns. A row's own value wins."""

    def __init__(self, source: Source, values: dict[str, str]) -> None:
        self._source, self._values = source, values
        self.name, self.path, self.rows = source.name, source.path, source.rows
        self.cuts, self.batch_rows = source.cuts, source.batch_rows
        self.column_names, self.headers = source.column_names, source.headers

    def read(
        self, start: int, stop: int, wanted: Sequence[str], keep: Sequence[str], first_row: int
    ) -> Iterator[Chunk]:
        for chunk in self._source.read(start, stop, wanted, keep, first_row):
            for names, columns in ((wanted, chunk.columns), (keep, chunk.kept)):
                for name, spelling in match_names(self._values, names).items():
                    value = _typed(name, self._values[spelling])
                    if name not in columns or columns[name].null_count == chunk.size:
                        columns[name] = pa.repeat(value, chunk.size)
                    elif columns[name].null_count:
                        cells = columns[name].to_pylist()
                        columns[name] = as_column([value if c is None else c for c in cells])
            yield chunk


def _typed(name: str, text: str) -> str | float | None:
    if _WHOLE.fullmatch(text):
        return int(text)
    if name in ("offset", "gold_missed") and _DECIMAL.fullmatch(text):
        return float(text)
    return None if text in _NULLS else text
