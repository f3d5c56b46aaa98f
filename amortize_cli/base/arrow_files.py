"""Opening local files for Arrow.

Given a name, Arrow takes `a:b.parquet` for a URI, and fails on bytes that are not UTF-8.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq


def local_file(path: Path, mode: str = "r") -> pa.OSFile:
    return pa.OSFile(os.fsencode(path.absolute()), mode)


@contextmanager
def parquet_reader(path: Path, dictionaries: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
    # Without both buffer settings, Arrow holds the whole file in memory.
    options = {"pre_buffer": False, "buffer_size": 1 << 20, "read_dictionary": dictionaries or None}
    with (
        local_file(path) as source,
        pq.ParquetFile(source, page_checksum_verification=True, **options) as file,
    ):
        yield file


@contextmanager
def parquet_writer(path: Path, schema: pa.Schema, **options: Any) -> Iterator[pq.ParquetWriter]:
    with local_file(path, "w") as sink, pq.ParquetWriter(sink, schema, **options) as writer:
        yield writer
