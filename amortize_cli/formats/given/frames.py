"""Named columns of pandas, polars, Arrow or a mapping, known without importing any of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from amortize_cli.base.errors import InputError
from amortize_cli.base.tensors import as_array
from amortize_cli.formats.given.constraints import Given
from amortize_cli.formats.given.prepared import PreparedModel

_PLACE = "the table of objectives"


class Frame(NamedTuple):
    """The cells of a Series, or of a mapping to numbers, are columns without an axis."""

    header: list[str]
    columns: list[Any]
    index: Any = None  # pandas's, unless it only counts

    def numbers(self, column: int) -> np.ndarray | None:
        """Return None for text and the like. An empty cell is NaN."""
        cells = self.columns[column]
        if hasattr(cells, "null_count"):
            return _arrow_numbers(cells)
        array = as_array(self.header[column], cells)
        if array.dtype.kind in "biuf":
            return array
        if array.dtype.kind != "O" or any(isinstance(cell, str | bytes) for cell in array.flat):
            return None
        try:
            if hasattr(cells, "isna"):
                return cells.to_numpy(np.float64, na_value=np.nan)
            return array.astype(np.float64)
        except (TypeError, ValueError, OverflowError):
            return None


def frame_of(value: Any) -> Frame | None:
    """Return None for what has no names, as a data frame made from a bare matrix has not."""
    if isinstance(value, np.ndarray | list | tuple):
        return None
    if hasattr(value, "get_columns"):
        value = value.to_arrow()
    if hasattr(value, "column_names") and hasattr(value, "columns"):
        return Frame(list(value.column_names), list(value.columns))
    if not isinstance(value, Mapping) and not hasattr(value, "iloc"):
        return None
    pairs = list(value.items())
    labels = [label for label, _ in pairs]
    if not isinstance(value, Mapping) and _only_counts(labels):
        return None
    has_index = hasattr(value, "iloc") and value.ndim == 2 and not _only_counts(value.index)
    columns = [cells for _, cells in pairs]
    return Frame(list(map(str, labels)), columns, value.index if has_index else None)


def count_of(objectives: Any) -> int:
    if isinstance(objectives, Mapping):
        objectives = next(iter(objectives.values()), ())
    try:
        return len(objectives)
    except TypeError:
        return 0


def in_model_order(objectives: Any, each: Sequence[Given]) -> tuple[Any, list[Any] | None]:
    """Turn named objectives under a model into a matrix, and return their ids if they have any."""
    models = {own.model for own in each}
    if models <= {None} or (frame := frame_of(objectives)) is None:
        return objectives, None
    if (model := each[0].model) is None or any(not m or m.names != model.names for m in models):
        raise InputError(
            f"{_PLACE} needs the same variables in each program: give a list of vectors"
        )
    return _matched(frame, model)


def _matched(frame: Frame, model: PreparedModel) -> tuple[np.ndarray, list[Any] | None]:
    from amortize_cli.formats.model.columns import TableOptions, match_columns

    numbers = [frame.numbers(column) for column in range(len(frame.header))]
    texts = {column for column, own in enumerate(numbers) if own is None}
    layout = match_columns(frame.header, texts, model.file, TableOptions(), _PLACE, has_flags=False)
    for column in texts.intersection(layout.columns):
        raise InputError(f"{_PLACE}: {frame.header[column]} does not hold numbers: give numbers")
    columns: list[Any] = [numbers[column] for column in layout.columns]
    if len({own.shape for own in columns}) > 1:
        raise InputError(f"{_PLACE} has columns of different lengths: give each as many numbers")
    kinds = {own.dtype for own in columns}
    kind = np.result_type(*kinds, *[np.float64] * bool(layout.defaults.any()))
    matrix = np.empty((model.variables, *columns[0].shape), kind)
    matrix.T[:], matrix[layout.variables] = layout.defaults, columns
    ids = frame.index if layout.id_column is None else frame.columns[layout.id_column]
    if ids is None or matrix.ndim < 2:
        return matrix.T, None
    return matrix.T, ids.to_pylist() if hasattr(ids, "to_pylist") else list(ids)


def _only_counts(labels: Any) -> bool:
    return list(labels) == list(range(len(labels)))


def _arrow_numbers(cells: Any) -> np.ndarray | None:
    from amortize_cli.formats.corpus import columns

    cells = cells.to_arrow() if hasattr(cells, "to_arrow") else cells
    cells = cells.combine_chunks() if hasattr(cells, "combine_chunks") else cells
    try:
        numbers = columns.numbers("", cells, np.nan)
    except InputError:
        return None
    return numbers.astype(bool) if str(cells.type) == "bool" and not cells.null_count else numbers
