"""A corpus: the files that the user named, in order, as one run of rows."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import xxhash

from amortize_cli.errors import InputError
from amortize_cli.files import content_hash
from amortize_cli.formats.corpus.decode import COLUMNS, Rows, decode
from amortize_cli.formats.corpus.jsonl import JsonLinesSource
from amortize_cli.formats.corpus.parquet import ParquetSource
from amortize_cli.formats.corpus.partitions import PartitionedSource, partition_values
from amortize_cli.formats.corpus.source import Source, match_names
from amortize_cli.program.layouts import CONSTRAINT_COLUMNS

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
# In a folder, a .json file is more likely a note about the parts than one of them.
PART_SUFFIXES = (".parquet", ".parq", ".pq", ".jsonl", ".ndjson")
log = logging.getLogger(__name__)
Item = TypeVar("Item")


@dataclass(frozen=True)
class CorpusFile:
    source: Source
    first_row: int
    content_hash: str

    def read(self, start: int, stop: int, keys: bool, keep: Sequence[str] = ()) -> Generator[Rows]:
        """Yield the corpus's rows start to stop, decoding one batch ahead in another thread."""
        source, first = self.source, self.first_row
        wanted = (*COLUMNS, "class_key") if keys else COLUMNS
        chunks = source.read(start - first, stop - first, wanted, keep, first)
        return _one_ahead(decode(source.name, chunk, first + chunk.start) for chunk in chunks)

    @property
    def stop(self) -> int:
        return self.first_row + self.source.rows


@dataclass(frozen=True)
class Corpus:
    files: list[CorpusFile]
    constraints: CorpusFile | None  # the table that --constraints names

    @property
    def rows(self) -> int:
        return self.files[-1].stop

    @property
    def content_hash(self) -> str:
        files = [*self.files, self.constraints] if self.constraints else self.files
        return xxhash.xxh3_128_hexdigest(" ".join(file.content_hash for file in files).encode())


def open_corpus(
    paths: Sequence[Path], constraints: Path | None = None, required: Sequence[str] = ()
) -> Corpus:
    """Check what can be checked without reading rows. `required` columns are needed by options."""
    files, rows = [], 0
    for path in [file for named in paths for file in _expand(named)]:
        source = _open(path)
        if constraints is None:
            _check_columns(source, ["objective", *required], has_matrices=True)
        else:
            _check_columns(source, ["objective", "class_key", *required], has_matrices=False)
        if source.rows:
            files.append(CorpusFile(source, rows, _identity(path)))
            rows += source.rows
    if not files:
        raise InputError(f"{', '.join(map(str, paths))}: empty; a corpus needs at least one row")
    table = None
    if constraints is not None:
        table = CorpusFile(_open(constraints), 0, content_hash(constraints))
        _check_columns(table.source, ["class_key"], has_matrices=True)
    return Corpus(files, table)


def input_files(paths: Sequence[Path]) -> Iterator[Path]:
    """Yield the files that a corpus of these `paths` reads."""
    for path in paths:
        yield from filter(_is_part, _walk(path, frozenset())) if path.is_dir() else [path]


def _is_part(path: Path) -> bool:
    return path.suffix.lower() in PART_SUFFIXES


def _open(path: Path) -> Source:
    if not path.is_file():
        problem = (
            "not a regular file; save it to one" if path.exists() else "no such file or folder"
        )
        raise InputError(f"{path}: {problem}")
    if not path.stat().st_size:
        raise InputError(f"{path}: the file is empty; write it again")
    if Path(path.stem).suffix.lower() in JSON_SUFFIXES and path.suffix.lower() in PACKED_SUFFIXES:
        raise InputError(f"{path}: compressed JSON Lines is not read; unpack it")
    source = JsonLinesSource(path) if path.suffix.lower() in JSON_SUFFIXES else ParquetSource(path)
    return PartitionedSource(source, values) if (values := partition_values(path)) else source


def _identity(path: Path) -> str:
    """Hash a file, and whatever its folders add to its programs."""
    values, digest = partition_values(path), content_hash(path)
    added = {
        name: values[key] for name, key in match_names(values, (*COLUMNS, "class_key")).items()
    }
    return xxhash.xxh3_128_hexdigest(ascii((digest, added)).encode()) if added else digest


def _check_columns(source: Source, required: list[str], has_matrices: bool) -> None:
    names = source.column_names()
    if names is None:
        return
    for name in required:
        if not match_names(names, [name]):
            listed = ", ".join(map(repr, names[:12])) + (", ..." if len(names) > 12 else "")
            raise InputError(f"{source.name}: column '{name}' is missing; the file has {listed}")
    matrices = match_names(names, CONSTRAINT_COLUMNS)
    if has_matrices and not matrices:
        raise InputError(
            f"{source.name}: the constraint columns are missing; add a_indptr, a_indices and "
            "a_data, or a_dense, with lower or upper, or pass --constraints FILE"
        )


def _expand(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = list(_walk(path, frozenset()))
    parts = [file for file in files if _is_part(file)]
    others = [file for file in files if not _is_part(file)]
    if not parts:
        raise InputError(f"{path}: the folder holds no .parquet or .jsonl files")
    if others:
        log.warning("ignoring %d other file(s) in %s, such as %s", len(others), path, others[0])
    return parts


def _walk(folder: Path, above: frozenset[str]) -> Iterator[Path]:
    """Yield files with part-2 before part-10. Names like _SUCCESS and .crc files are not data."""
    if (real := os.path.realpath(folder)) in above:
        return

    def natural(path: Path) -> list[str]:
        return [
            text.zfill(40) if text.isdigit() else text for text in re.split(r"(\d+)", path.name)
        ]

    for path in sorted(folder.iterdir(), key=lambda path: (natural(path), path.name)):
        if not path.name.startswith((".", "_")):
            yield from _walk(path, above | {real}) if path.is_dir() else [path]


def _one_ahead(items: Iterator[Item]) -> Generator[Item]:
    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(next, items, None)
        while (item := upcoming.result()) is not None:
            upcoming = reader.submit(next, items, None)
            yield item
