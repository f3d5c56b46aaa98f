"""Writing a corpus: from arrays in memory, or from a stream of programs."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from amortize_cli.base.arrow_files import parquet_writer
from amortize_cli.base.errors import InputError, first_line
from amortize_cli.base.files import check_output, published_output
from amortize_cli.base.limits import MAX_OBJECTIVE_COEFFICIENT
from amortize_cli.base.path_names import output_file
from amortize_cli.problem.numbers.large_integers import LARGEST_EXACT
from amortize_cli.problem.numbers.widths import widened

# A row group is what a reader holds in memory, and what a worker takes at a time.
GROUP_ROWS = 8192
GROUP_NUMBERS = 8_000_000

_OPTIONAL_COLUMNS = {
    "sense": pa.string(),
    "offset": pa.float64(),
    "names": pa.list_(pa.string()),
    "gold": pa.list_(pa.int32()),
    "gold_missed": pa.int32(),
    "unscored": pa.list_(pa.int32()),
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
    constraints: ConstraintArrays
    id: str | int | None = None
    class_key: str | int | None = None
    sense: str = "max"
    offset: float = 0.0
    names: Sequence[str] | pa.Array | None = None
    gold: ArrayLike | None = None
    gold_missed: int | None = None
    unscored: ArrayLike | None = None


def corpus_schema(
    *optional: str,
    id_type: pa.DataType | None = None,
    key_type: pa.DataType | None = None,
    objective_dtype: type | np.dtype = np.float64,
    constraint_dtype: type | np.dtype = np.float64,
) -> pa.Schema:
    """Return the required columns, the `optional` ones, and `id` and `class_key` if typed."""
    numbers = pa.list_(pa.from_numpy_dtype(constraint_dtype))
    columns = {
        "id": id_type,
        "class_key": key_type,
        "objective": pa.list_(pa.from_numpy_dtype(objective_dtype)),
        "a_indptr": pa.list_(pa.int32()),
        "a_indices": pa.list_(pa.int32()),
        "a_data": numbers,
        "lower": numbers,
        "upper": numbers,
        **{name: _OPTIONAL_COLUMNS[name] for name in optional},
    }
    return pa.schema({name: kind for name, kind in columns.items() if kind is not None})


def write_rows(path: Path, rows: Iterable[CorpusRow], schema: pa.Schema) -> int:
    """Stream `rows` into a Parquet file, and count them. `path` changes only on success."""
    count = 0
    with (
        published_output(path) as draft,
        parquet_writer(
            draft,
            schema,
            compression="zstd",
            write_page_checksum=True,
            write_statistics=False,
            # Objectives never repeat; everything else does, above all the names.
            use_dictionary=[_leaf(field) for field in schema if field.name != "objective"],
            dictionary_pagesize_limit=16 << 20,
        ) as writer,
    ):
        for group in _row_groups(rows):
            writer.write_batch(pa.record_batch([_column(group, f) for f in schema], schema=schema))
            count += len(group)
    return count


def _leaf(field: pa.Field) -> str:
    return f"{field.name}.list.element" if pa.types.is_list(field.type) else field.name


def _row_groups(rows: Iterable[CorpusRow]) -> Iterator[list[CorpusRow]]:
    group: list[CorpusRow] = []
    numbers = 0
    for row in rows:
        group.append(row)
        matrix = row.constraints
        numbers += 2 * len(row.objective) + 2 * len(matrix.a_data) + 3 * len(matrix.lower)
        if len(group) == GROUP_ROWS or numbers >= GROUP_NUMBERS:
            yield group
            group, numbers = [], 0
    if group:
        yield group


def _column(rows: list[CorpusRow], field: pa.Field) -> pa.Array:
    owners = (r.constraints for r in rows) if field.name in ConstraintArrays._fields else rows
    cells = [getattr(owner, field.name) for owner in owners]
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


def write_corpus(
    path: str | os.PathLike[str],
    objectives: ArrayLike | Sequence[ArrayLike],
    constraints: Any,
    *,
    sense: str = "max",
    offset: float | Sequence[float] | None = None,
    ids: Sequence[str | int] | None = None,
    names: Sequence[str] | Sequence[Sequence[str]] | None = None,
    class_keys: Sequence[str | int] | None = None,
    gold: Sequence[Sequence[int]] | None = None,
    unscored: Sequence[Sequence[int]] | None = None,
    gold_missed: Sequence[int] | None = None,
    force: bool = False,
) -> int:
    """Write 0-1 programs as a Parquet corpus for `amortize run`, and return their number.

    Parameters
    ----------
    objectives
        A matrix with one program a row, or a sequence of vectors of any lengths.
    constraints
        A `scipy.optimize.LinearConstraint` for all programs, or a sequence with one for each.
        A tuple `(A, lower, upper)` serves too.
    sense
        `"max"` or `"min"`.
    offset
        A constant added to the value: one for all programs, or one for each.
    names
        Variable names: one list for all programs, or one for each.
    ids, class_keys, gold, unscored, gold_missed
        One entry for each program. `gold` and `unscored` list indices of variables.
    force
        Replace an existing file. It is left as it was if anything fails.
    """
    if sense not in ("max", "min"):
        raise InputError(f"sense is {sense!r}: use 'max' or 'min'")
    vectors = _objective_vectors(objectives, sense)
    matrices = _constraints_by_row(constraints, vectors)
    if offset is not None and np.ndim(offset) == 0:
        offset = np.full(len(vectors), offset).tolist()
    names_by_row: Any = names
    if names is not None and all(isinstance(name, str) for name in names):
        names_by_row = [pa.array(names, pa.string())] * len(vectors)
    given: dict[str, Any] = {
        "id": ids,
        "class_key": class_keys,
        "offset": offset,
        "names": names_by_row,
        "gold": gold,
        "unscored": unscored,
        "gold_missed": gold_missed,
    }
    columns = {name: list(cells) for name, cells in given.items() if cells is not None}
    _check_columns(columns, vectors)
    schema = corpus_schema(
        "sense",
        *(name for name in columns if name in _OPTIONAL_COLUMNS),
        id_type=_label_type(columns.get("id")),
        key_type=_label_type(columns.get("class_key")),
        objective_dtype=_common_width(vectors),
        constraint_dtype=matrices[0].a_data.dtype,
    )
    rows = (
        CorpusRow(vector, matrix, sense=sense, **{name: c[row] for name, c in columns.items()})
        for row, (vector, matrix) in enumerate(zip(vectors, matrices, strict=True))
    )
    path = output_file(path)
    check_output(path, force)
    return write_rows(path, rows, schema)


def _common_width(arrays: Iterable[np.ndarray]) -> type:
    return np.float32 if all(array.dtype == np.float32 for array in arrays) else np.float64


def _label_type(labels: list[Any] | None) -> pa.DataType | None:
    if labels is None:
        return None
    whole = all(isinstance(x, int | np.integer) and -(2**63) <= x < 2**63 for x in labels)
    return pa.int64() if whole else pa.string()


def _objective_vectors(objectives: Any, sense: str) -> list[np.ndarray]:
    # A data frame iterates over its column names, so anything with a shape is taken whole.
    rows = np.asarray(objectives) if hasattr(objectives, "shape") else objectives
    vectors = [np.asarray(row) for row in rows] if np.iterable(rows) else []
    if not vectors:
        raise InputError("there are no objectives: pass a dense matrix or a sequence of vectors")
    for row, vector in enumerate(vectors):
        if vector.ndim != 1 or vector.dtype.kind not in "biuf":
            raise InputError(f"objective {row} is not a vector of numbers: pass one a program")
        if (variable := objective_fault(vector, sense)) is not None:
            raise InputError(
                f"objective {row} is {vector[variable]} for variable {variable}: "
                + objective_remedy(sense)
            )
    return vectors


def _constraints_by_row(constraints: Any, vectors: list[np.ndarray]) -> list[ConstraintArrays]:
    """Convert each distinct constraint object once, all to the same width."""
    each = [constraints] * len(vectors) if _is_one_constraint(constraints) else constraints
    if not isinstance(each, Sequence) or len(each) != len(vectors):
        raise InputError(
            f"there are {len(vectors)} objectives: pass one LinearConstraint for all of them "
            "(stack its rows with scipy.sparse.vstack), or a list with one for each"
        )
    converted: dict[int, tuple[ConstraintArrays, int]] = {}
    for row, (constraint, vector) in enumerate(zip(each, vectors, strict=True)):
        if id(constraint) not in converted:
            try:
                converted[id(constraint)] = _constraint_arrays(constraint)
            except (TypeError, ValueError) as error:
                raise InputError(f"constraints of program {row}: {first_line(error)}") from error
        if (width := converted[id(constraint)][1]) != len(vector):
            raise InputError(
                f"objective {row} has {len(vector)} coefficients but its constraint matrix has "
                f"{width} columns: give both one for each variable"
            )
    by_object = {key: arrays for key, (arrays, _) in converted.items()}
    if _common_width(part for arrays in by_object.values() for part in arrays[2:]) is np.float64:
        for key, arrays in by_object.items():
            by_object[key] = ConstraintArrays(arrays[0], arrays[1], *map(widened, arrays[2:]))
    return [by_object[id(constraint)] for constraint in each]


def _is_one_constraint(value: Any) -> bool:
    if isinstance(value, tuple) and len(value) == 3:
        return not _is_one_constraint(value[0])
    return hasattr(value, "lb")


def _constraint_arrays(constraint: Any) -> tuple[ConstraintArrays, int]:
    """Return one program's constraints, and its number of variables."""
    from scipy import sparse

    if not _is_one_constraint(constraint):
        raise TypeError("pass a LinearConstraint or a tuple (A, lower, upper)")
    if isinstance(constraint, tuple):
        given, *bounds = constraint
    else:
        given, bounds = constraint.A, [constraint.lb, constraint.ub]
    matrix = sparse.csr_array(given if sparse.issparse(given) else _floats(given, 2), copy=True)
    matrix.sum_duplicates()
    lower, upper = (np.broadcast_to(_floats(bound, 1), matrix.shape[:1]) for bound in bounds)
    if not np.isfinite(matrix.data).all() or np.isnan(lower).any() or np.isnan(upper).any():
        raise ValueError("use finite coefficients, and an infinity for a missing bound")
    arrays = ConstraintArrays(matrix.indptr, matrix.indices, _floats(matrix.data, 1), lower, upper)
    return arrays, matrix.shape[1]


def _floats(values: Any, dimensions: int) -> np.ndarray:
    array = np.array(values, ndmin=dimensions)
    if array.dtype.kind in "iu" and ((abs(array) > LARGEST_EXACT) & (abs(array) < 2**62)).any():
        raise ValueError("float64 would round integers above 2^53; write JSON Lines instead")
    return array if array.dtype == np.float32 else widened(array)


def _check_columns(columns: Mapping[str, list[Any]], vectors: list[np.ndarray]) -> None:
    for name, cells in columns.items():
        if len(cells) != len(vectors):
            raise InputError(
                f"there are {len(vectors)} objectives but {len(cells)} entries of {name}: "
                "give one for each program"
            )
    if not np.isfinite(columns.get("offset", 0)).all():
        raise InputError("offset is not finite")
    for row, names in enumerate(columns.get("names", ())):
        if len(names) != len(vectors[row]):
            raise InputError(f"program {row} has {len(vectors[row])} variables, {len(names)} names")
    for name in ("gold", "unscored"):
        for row, cell in enumerate(columns.get(name, ())):
            if not _are_indices(np.asarray(cell), len(vectors[row])):
                raise InputError(
                    f"{name} of program {row} must list distinct indices from 0 to "
                    f"{len(vectors[row]) - 1}: convert a 0-1 vector with numpy.flatnonzero"
                )


def _are_indices(values: np.ndarray, count: int) -> bool:
    if values.ndim != 1 or (values.size and values.dtype.kind not in "iu"):
        return False
    return len(np.unique(values[(values >= 0) & (values < count)])) == len(values)
