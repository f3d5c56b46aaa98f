"""A table of objectives as `.npy` or Parquet."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from amortize_cli.errors import InputError, first_line
from amortize_cli.formats.model.columns import TableOptions, match_columns, unnamed_header
from amortize_cli.formats.model.reader import Model

_BATCH_NUMBERS = 4_000_000


class NpyObjectives:
    """Yields each row's place, no id, and its numbers in `layout` order."""

    whole_ids = False

    def __init__(self, path: Path, model: Model, options: TableOptions) -> None:
        self.path = path
        try:
            self.matrix = np.atleast_2d(np.lib.format.open_memmap(path, mode="r"))
        except ValueError as error:
            raise InputError(f"{path} is not a matrix of numbers: write it with np.save") from error
        if self.matrix.ndim != 2 or self.matrix.dtype.kind not in "biuf":
            raise InputError(
                f"{path} holds {self.matrix.dtype} in shape {self.matrix.shape}: "
                "save a matrix of numbers with one objective a row"
            )
        header = unnamed_header(self.matrix.shape[1], model, options, path)
        self.layout = match_columns(header, (), model, options, path)
        self.narrow = self.matrix.dtype == np.float32

    def __iter__(self) -> Iterator[tuple[str, None, np.ndarray]]:
        columns = np.array(self.layout.columns)
        for row, numbers in enumerate(self.matrix):
            yield f"{self.path}, row {row}", None, numbers[columns]


class ParquetObjectives:
    """The same, from a column for each variable or from one list column called `objective`."""

    def __init__(self, path: Path, model: Model, options: TableOptions) -> None:
        self.path = path
        self.batch_rows = max(1, _BATCH_NUMBERS // len(model.names))
        first = next(self._batches(1), None)
        if first is None:
            raise InputError(f"{path} has no objectives: write one a row")
        header, types = first.schema.names, first.schema.types
        self.lists = "objective" in header and hasattr(first["objective"].type, "value_field")
        self.list_width = 0
        if self.lists:
            self.list_width = len(first["objective"][0].as_py() or ())
            ids = [name for name in header if name == (options.id_column or "id")]
            types = [first[name].type for name in ids]
            types += [first["objective"].type.value_type] * self.list_width
            header = [*ids, *unnamed_header(self.list_width, model, options, path)]
        text_columns = {column for column, kind in enumerate(types) if not _is_numeric(kind)}
        self.layout = match_columns(header, text_columns, model, options, path)
        self.header = header
        for column in self.layout.columns:
            if not _is_numeric(types[column]):
                raise InputError(f"{path}: {header[column]} holds {types[column]}: store numbers")
        self.narrow = all(types[column] == pa.float32() for column in self.layout.columns)
        id_column = self.layout.id_column
        self.whole_ids = id_column is not None and pa.types.is_signed_integer(types[id_column])

    def __iter__(self) -> Iterator[tuple[str, Any, np.ndarray]]:
        row, id_column = 0, self.layout.id_column
        for batch in self._batches(self.batch_rows):
            ids = [None] * len(batch)
            if id_column is not None:
                ids = batch[self.header[id_column]].to_pylist()
            for row_id, numbers in zip(ids, self._matrix(batch, row), strict=True):
                yield f"{self.path}, row {row}", row_id, numbers
                row += 1

    def _matrix(self, batch: pa.RecordBatch, first_row: int) -> np.ndarray:
        if not self.lists:
            return np.column_stack([_floats(batch.column(c)) for c in self.layout.columns])
        lengths = pc.list_value_length(batch["objective"]).fill_null(0).to_numpy()
        if (odd := np.flatnonzero(lengths != self.list_width)).size:
            raise InputError(
                f"{self.path}, row {first_row + odd[0]}: {lengths[odd[0]]} coefficients where "
                f"other rows have {self.list_width}: give one for each variable"
            )
        matrix = _floats(batch["objective"].flatten()).reshape(len(batch), -1)
        return matrix[:, np.array(self.layout.columns) - (len(self.header) - self.list_width)]

    def _batches(self, rows: int) -> Iterator[pa.RecordBatch]:
        try:
            with pq.ParquetFile(
                self.path, pre_buffer=False, page_checksum_verification=True
            ) as file:
                yield from file.iter_batches(rows)
        except (pa.ArrowException, OSError) as error:
            raise InputError(
                f"{self.path} cannot be read as Parquet ({first_line(error)}): write it again"
            ) from error


def _is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def _floats(column: pa.Array) -> np.ndarray:
    """Nulls become NaN. Decimals go through text, since Arrow's own cast misrounds them."""
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.string())
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
