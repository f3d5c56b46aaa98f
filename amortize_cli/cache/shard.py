"""One immutable file of the cache. docs/cache.md describes the format."""

from __future__ import annotations

import os
import re
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from amortize_cli.base.arrow import from_numpy, to_numpy
from amortize_cli.base.arrow_files import local_file, parquet_reader, parquet_writer
from amortize_cli.base.errors import AmortizeError, first_line
from amortize_cli.base.files import content_hash, draft_in, publish
from amortize_cli.cache import on_disk
from amortize_cli.cache.gone import Gone, means_gone, unless_gone
from amortize_cli.cache.origins import Origins, origins_of_format_1

FORMAT_VERSION = 2
# For each kind of shard, the arrays that a record holds, each as little-endian bytes.
# Format 1 has no programs and no origins, and diagrams in place of plans.
# Programs are written first, as the others refer to them.
FIELDS = {
    "programs": {"hashes": "<i8", "origins": "<i8"},
    "plan": {"method": "u1", "content": "u1", "failed_budget": "<f8", "origins": "<i8"},
    "diagram": {"nodes": "<i4", "failed_budget": "<f8", "origins": "<i8"},
    "evidence": {
        "variables": "<i8",
        "solution_start": "<i8",
        "solution_active": "<i4",
        "proof_start": "<i8",
        "proof_key": "<i8",
        "proof_slack": "<f8",
        "proof_scale": "<f8",
        "objectives32": "<f4",
        "objectives64": "<f8",
        "tally_span": "<i8",
        "tally_rows": "<i8",
        "origins": "<i8",
    },
}
# A merged shard has this last column too: the writer that each record had in its shard's name.
WRITER = "writer"
_DTYPES = {kind: {**fields, WRITER: "u1"} for kind, fields in FIELDS.items()}
ROW_GROUP_BYTES = 256 << 10
_VERSIONED = re.compile(r"v(\d+)-.*\.parquet")
_NAME = re.compile(rf"v([12])-({'|'.join(FIELDS)})-([0-9a-f]+)-([0-9a-f]{{32}})\.parquet")

# Each value is an array, which for the objectives may be an `OnDiskArray`.
Record = dict[str, Any]


def origins_of(record: Record) -> Origins:
    if "origins" in record:
        return tuple(record["origins"].tolist())
    return origins_of_format_1(record.get("tally_span", np.zeros(0, np.int64)))


class Entry(NamedTuple):
    fingerprint: bytes
    record: Record

    @property
    def entries(self) -> int:
        """A proof and a plan are one entry each."""
        if "content" in self.record:
            return int(len(self.record["content"]) > 0)
        return len(self.record.get("proof_key", ()))

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes + 120 for array in self.record.values())


class Damaged(AmortizeError):
    """A shard that is not what was written."""


def list_shards(folder: Path) -> list[Shard]:
    """Return the shards in a folder, or refuse the folder if a later release has written to it."""
    names = []
    with unless_gone():
        names = sorted(path.name for path in folder.iterdir()) if folder.is_dir() else []
    for name in names:
        if (match := _VERSIONED.fullmatch(name)) and int(match[1]) > FORMAT_VERSION:
            raise AmortizeError(
                f"{folder / name} has cache format {match[1]}, and this release reads format "
                f"{FORMAT_VERSION}: upgrade amortize, or name another folder with --cache"
            )
    return [Shard(folder / name) for name in names if _NAME.fullmatch(name)]


def new_writer() -> str:
    return uuid.uuid4().hex[:16]


def write_shard(folder: Path, kind: str, entries: list[Entry], writer: str) -> Shard:
    entries = sorted(entries, key=lambda entry: entry.fingerprint)
    folder.mkdir(parents=True, exist_ok=True)
    columns = _DTYPES if WRITER in entries[0].record else FIELDS
    fields = dict.fromkeys(columns[kind], pa.large_binary())
    metadata = {"format_version": str(FORMAT_VERSION)}
    schema = pa.schema({"class": pa.binary(16), "entries": pa.int64(), **fields}, metadata)
    # Scores hardly compress, and loading them is on the clock.
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    with draft_in(folder) as draft:
        with parquet_writer(draft, schema, write_page_checksum=True, **options) as file:
            group: list[Entry] = []
            size = 0
            for entry in entries:
                if group and size + entry.nbytes > ROW_GROUP_BYTES:
                    file.write_table(_table(kind, schema, group))
                    group, size = [], 0
                group.append(entry)
                size += entry.nbytes
            file.write_table(_table(kind, schema, group))
        name = f"v{FORMAT_VERSION}-{kind}-{writer}-{content_hash(draft)}.parquet"
        publish(draft, folder / name)
    return Shard(folder / name)


def _table(kind: str, schema: pa.Schema, entries: list[Entry]) -> pa.Table:
    fingerprints = pa.py_buffer(b"".join(entry.fingerprint for entry in entries))
    columns = [
        pa.Array.from_buffers(pa.binary(16), len(entries), [None, fingerprints]),
        from_numpy(np.array([entry.entries for entry in entries], np.int64)),
    ]
    for name in schema.names[2:]:
        dtype = _DTYPES[kind][name]
        arrays = [entry.record[name].astype(dtype, copy=False).ravel() for entry in entries]
        offsets = np.cumsum([0, *(array.nbytes for array in arrays)])
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(np.concatenate(arrays))]
        columns.append(pa.Array.from_buffers(pa.large_binary(), len(entries), buffers))
    return pa.Table.from_arrays(columns, schema=schema)


class Shard:
    """Reads raise `Damaged`, or `Gone` once a merge or a compaction has replaced the file."""

    def __init__(self, path: Path) -> None:
        match = _NAME.fullmatch(path.name)
        assert match is not None
        self.path, self.is_format_1 = path, match[1] == "1"
        self.kind, self._writer, self._checksum = match.group(2, 3, 4)
        self.size, self._verified = 0, False
        self._file: pq.ParquetFile | None = None

    def verify(self) -> None:
        with self._reading():
            if not self._verified and content_hash(self.path) != self._checksum:
                raise Damaged("its content does not match the checksum in its name")
        self._verified = True

    def writer_of(self, record: Record) -> str:
        return record[WRITER].tobytes().decode() if WRITER in record else self._writer

    def read_index(self) -> tuple[np.ndarray, np.ndarray, int]:
        """Return each record's fingerprint as two int64, its row group, and the entry count.

        The file is not hashed yet, so that a large cache opens at once: this is only a hint.
        """
        with self._reading(), parquet_reader(self.path) as file:
            self.size = self.path.stat().st_size
            table = file.read(["class", "entries"], use_threads=False).combine_chunks()
            sizes = [file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)]
            if sum(sizes) != len(table):
                raise Damaged("its row counts disagree")
            count = int(to_numpy(table["entries"].chunk(0)).sum())
            return _fingerprints(table), np.repeat(np.arange(len(sizes)), sizes), count

    def census(self) -> Counter[Origins]:
        """Count the entries by their origins, without reading the records."""
        counts: Counter[Origins] = Counter()
        with self._reading(), parquet_reader(self.path) as file:
            telling = "tally_span" if self.is_format_1 else "origins"
            names = [telling] if telling in FIELDS[self.kind] else []
            for row in file.read(["entries", *names], use_threads=False).to_pylist():
                record = {name: np.frombuffer(row[name], "<i8") for name in names}
                counts[origins_of(record)] += row["entries"]
        return counts

    def read_all(self) -> list[Entry]:
        """Return the records in memory, each with its writer."""
        self.verify()
        with self._reading(), parquet_reader(self.path) as file:
            rows = RowGroup(self.kind, file.read(use_threads=False).drop_columns("entries"))
        writer = {WRITER: np.frombuffer(self._writer.encode(), np.uint8)}
        return [Entry(key, writer | record) for key, record in rows.items()]

    def read_group(self, group: int) -> RowGroup:
        """Decode one row group. The file stays open for the next, until `close`."""
        self.verify()
        with self._reading():
            if self._file is None:
                self._file = pq.ParquetFile(local_file(self.path), pre_buffer=False)
            return self._decoded(self._file, group)

    def close(self) -> None:
        self._file = None

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, ValueError, KeyError, IndexError) as error:
            if os.path.islink(self.path) and not os.path.exists(self.path):
                raise Damaged("it is a broken link") from error
            # Arrow does not always pass the error's number on.
            if means_gone(error) or not os.path.exists(self.path):
                raise Gone from error
            raise Damaged(first_line(error)) from error

    def _decoded(self, file: pq.ParquetFile, group: int) -> RowGroup:
        chunks, fields = file.metadata.row_group(group), dict(FIELDS[self.kind])
        if self.is_format_1:
            del fields["origins"]
        large = {
            name: chunks.column(at)
            for at, name in enumerate(["class", "entries", *fields])
            if name.startswith("objectives")
            and chunks.num_rows == 1
            and chunks.column(at).total_compressed_size >= on_disk.MIN_BYTES
        }
        names = ["class", *(name for name in fields if name not in large)]
        if chunks.column(chunks.num_columns - 1).path_in_schema == WRITER:
            names.append(WRITER)
        decoded = RowGroup(self.kind, file.read_row_group(group, names, use_threads=False))
        for name, chunk in large.items():
            record = decoded.record(0)
            length = len(record["proof_key"]) * int(record["variables"][0])
            decoded.unread[name] = on_disk.OnDiskArray(self.path, chunk, fields[name], length)
            decoded.nbytes += on_disk.MIN_BYTES
        return decoded


class RowGroup:
    def __init__(self, kind: str, table: pa.Table) -> None:
        table = table.combine_chunks()
        self.nbytes = table.get_total_buffer_size() + 4000
        self._fingerprints = _fingerprints(table).view("V16").ravel()
        self.unread: dict[str, on_disk.OnDiskArray] = {}
        self._columns = {}
        for name, column in zip(table.column_names[1:], table.columns[1:], strict=True):
            _, offsets, data = column.chunk(0).buffers()
            bounds = np.frombuffer(offsets, np.int64)
            self._columns[name] = _DTYPES[kind][name], bounds, memoryview(data or b"")

    def record(self, row: int) -> Record:
        arrays = {
            name: np.frombuffer(data[bounds[row] : bounds[row + 1]], dtype)
            for name, (dtype, bounds, data) in self._columns.items()
        }
        return {**arrays, **self.unread}

    def items(self) -> list[tuple[bytes, Record]]:
        return [(key.tobytes(), self.record(row)) for row, key in enumerate(self._fingerprints)]

    def records(self, fingerprint: bytes) -> list[Record]:
        rows = np.flatnonzero(self._fingerprints == np.void(fingerprint))
        return [self.record(row) for row in rows.tolist()]


def _fingerprints(table: pa.Table) -> np.ndarray:
    buffer = table["class"].chunk(0).buffers()[1]
    return np.frombuffer(buffer, "<i8", 2 * len(table)).reshape(-1, 2)
