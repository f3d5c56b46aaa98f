"""Turning models into a corpus: one program a file, or one model under many objectives."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from amortize_cli.base.errors import InputError, SettingsError
from amortize_cli.formats.corpus_rows import (
    CorpusRow,
    corpus_schema,
    objective_fault,
    objective_remedy,
    write_rows,
)
from amortize_cli.formats.model.arrays import NpyObjectives, ParquetObjectives
from amortize_cli.formats.model.columns import TableOptions
from amortize_cli.formats.model.reader import Model, read_model
from amortize_cli.formats.model.spreadsheet import CsvObjectives

_COLUMNS = ("sense", "offset", "names", "constraint_names")
_Table = CsvObjectives | NpyObjectives | ParquetObjectives


def import_models(files: Sequence[Path], path: Path, sense: str | None = None) -> int:
    """Write each file's own program, with the file's name as its id, and return their number."""
    models = map(read_model, tqdm(files, delay=1, leave=False, disable=None))
    rows = (
        CorpusRow(
            model.objective,
            model.constraints,
            id=model.path.name.encode(errors="backslashreplace").decode(),
            sense=sense or model.sense,
            offset=model.offset,
            names=model.names,
            constraint_names=model.constraint_names,
        )
        for model in models
    )
    return write_rows(path, rows, corpus_schema(*_COLUMNS, id_type=pa.string()))


def import_objectives(
    file: Path, objectives: Path, path: Path, options: TableOptions, sense: str | None = None
) -> int:
    """Write the model in `file` once for each row of `objectives`, and return their number."""
    model = read_model(file)
    table = _open_table(objectives, model, options)
    # The model's own coefficients, where they are kept, need the full width.
    narrow = table.narrow and not table.layout.defaults.any()
    schema = corpus_schema(
        *_COLUMNS, id_type=table.id_type, objective_dtype=np.float32 if narrow else np.float64
    )
    return write_rows(path, _programs(model, table, sense or model.sense), schema)


def _open_table(path: Path, model: Model, options: TableOptions) -> _Table:
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return NpyObjectives(path, model, options)
    if suffix in (".parquet", ".pq"):
        return ParquetObjectives(path, model, options)
    if suffix in (".xlsx", ".xls", ".ods", ".npz", ".json", ".jsonl"):
        raise InputError(
            f"{path}: {suffix} is not read: save the objectives as CSV, .npy or Parquet"
        )
    if options.columns is not None:
        raise SettingsError(f"--columns is for a matrix without names: {path} needs a header")
    return CsvObjectives(path, model, options)


def _programs(model: Model, table: _Table, sense: str) -> Iterator[CorpusRow]:
    names = pa.array(model.names, pa.string())
    row_names = pa.array(model.constraint_names, pa.string())
    variables = np.array(table.layout.variables)
    objective = None
    for place, row_id, numbers in tqdm(table, delay=1, leave=False, disable=None):
        objective = table.layout.defaults.copy()
        objective[variables] = numbers
        if (variable := objective_fault(objective, sense)) is not None:
            value = "empty or NaN" if np.isnan(objective[variable]) else objective[variable]
            name, remedy = model.names[variable], objective_remedy(sense)
            raise InputError(f"{place}: {name} is {value}: {remedy}")
        yield CorpusRow(
            objective,
            model.constraints,
            row_id,
            sense=sense,
            offset=model.offset,
            names=names,
            constraint_names=row_names,
        )
    if objective is None:
        raise InputError(f"{table.path} has no objectives: write one a row")
