"""What the charts need from `solutions.parquet` and the corpus, read in bounded memory."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amortize_cli.base.arrow import from_strings, presence, to_numpy
from amortize_cli.base.errors import AmortizeError, InputError
from amortize_cli.formats.run_layout import SOLUTIONS
from amortize_cli.formats.solutions_reader import best_answers
from amortize_cli.reports.redundancy import Redundancy, solution_hashes
from amortize_cli.reports.runs import CorpusName, FinishedRun

WINDOWS, MIN_WINDOW_ROWS = 25, 20
REDUNDANCY_ROWS = 250_000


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
    for sources in _column(run, "source"):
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


def _column(run: FinishedRun, name: str) -> Iterator[pa.Array]:
    """Yield the column's entry for each program's best answer."""
    path, rows = run.folder / SOLUTIONS, 0
    if not path.exists():
        raise InputError(f"{path} is missing")
    for entries in best_answers(path, name):
        if (rows := rows + len(entries)) > run.instances:
            break
        yield entries
    if rows != run.instances:
        raise InputError(f"{path} does not match the report beside it")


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
