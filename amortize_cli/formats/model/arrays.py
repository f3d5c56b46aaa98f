"""A table of objectives as `.npy` or Parquet."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amortize_cli.base.errors import InputError
from amortize_cli.formats.corpus.source import match_names
from amortize_cli.formats.model.columns import TableOptions, match_columns, unnamed_header
from amortize_cli.formats.model.reader import Model
from amortize_cli.formats.parquet_file import ParquetFile

_BATCH_NUMBERS = 4_000_000


class NpyObjectives:
    """Yields each row's place, no id, and its numbers in `layout` order."""

    id_type = None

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
        self.path, self._file = path, ParquetFile(path)
        _, first = next(self._file.batches(1), (0, None))
        if first is None:
            raise InputError(f"{path} has no objectives: write one a row")
        if len(set(first.schema.names)) < first.num_columns:
            twice = Counter(first.schema.names).most_common(1)[0][0]
            raise InputError(f"{path} has two columns {twice}: keep one")
        frame_index = ((first.schema.pandas_metadata or {}).get("index_columns") or [None])[0]
        nested = [field.name for field in first.schema if hasattr(field.type, "value_field")]
        self.lists = match_names(nested, ["objective", "names"])
        # Other lists, such as a model's features, are neither coefficients nor ids.
        fields = [field for field in first.schema if not pa.types.is_nested(field.type)]
        header, types = [field.name for field in fields], [field.type for field in fields]
        self.variables: list[str] = []
        if "objective" in self.lists:
            self.variables = self._listed_variables(first, model, options)
            header += self.variables
            types += [first[self.lists["objective"]].type.value_type] * len(self.variables)
        text_columns = {column for column, kind in enumerate(types) if not _is_numeric(kind)}
        self.layout = match_columns(header, text_columns, model, options, path, frame_index)
        self.header = header
        for column in self.layout.columns:
            if not _is_numeric(types[column]):
                raise InputError(f"{path}: {header[column]} holds {types[column]}: store numbers")
            if self.variables and column < len(fields):
                raise InputError(f"{path} has both `objective` and {header[column]}: keep one")
        self.narrow = all(types[column] == pa.float32() for column in self.layout.columns)
        # pandas stores an index of evenly spaced numbers as its start and step alone.
        self.id_range = frame_index if isinstance(frame_index, dict) else None
        self.id_type = pa.int64() if self.id_range else None
        if (id_column := self.layout.id_column) is not None:
            is_whole = pa.types.is_signed_integer(types[id_column])
            self.id_type = pa.int64() if is_whole else pa.string()

    def __iter__(self) -> Iterator[tuple[str, Any, np.ndarray]]:
        id_column = self.layout.id_column
        for first, batch in self._file.batches(self._file.rows_holding(_BATCH_NUMBERS)):
            ids: list[Any] = [None] * len(batch)
            if id_column is not None:
                ids = batch[self.header[id_column]].to_pylist()
            elif self.id_range:
                start, step = self.id_range["start"], self.id_range["step"]
                ids = [start + step * (first + k) for k in range(len(batch))]
            for k, numbers in enumerate(self._matrix(batch, first)):
                yield f"{self.path}, row {first + k}", ids[k], numbers

    def _listed_variables(
        self, first: pa.RecordBatch, model: Model, options: TableOptions
    ) -> list[str]:
        width = len(first[self.lists["objective"]][0].as_py() or ())
        if "names" not in self.lists:
            return unnamed_header(width, model, options, self.path)
        names = [str(name) for name in first[self.lists["names"]][0].as_py() or ()]
        if options.columns is not None or len(names) != width:
            raise InputError(
                f"{self.path}, row 0: `names` must name each coefficient, in place of --columns"
            )
        return names

    def _matrix(self, batch: pa.RecordBatch, first_row: int) -> np.ndarray:
        if not self.variables:
            return np.column_stack([_floats(batch[self.header[c]]) for c in self.layout.columns])
        objectives, width = batch[self.lists["objective"]], len(self.variables)
        lengths = pc.list_value_length(objectives).fill_null(0).to_numpy()
        if (odd := np.flatnonzero(lengths != width)).size:
            raise InputError(
                f"{self.path}, row {first_row + odd[0]}: {lengths[odd[0]]} coefficients where "
                f"other rows have {width}: give one for each variable"
            )
        for row, names in enumerate(batch[self.lists["names"]] if "names" in self.lists else ()):
            if list(map(str, names.as_py() or ())) != self.variables:
                raise InputError(
                    f"{self.path}, row {first_row + row}: `names` differs from the first row's: "
                    "list the variables in one order"
                )
        matrix = _floats(objectives.flatten()).reshape(len(batch), -1)
        return matrix[:, np.array(self.layout.columns) - (len(self.header) - width)]


def _is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def _floats(column: pa.Array) -> np.ndarray:
    """Nulls become NaN. Decimals go through text, since Arrow's own cast misrounds them."""
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.string())
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
