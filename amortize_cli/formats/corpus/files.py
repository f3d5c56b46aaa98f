"""A corpus: the files that the user named, in order, as one run of rows."""

from __future__ import annotations

import bisect
import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

import numpy as np
import xxhash

from amortize_cli.base.errors import InputError
from amortize_cli.base.files import content_hash
from amortize_cli.formats.column_names import describe_ignored
from amortize_cli.formats.corpus.columns import unnest
from amortize_cli.formats.corpus.decode import COLUMNS, Rows, decode
from amortize_cli.formats.corpus.folders import is_part, walk
from amortize_cli.formats.corpus.headers import HeaderCheck
from amortize_cli.formats.corpus.joining import joined
from amortize_cli.formats.corpus.jsonl import JsonLinesSource
from amortize_cli.formats.corpus.parquet import ParquetSource
from amortize_cli.formats.corpus.partitions import PartitionedSource, partitions
from amortize_cli.formats.corpus.snapshot import Snapshot, settled_stamp, stamp_of
from amortize_cli.formats.corpus.source import Chunk, Source, match_names
from amortize_cli.formats.corpus.vocabulary import CORPUS
from amortize_cli.problem.faults import Fault

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
log = logging.getLogger(__name__)
Item = TypeVar("Item")
# `compare` opens its corpus again for every run, and should warn only once.
_announced: set[tuple[Snapshot, str]] = set()

# The answers to a batch have this many variables in all. An answer itself counts as so many.
RANKED_VARIABLES, ANSWER_OVERHEAD = 1 << 24, 16


@dataclass(frozen=True)
class CorpusFile:
    source: Source
    first_row: int
    snapshot: Snapshot
    content_hash: str  # of the file, and of whatever its folders add to its programs

    def read(self, start: int, stop: int, keys: bool) -> Generator[Rows]:
        return read_rows([self], start, stop, keys)

    def chunks(
        self, start: int, stop: int, wanted: Sequence[str], keep: Sequence[str] = ()
    ) -> Iterator[Chunk]:
        """Yield the file's own rows start to stop, and none but from the content that was hashed.

        So neither a checkpoint nor the cache ever gets an answer to other content.
        """
        while start < stop:
            stamp = self.snapshot.confirm()
            try:
                for chunk in self.source.read(start, stop, wanted, keep, self.first_row):
                    if stamp_of(self.source.path) != stamp:
                        break
                    start += chunk.size
                    yield chunk
            except Exception:  # Half of a new file can fail in any way.
                if stamp_of(self.source.path) == stamp:
                    raise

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
        hashes = " ".join(file.content_hash for file in self._every_file)
        return xxhash.xxh3_128_hexdigest(hashes.encode())

    def confirm_unchanged(self) -> None:
        """Fail if a file has other content now, though all its rows may have been read before."""
        for file in self._every_file:
            file.snapshot.confirm()

    @property
    def _every_file(self) -> list[CorpusFile]:
        return [*self.files, self.constraints] if self.constraints else self.files


def files_between(files: Sequence[CorpusFile], start: int, stop: int) -> Sequence[CorpusFile]:
    """Return those of consecutive `files` that hold the corpus's rows start to stop."""
    first_row = attrgetter("first_row")
    first = bisect.bisect_right(files, start, key=first_row) - 1
    return files[first : bisect.bisect_left(files, stop, key=first_row)]


def read_rows(
    files: Sequence[CorpusFile],
    start: int,
    stop: int,
    keys: bool,
    keep: Sequence[str] = (),
    ranks: int | None = None,
    across_files: bool = False,
    as_one_batch: bool = False,
) -> Generator[Rows]:
    """Yield the corpus's rows start to stop, decoding one batch ahead in another thread."""
    wanted = (*COLUMNS, "class_key") if keys else COLUMNS

    def chunks() -> Iterator[tuple[Source, Chunk]]:
        for file in files_between(files, start, stop):
            own = max(start - file.first_row, 0), min(stop, file.stop) - file.first_row
            yield from ((file.source, chunk) for chunk in file.chunks(*own, wanted, keep))

    def batches() -> Iterator[Rows]:
        row = start
        for source, chunk in joined(chunks(), across_files, as_one_batch):
            for part in [chunk] if ranks is None else _fit_for(ranks, chunk):
                yield decode(source.name, part, row)
                row += part.size

    return _one_ahead(batches())


def open_corpus(
    paths: Sequence[Path], constraints: Path | None = None, required: Sequence[str] = ()
) -> Corpus:
    """Check what can be checked without decoding rows. Options need the `required` columns."""
    check = HeaderCheck(required, constraints is not None)
    files: list[CorpusFile] = []
    warnings: list[str] = []
    for named in paths:
        for path in _expand(named, constraints, warnings):
            _append(files, *_open(path, partial(check.part, named=named)))
    if not files:
        raise InputError(f"{', '.join(map(str, paths))}: empty; a corpus needs at least one row")
    corpus = Corpus(files, _table(constraints, check.table))
    for warning in (*warnings, *describe_ignored(check.ignored)):
        if (files[0].snapshot, warning) not in _announced:
            _announced.add((files[0].snapshot, warning))
            log.warning(warning)
    return corpus


def reopen_corpus(paths: Sequence[Path], constraints: Path | None) -> Corpus:
    """Open the files that a report lists. Its hash, not their names, says if they are the same."""
    files: list[CorpusFile] = []
    for path in paths:
        _append(files, *_open(path))
    return Corpus(files, _table(constraints))


def input_files(paths: Sequence[Path]) -> Iterator[Path]:
    """Yield the files that a corpus of these `paths` reads."""
    for path in paths:
        yield from filter(is_part, walk(path)) if path.is_dir() else [path]


def _expand(path: Path, table: Path | None, warnings: list[str]) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [file for file in walk(path) if not table or file.resolve() != table.resolve()]
    parts = [file for file in files if is_part(file)]
    others = [file for file in files if not is_part(file)]
    if not parts:
        raise InputError(f"{path}: the folder holds no .parquet or .jsonl files of programs")
    if others:
        warnings.append(f"ignoring {len(others)} other file(s) in {path}, such as {others[0]}")
    for name, value in partitions(Path(path.name)):
        if match_names([name], CORPUS.own):
            warnings.append(f"taking {path} for a partition: its rows' {name} defaults to {value}")
    return parts


def _open(path: Path, check: Callable[[Source], None] | None = None) -> tuple[Source, Snapshot]:
    if not path.is_file():
        problem = (
            "not a regular file; save it to one" if path.exists() else "no such file or folder"
        )
        raise InputError(f"{path}: {problem}")
    if not path.stat().st_size:
        raise InputError(f"{path}: the file is empty; write it again")
    if Path(path.stem).suffix.lower() in JSON_SUFFIXES and path.suffix.lower() in PACKED_SUFFIXES:
        raise InputError(f"{path}: compressed JSON Lines is not read; unpack it")
    stamp = settled_stamp(path)
    source = JsonLinesSource(path) if path.suffix.lower() in JSON_SUFFIXES else ParquetSource(path)
    if check:
        check(source)
    snapshot = Snapshot(source.name, source.path, stamp, content_hash(path))
    if stamp_of(path) != stamp:
        raise snapshot.changed()
    return source, snapshot


def _append(files: list[CorpusFile], source: Source, snapshot: Snapshot) -> None:
    values, digest = dict(partitions(Path(source.name).parent)), snapshot.digest
    if added := {name: values[key] for name, key in match_names(values, CORPUS.own).items()}:
        digest = xxhash.xxh3_128_hexdigest(ascii((digest, added)).encode())
    if source.rows:
        source = PartitionedSource(source, values) if values else source
        files.append(CorpusFile(source, files[-1].stop if files else 0, snapshot, digest))


def _table(path: Path | None, check: Callable[[Source], None] | None = None) -> CorpusFile | None:
    if path is None:
        return None
    source, snapshot = _open(path, check)
    return CorpusFile(source, 0, snapshot, snapshot.digest)


def _fit_for(ranks: int, chunk: Chunk) -> Iterator[Chunk]:
    """Cut a chunk so that so many answers to each row fit in memory. A part is never cut again."""
    sizes, first = np.arange(chunk.size + 1) * ANSWER_OVERHEAD, 0
    with suppress(Fault, KeyError):  # Decoding reports these.
        sizes += unnest("objective", chunk.columns["objective"])[1]
    while first < chunk.size:
        stop = int(sizes.searchsorted(sizes[first] + RANKED_VARIABLES // ranks, "right")) - 1
        yield chunk.between(first, stop := max(stop, first + 1))
        first = stop


def _one_ahead(items: Iterator[Item]) -> Generator[Item]:
    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(next, items, None)
        while (item := upcoming.result()) is not None:
            upcoming = reader.submit(next, items, None)
            yield item
