"""Reading a run's `solutions.parquet` in bounded memory."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from amortize_cli.base.errors import InputError
from amortize_cli.formats.parquet_file import ParquetFile
from amortize_cli.formats.run_layout import RANK, SOLUTIONS, is_ranked, unfinished
from amortize_cli.formats.solutions import best_only

# A row's list of active variables may be long, so batches are measured in numbers.
BATCH_NUMBERS = 1 << 20
_BATCH_ROWS = 1 << 16
_REMEDY = "repeat the run"


def solutions_of(run: Path) -> Path:
    if not (path := run / SOLUTIONS).is_file():
        missing = f"{run} has no {SOLUTIONS}: name the folder of a finished run"
        raise InputError(unfinished(run) or missing)
    return path


def solutions_schema(path: Path) -> pa.Schema:
    return ParquetFile(path, _REMEDY).schema


def all_answers(path: Path) -> Iterator[pa.RecordBatch]:
    return _batches(ParquetFile(path, _REMEDY))


def best_answers(path: Path, column: str) -> Iterator[pa.Array]:
    """Yield one column, with one entry for each program."""
    file = ParquetFile(path, _REMEDY)
    if column not in file.names:
        raise InputError(f"{path} has no column '{column}': {_REMEDY}")
    for batch in _batches(file, ["id", RANK, column] if is_ranked(file.names) else [column]):
        yield best_only(batch)[column]


def _batches(file: ParquetFile, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
    size = min(file.rows_holding(BATCH_NUMBERS), _BATCH_ROWS)
    return (batch for _, batch in file.batches(size, columns))
