"""What the charts need from `solutions.parquet` and the corpus, read in bounded memory."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from amortize_cli.base.arrow import from_strings, presence, to_numpy
from amortize_cli.base.arrow_files import parquet_reader
from amortize_cli.base.errors import AmortizeError, InputError, first_line
from amortize_cli.formats.run_layout import SOLUTIONS
from amortize_cli.reports.redundancy import Redundancy, solution_hashes
from amortize_cli.reports.runs import CorpusName, FinishedRun

WINDOWS, MIN_WINDOW_ROWS = 25, 20
REDUNDANCY_ROWS = 250_000
SOURCE_BATCH_ROWS = 1 << 16
# A row's list of active variables may be long, so far fewer of those are read at once.
ACTIVE_BATCH_NUMBERS = 1 << 20


class HitRate(NamedTuple):
    rows: np.ndarray  # the middle of each window
    percent: np.ndarray  # of its valid rows that the solver did not answer; NaN if it has none


class SolutionCounts(NamedTuple):
    redundancy: Redundancy
    rows: int  # how many of the run's first rows were read
    sized_by_corpus: bool  # or else by the number of variables that are 1


def hit_rate(run: FinishedRun) -> HitRate:
    windows = min(max(run.instances // MIN_WINDOW_ROWS, 1), WINDOWS)
    valid, hits, at = np.zeros(windows), np.zeros(windows), 0
    solver = from_strings(["solver"])
    for sources in _column(run, "source", SOURCE_BATCH_ROWS):
        window = np.arange(at, at := at + len(sources)) * windows // run.instances
        answered = _present(sources)
        solved = _present(pc.index_in(sources, value_set=solver))
        valid += np.bincount(window[answered], minlength=windows)
        hits += np.bincount(window[answered & ~solved], minlength=windows)
    percent = np.divide(100 * hits, valid, out=np.full(windows, np.nan), where=valid > 0)
    return HitRate((np.arange(windows) + 0.5) * run.instances / windows, percent)


def solution_counts(run: FinishedRun, limit: int = REDUNDANCY_ROWS) -> SolutionCounts:
    rows = min(run.instances, limit)
    hashes, ones = np.zeros(rows, np.uint64), np.zeros(rows, np.int64)
    answered, at = np.zeros(rows, np.bool_), 0
    for lists in _column(run, "active"):
        lists = lists.slice(0, rows - at)
        here, offsets = slice(at, at := at + len(lists)), to_numpy(lists.offsets)
        hashes[here] = solution_hashes(offsets, to_numpy(lists.values))
        ones[here], answered[here] = np.diff(offsets), _present(lists)
        if at == rows:
            break
    variables = _variables(run.corpus, rows)
    sizes = ones if variables is None else variables
    redundancy = Redundancy.of(sizes[answered], hashes[answered])
    return SolutionCounts(redundancy, rows, variables is not None)


def _present(array: pa.Array) -> np.ndarray:
    present = presence(array)
    return np.ones(len(array), np.bool_) if present is None else present


def _column(run: FinishedRun, name: str, batch_rows: int | None = None) -> Iterator[pa.Array]:
    path = run.folder / SOLUTIONS
    if not path.exists():
        raise InputError(f"{path} is missing")
    try:
        with parquet_reader(
            path, pre_buffer=False, buffer_size=1 << 20, page_checksum_verification=True
        ) as file:
            if file.metadata.num_rows != run.instances or name not in file.schema_arrow.names:
                raise InputError(f"{path} does not match the report beside it")
            for batch in file.iter_batches(batch_rows or _fitting_rows(file), columns=[name]):
                yield batch[name]
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is damaged ({first_line(error)})") from error


def _fitting_rows(file: pq.ParquetFile) -> int:
    groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
    widest = max(
        group.column(index).num_values // max(group.num_rows, 1)
        for group in groups
        for index in range(group.num_columns)
    )
    return max(ACTIVE_BATCH_NUMBERS // max(widest, 16), 1)


def _variables(name: CorpusName, rows: int) -> np.ndarray | None:
    """Return the sizes of the first programs, or None if the corpus has moved or changed."""
    from amortize_cli.formats.corpus.files import reopen_corpus

    sizes = []
    try:
        constraints = Path(name.constraints) if name.constraints else None
        corpus = reopen_corpus([Path(file) for file in name.files], constraints)
        if corpus.content_hash != name.content_hash:
            return None
        for file in corpus.files:
            if file.first_row < rows:
                with closing(file.read(file.first_row, min(file.stop, rows), keys=False)) as reader:
                    sizes += [np.diff(batch.objective.offsets) for batch in reader]
    except (AmortizeError, OSError):
        return None
    return np.concatenate(sizes)
