"""The objectives of a large class, left in their shard until a solution's proofs are needed."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from amortize_cli.base.arrow_files import local_file
from amortize_cli.base.errors import AmortizeError
from amortize_cli.cache.gone import Gone

# Each such array holds a file open, so the memory budget also bounds the open files.
MIN_BYTES = 1 << 20
_LENGTH_BYTES = 4


class OnDiskArray:
    """The one value of a Parquet column chunk, which is plain and uncompressed, and so ends it.

    The file stays open, so a compaction may delete it meanwhile. If that happens on another
    host, or the file fails in any other way, reads raise `Gone`.
    """

    def __init__(self, path: Path, chunk: pq.ColumnChunkMetaData, dtype: str, length: int) -> None:
        self._dtype, self._length = np.dtype(dtype), length
        self.nbytes = length * self._dtype.itemsize
        self._start = chunk.data_page_offset + chunk.total_compressed_size - self.nbytes
        self._file = local_file(path)
        stated = self._file.read_at(_LENGTH_BYTES, self._start - _LENGTH_BYTES)
        if int.from_bytes(stated, "little") != self.nbytes:
            raise AmortizeError(f"{path} is not laid out as a cache shard: delete it")

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, part: slice) -> np.ndarray:
        width = self._dtype.itemsize
        size = (part.stop - part.start) * width
        try:
            content = self._file.read_at(size, self._start + part.start * width)
        except OSError as error:
            raise Gone from error
        if len(content) < size:
            raise Gone
        return np.frombuffer(content, self._dtype)
