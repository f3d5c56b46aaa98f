"""Reading a run's `solutions.parquet` in bounded memory."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from amortize_cli.base.arrow_files import parquet_reader
from amortize_cli.base.errors import InputError, first_line
from amortize_cli.formats.run_layout import RANK, SOLUTIONS, is_ranked, unfinished
from amortize_cli.formats.solutions import best_only

# A row's list of active variables may be long, so batches are measured in numbers.
BATCH_NUMBERS = 1 << 20


def solutions_of(run: Path) -> Path:
    if not (path := run / SOLUTIONS).is_file():
        missing = f"{run} has no {SOLUTIONS}: name the folder of a finished run"
        raise InputError(unfinished(run) or missing)
    return path


def solutions_schema(path: Path) -> pa.Schema:
    with _opened(path) as file:
        return file.schema_arrow


def all_answers(path: Path) -> Iterator[pa.RecordBatch]:
    with _opened(path) as file:
        yield from file.iter_batches(_fitting_rows(file))


def best_answers(path: Path, column: str) -> Iterator[pa.Array]:
    """Yield one column, with one entry for each program."""
    with _opened(path) as file:
        if column not in (names := file.schema_arrow.names):
            raise InputError(f"{path} has no column '{column}': repeat the run")
        wanted = ["id", RANK, column] if is_ranked(names) else [column]
        for batch in file.iter_batches(_fitting_rows(file), columns=wanted):
            yield best_only(batch)[column]


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with parquet_reader(
            path, pre_buffer=False, buffer_size=1 << 20, page_checksum_verification=True
        ) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is damaged ({first_line(error)})") from error


def _fitting_rows(file: pq.ParquetFile) -> int:
    groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
    widths = (
        group.column(index).num_values // max(group.num_rows, 1)
        for group in groups
        for index in range(group.num_columns)
    )
    return max(BATCH_NUMBERS // max([16, *widths]), 1)
