"""Between NumPy and Arrow through their buffers.

`pyarrow.array`, `pyarrow.scalar` and `to_numpy` import pandas wherever it is installed, which
would take a third of a typical run.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa


def validity(present: np.ndarray | None) -> pa.Buffer | None:
    if present is None or present.all():
        return None
    return pa.py_buffer(np.packbits(present, bitorder="little"))


def from_numpy(values: np.ndarray, present: np.ndarray | None = None) -> pa.Array:
    buffers = [validity(present), pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def from_strings(strings: Sequence[str]) -> pa.Array:
    encoded = [string.encode() for string in strings]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def to_numpy(array: pa.Array) -> np.ndarray:
    """View a numeric array, read-only. The places of nulls hold arbitrary numbers."""
    kind = "f" if pa.types.is_floating(array.type) else "i"
    kind = "u" if pa.types.is_unsigned_integer(array.type) else kind
    dtype = np.dtype(f"{kind}{array.type.byte_width}")
    buffer = array.buffers()[1] if len(array) else b""
    values = np.frombuffer(buffer, dtype, len(array), len(array) and array.offset * dtype.itemsize)
    values.flags.writeable = False
    return values


def presence(array: pa.Array) -> np.ndarray | None:
    """Return False for each null, or None if there is none."""
    if not array.null_count:
        return None
    if array.null_count == len(array):
        return np.zeros(len(array), np.bool_)
    bits = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(np.bool_)
