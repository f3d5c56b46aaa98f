"""Writing a corpus from arrays in memory."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from amortize_cli.base.errors import InputError
from amortize_cli.base.files import check_output
from amortize_cli.base.path_names import output_file
from amortize_cli.base.tensors import as_array
from amortize_cli.formats.corpus_constraints import (
    common_width,
    given_by_program,
    matrices_by_program,
)
from amortize_cli.formats.corpus_rows import (
    OPTIONAL_COLUMNS,
    CorpusRow,
    corpus_schema,
    objective_fault,
    objective_remedy,
    write_rows,
)
from amortize_cli.formats.scoring import ONE_A_WORD, rows_with_two_for_a_word
from amortize_cli.problem.layouts import Ragged
from amortize_cli.structures import Tags, Tree
from amortize_cli.structures.base import Structure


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
        A matrix with one program a row, or a sequence of vectors of any lengths. Under a
        structure, each may have the structure's shape instead, without padding. Tensors serve too.
    constraints
        A `scipy.optimize.LinearConstraint` for all programs, or a sequence with one for each.
        A tuple `(A, lower, upper)` serves too, and so does a structure such as `Tree()`. A list
        of one structure and further rows means them together, as for `Amortizer.solve`.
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
    arrays = _objective_arrays(objectives)
    by_program = given_by_program(constraints, len(arrays))
    structures = [own.structure for own in by_program]
    vectors = [_vector(row, array, structures[row], sense) for row, array in enumerate(arrays)]
    sizes = [len(vector) for vector in vectors]
    matrices = matrices_by_program(by_program, sizes)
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
        "structure": [own and own.text for own in structures] if any(structures) else None,
        "gold": gold,
        "unscored": unscored,
        "gold_missed": gold_missed,
    }
    columns = {name: list(cells) for name, cells in given.items() if cells is not None}
    for name in {"gold", "unscored"} & columns.keys():
        columns[name] = [as_array(name, cell) for cell in columns[name]]
    _check_columns(columns, vectors)
    if "gold" in columns:
        _check_gold_of_words(columns["gold"], structures, sizes)
    schema = corpus_schema(
        "sense",
        *(name for name in columns if name in OPTIONAL_COLUMNS),
        id_type=_label_type(columns.get("id")),
        key_type=_label_type(columns.get("class_key")),
        objective_dtype=common_width(vectors),
        constraint_dtype=next((m.a_data.dtype for m in matrices if m is not None), None),
    )
    rows = (
        CorpusRow(vector, matrix, sense=sense, **{name: c[row] for name, c in columns.items()})
        for row, (vector, matrix) in enumerate(zip(vectors, matrices, strict=True))
    )
    path = output_file(path)
    check_output(path, force)
    return write_rows(path, rows, schema)


def _label_type(labels: list[Any] | None) -> pa.DataType | None:
    if labels is None:
        return None
    whole = all(isinstance(x, int | np.integer) and -(2**63) <= x < 2**63 for x in labels)
    return pa.int64() if whole else pa.string()


def _objective_arrays(objectives: Any) -> list[np.ndarray]:
    # A data frame iterates over its column names, so anything with a shape is taken whole.
    rows = as_array("objectives", objectives) if hasattr(objectives, "shape") else objectives
    if not np.iterable(rows) or not (listed := list(rows)):
        raise InputError("there are no objectives: pass a dense matrix or a sequence of vectors")
    return [as_array(f"objective {row}", cells) for row, cells in enumerate(listed)]


def _vector(row: int, array: np.ndarray, structure: Structure | None, sense: str) -> np.ndarray:
    vector = array
    if structure is not None and array.ndim and array.dtype.kind in "biuf":
        if array.ndim > 1 and array.shape == structure.shape(len(array)):
            floats: np.ndarray = np.asarray(array, common_width([array]), "C")
            vector, _ = structure.objectives(floats[None], np.array([len(array)]))
        if vector.ndim != 1 or structure.length_of(len(vector)) is None:
            remedy = f"give {structure.layout}, or a number for each variable"
            raise InputError(f"objective {row} has the shape {array.shape}: {remedy}")
    if vector.ndim != 1 or vector.dtype.kind not in "biuf":
        raise InputError(f"objective {row} is not a vector of numbers: pass one a program")
    if (variable := objective_fault(vector, sense)) is not None:
        raise InputError(
            f"objective {row} is {vector[variable]} for variable {variable}: "
            + objective_remedy(sense)
        )
    return vector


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
            if not _are_indices(cell, len(vectors[row])):
                raise InputError(
                    f"{name} of program {row} must list distinct indices from 0 to "
                    f"{len(vectors[row]) - 1}: convert a 0-1 vector with numpy.flatnonzero"
                )


def _are_indices(values: np.ndarray, count: int) -> bool:
    if values.ndim != 1 or (values.size and values.dtype.kind not in "iu"):
        return False
    return len(np.unique(values[(values >= 0) & (values < count)])) == len(values)


def _check_gold_of_words(gold: list[Any], structures: list[Any], sizes: list[int]) -> None:
    offsets = np.cumsum([0, *map(len, gold)])
    lists = Ragged(np.concatenate(gold).astype(np.int64), offsets)
    for structure in dict.fromkeys(structures):
        if isinstance(structure, Tags | Tree):
            own = np.flatnonzero([other == structure for other in structures])
            if len(unfit := rows_with_two_for_a_word(structure, lists, own, np.array(sizes))):
                raise InputError(f"gold of program {unfit[0]} has two of one word: {ONE_A_WORD}")
