"""Streaming programs into a Parquet corpus."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from amortize_cli.base.arrow_files import parquet_writer
from amortize_cli.base.files import published_output
from amortize_cli.base.limits import MAX_OBJECTIVE_COEFFICIENT

# A row group is what a reader holds in memory, and what a worker takes at a time. Under one
# matrix all but the last store it in the same bytes, which a reader decodes only once.
GROUP_ROWS = 8192
GROUP_NUMBERS = 5_000_000

# Objectives never repeat, and indices are read faster without a dictionary and take no more room.
_PLAIN = "objective", "a_indptr", "a_indices"

Item = TypeVar("Item")

OPTIONAL_COLUMNS = {
    "structure": pa.dictionary(pa.int32(), pa.string()),
    "sense": pa.string(),
    "offset": pa.float64(),
    "names": pa.list_(pa.string()),
    "gold": pa.list_(pa.int32()),
    "gold_missed": pa.int32(),
    "unscored": pa.list_(pa.int32()),
    "required": pa.list_(pa.int32()),
    "constraint_names": pa.list_(pa.string()),
}


class ConstraintArrays(NamedTuple):
    """`lower <= A y <= upper`, with `A` in CSR form. The fields are the corpus's columns."""

    a_indptr: np.ndarray
    a_indices: np.ndarray
    a_data: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


@dataclass(slots=True)
class CorpusRow:
    """One program. A field is written if the schema has a column of its name."""

    objective: np.ndarray
    constraints: ConstraintArrays | None
    id: str | int | None = None
    class_key: str | int | None = None
    sense: str = "max"
    offset: float = 0.0
    names: Sequence[str] | pa.Array | None = None
    gold: ArrayLike | None = None
    gold_missed: int | None = None
    unscored: ArrayLike | None = None
    structure: str | None = None
    required: ArrayLike | None = None
    constraint_names: Sequence[str | None] | pa.Array | None = None


def corpus_schema(
    *optional: str,
    id_type: pa.DataType | None = None,
    key_type: pa.DataType | None = None,
    objective_dtype: type | np.dtype = np.float64,
    constraint_dtype: type | np.dtype | None = np.float64,
) -> pa.Schema:
    """Return `objective`, the `optional` columns, and `id`, `class_key` and a matrix if typed."""
    matrix = {}
    if constraint_dtype is not None:
        indices, numbers = pa.list_(pa.int32()), pa.list_(pa.from_numpy_dtype(constraint_dtype))
        matrix = dict(zip(ConstraintArrays._fields, [indices] * 2 + [numbers] * 3, strict=True))
    columns = {
        "id": id_type,
        "class_key": key_type,
        "objective": pa.list_(pa.from_numpy_dtype(objective_dtype)),
        **matrix,
        **{name: OPTIONAL_COLUMNS[name] for name in optional},
    }
    return pa.schema({name: kind for name, kind in columns.items() if kind is not None})


def write_rows(path: Path, rows: Iterable[CorpusRow], schema: pa.Schema) -> int:
    """Stream `rows` into a Parquet file, and count them. `path` changes only on success."""
    batches = (
        pa.record_batch([_column(group, field) for field in schema], schema=schema)
        for group in _row_groups(rows)
    )
    return _write_groups(path, ([batch] for batch in batches), schema)


def write_batches(path: Path, batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> int:
    """As `write_rows`, for programs without a matrix that are in columns already."""
    sized = ((batch, len(batch), 2 * len(batch["objective"].values)) for batch in batches)
    return _write_groups(path, _grouped(sized), schema)


def _write_groups(path: Path, groups: Iterable[list[pa.RecordBatch]], schema: pa.Schema) -> int:
    count = 0
    with (
        published_output(path) as draft,
        parquet_writer(
            draft,
            schema,
            # Scores hardly compress, and zstd would double the time to read them.
            compression={_leaf(f): "snappy" if f.name == "objective" else "zstd" for f in schema},
            write_page_checksum=True,
            write_statistics=False,
            use_dictionary=[_leaf(field) for field in schema if field.name not in _PLAIN],
            dictionary_pagesize_limit=16 << 20,
        ) as writer,
    ):
        for group in groups:
            writer.write_table(pa.Table.from_batches(group, schema))
            count += sum(map(len, group))
    return count


def _leaf(field: pa.Field) -> str:
    return f"{field.name}.list.element" if pa.types.is_list(field.type) else field.name


def _row_groups(rows: Iterable[CorpusRow]) -> Iterator[list[CorpusRow]]:
    def numbers(row: CorpusRow) -> int:
        matrix = row.constraints
        in_matrix = 0 if matrix is None else 2 * len(matrix.a_data) + 3 * len(matrix.lower)
        return 2 * len(row.objective) + in_matrix

    return _grouped((row, 1, numbers(row)) for row in rows)


def _grouped(sized: Iterable[tuple[Item, int, int]]) -> Iterator[list[Item]]:
    """Gather items, each with its count of rows and of numbers, into row groups."""
    group: list[Item] = []
    rows = numbers = 0
    for item, own_rows, own_numbers in sized:
        group.append(item)
        rows, numbers = rows + own_rows, numbers + own_numbers
        if rows >= GROUP_ROWS or numbers >= GROUP_NUMBERS:
            yield group
            group, rows, numbers = [], 0, 0
    if group:
        yield group


def _column(rows: list[CorpusRow], field: pa.Field) -> pa.Array:
    owners = (r.constraints for r in rows) if field.name in ConstraintArrays._fields else rows
    return as_column([None if own is None else getattr(own, field.name) for own in owners], field)


def as_column(cells: list[Any], field: pa.Field) -> pa.Array:
    if pa.types.is_string(field.type):
        return pa.array([None if cell is None else str(cell) for cell in cells], field.type)
    if not pa.types.is_list(field.type):
        return pa.array(cells, field.type)
    present, kind = [cell for cell in cells if cell is not None], field.type.value_type
    if not present:
        return pa.nulls(len(cells), field.type)
    if pa.types.is_string(kind):
        values = pa.concat_arrays(
            [cell if isinstance(cell, pa.Array) else pa.array(cell, kind) for cell in present]
        )
    else:
        values = pa.array(np.concatenate(present, dtype=kind.to_pandas_dtype(), casting="unsafe"))
    offsets = np.cumsum([0, *(0 if cell is None else len(cell) for cell in cells)], dtype=np.int32)
    missing = pa.array([cell is None for cell in cells])
    return pa.ListArray.from_arrays(offsets, values, type=field.type, mask=missing)


def objective_fault(objective: np.ndarray, sense: str) -> int | None:
    """Return the first variable whose coefficient is NaN or beyond the limit, if there is one."""
    usable = (objective if sense == "max" else -objective) <= np.float64(MAX_OBJECTIVE_COEFFICIENT)
    return None if usable.all() else int(np.argmin(usable))


def objective_remedy(sense: str) -> str:
    forbid = "-inf" if sense == "max" else "inf"
    return f"use a number up to {MAX_OBJECTIVE_COEFFICIENT:g} in size, or {forbid} to forbid it"
