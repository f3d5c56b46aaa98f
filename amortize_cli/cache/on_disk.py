"""The objectives of a large class, left in their shard until a solution's proofs are needed."""

from __future__ import annotations

import os
import weakref
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from amortize_cli.base.errors import AmortizeError

# Each such array holds a file open, so the memory budget also bounds the open files.
MIN_BYTES = 1 << 20
_LENGTH_BYTES = 4


class OnDiskArray:
    """The one value of a Parquet column chunk, which is plain and uncompressed, and so ends it.

    The file stays open, so a compaction may delete it meanwhile.
    """

    def __init__(self, path: Path, chunk: pq.ColumnChunkMetaData, dtype: str, length: int) -> None:
        self._path, self._dtype, self._length = path, np.dtype(dtype), length
        self.nbytes = length * self._dtype.itemsize
        self._start = chunk.data_page_offset + chunk.total_compressed_size - self.nbytes
        self._file = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._file)
        stated = os.pread(self._file, _LENGTH_BYTES, self._start - _LENGTH_BYTES)
        if int.from_bytes(stated, "little") != self.nbytes:
            raise AmortizeError(f"{path} is not laid out as a cache shard: delete it")

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, part: slice) -> np.ndarray:
        values = np.empty(part.stop - part.start, self._dtype)
        at = self._start + part.start * self._dtype.itemsize
        if os.preadv(self._file, [values.data], at) != values.nbytes:
            raise AmortizeError(f"{self._path} was cut short while in use: run again")
        return values
