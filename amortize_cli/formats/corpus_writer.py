"""Writing a corpus from arrays in memory."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from amortize_cli.base.errors import InputError, first_line
from amortize_cli.base.files import check_output
from amortize_cli.base.path_names import output_file
from amortize_cli.base.tensors import as_array
from amortize_cli.formats.corpus_constraints import (
    common_width,
    matrices_by_program,
    stated_by_program,
)
from amortize_cli.formats.corpus_rows import (
    OPTIONAL_COLUMNS,
    CorpusRow,
    corpus_schema,
    objective_fault,
    objective_remedy,
    write_rows,
)
from amortize_cli.formats.given.constraints import by_program
from amortize_cli.formats.given.frames import count_of, in_model_order
from amortize_cli.formats.given.required import read_required
from amortize_cli.formats.scoring import ONE_A_WORD, rows_with_two_for_a_word
from amortize_cli.problem.layouts import Ragged
from amortize_cli.problem.stated import Stated
from amortize_cli.structures import Tags, Tree
from amortize_cli.structures.base import Structure


def write_corpus(
    path: str | os.PathLike[str],
    objectives: ArrayLike | Sequence[ArrayLike],
    constraints: Any,
    *,
    sense: str | None = None,
    required: Any = None,
    lower: Any = None,
    upper: Any = None,
    offset: float | Sequence[float] | None = None,
    ids: Sequence[str | int] | None = None,
    names: Sequence[str] | Sequence[Sequence[str]] | None = None,
    constraint_names: Sequence[str | None] | Sequence[Sequence[str | None]] | None = None,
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
        Under a prepared model, a data frame whose columns are named as the variables.
    constraints
        As for `Amortizer.solve_many`. A flat list as long as the objectives gives one to each,
        unless it is one structure and further rows.
    sense
        `"max"` or `"min"`. The default is a prepared model's, and else `"max"`.
    required
        The variables that must be 1: a list for all programs, a list for each, or a Boolean matrix.
    lower, upper
        Bounds in place of the constraints' own: a vector for all programs, or a row for each.
    offset
        A constant added to the value, beside a model's: one for all programs, or one for each.
    names, constraint_names
        Those of the variables and of the rows: one list for all programs, or one for each.
    ids, class_keys, gold, unscored, gold_missed
        One entry for each program. `gold` and `unscored` list indices of variables.
    force
        Replace an existing file. It is left as it was if anything fails.
    """
    if sense not in (None, "max", "min"):
        raise InputError(f"sense is {sense!r}: use 'max' or 'min'")
    if not hasattr(objectives, "__len__") and np.iterable(objectives):
        objectives = list(objectives)
    shared = by_program(constraints, count := count_of(objectives))
    each = shared if isinstance(shared, list) else [shared] * count
    objectives, own_ids = in_model_order(objectives, each)
    arrays = _objective_arrays(objectives)
    structures, models = [own.structure for own in each], [own.model for own in each]
    senses = [sense or (model.sense if model else "max") for model in models]
    vectors = [_vector(row, own, structures[row], senses[row]) for row, own in enumerate(arrays)]
    sizes = [len(vector) for vector in vectors]
    stated = stated_by_program(each, sizes)
    matrices = matrices_by_program(stated, lower, upper)
    if offset is not None and np.ndim(offset) == 0:
        offset = np.full(len(vectors), offset).tolist()
    own_names = [model and model.names for model in models]
    given: dict[str, Any] = {
        "id": own_ids if ids is None else ids,
        "sense": senses,
        "class_key": class_keys,
        "offset": offset,
        "names": _names_by_program(names, own_names),
        "constraint_names": _names_by_program(
            constraint_names, [s and s.row_names for s in stated]
        ),
        "structure": [own and own.text for own in structures] if any(structures) else None,
        "gold": gold,
        "unscored": unscored,
        "gold_missed": gold_missed,
    }
    columns = {name: list(cells) for name, cells in given.items() if cells is not None}
    for name in {"gold", "unscored"} & columns.keys():
        columns[name] = [as_array(name, cell) for cell in columns[name]]
    _check_columns(columns, vectors)
    _check_row_names(columns.get("constraint_names", ()), stated)
    if any(models):
        offsets = zip(columns.get("offset", [0.0] * count), models, strict=True)
        columns["offset"] = [own + (model.offset if model else 0.0) for own, model in offsets]
    if locks := read_required(required, np.array(sizes), columns.get("names", ())):
        columns["required"] = [locks.row(row) for row in range(count)]
    for name in {"names", "constraint_names"} & columns.keys():
        columns[name] = _as_texts(name, columns[name])
    if "gold" in columns:
        _check_gold_of_words(columns["gold"], structures, sizes)
    schema = corpus_schema(
        *(name for name in columns if name in OPTIONAL_COLUMNS),
        id_type=_label_type(columns.get("id")),
        key_type=_label_type(columns.get("class_key")),
        objective_dtype=common_width(vectors),
        constraint_dtype=next((m.a_data.dtype for m in matrices if m is not None), None),
    )
    rows = (
        CorpusRow(vector, matrix, **{name: c[row] for name, c in columns.items()})
        for row, (vector, matrix) in enumerate(zip(vectors, matrices, strict=True))
    )
    path = output_file(path)
    check_output(path, force)
    return write_rows(path, rows, schema)


def _names_by_program(names: Any, own: list[Any]) -> list[Any] | None:
    if names is None:
        return own if any(own) else None
    names = list(names)
    if all(name is None or isinstance(name, str) for name in names):
        return [tuple(names)] * len(own)
    return [None if cell is None else tuple(cell) for cell in names]


def _as_texts(name: str, cells: list[Any]) -> list[pa.Array | None]:
    distinct = {id(cell): cell for cell in cells if cell is not None}
    try:
        arrays = {key: pa.array(cell, pa.string()) for key, cell in distinct.items()}
    except pa.ArrowException as error:
        raise InputError(f"{name}: give strings ({first_line(error)})") from error
    return [arrays.get(id(cell)) for cell in cells]


def _check_row_names(cells: Sequence[Any], stated: list[Stated | None]) -> None:
    for row, names in enumerate(cells):
        height = own.height if (own := stated[row]) else 0
        if names is not None and len(names) != height:
            sizes = f"{height} rows of constraints, {len(names)} constraint_names"
            raise InputError(f"program {row} has {sizes}: give one for each row")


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
        if names is not None and len(names) != len(vectors[row]):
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
