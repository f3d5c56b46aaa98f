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
from amortize_cli.formats.corpus.classify import Classifier
from amortize_cli.formats.corpus.decode import Rows
from amortize_cli.formats.corpus.files import Corpus, reopen_corpus
from amortize_cli.formats.run_layout import SOLUTIONS
from amortize_cli.formats.solutions_reader import best_answers
from amortize_cli.reports.input_sizes import Ruler, RulerSearch
from amortize_cli.reports.redundancy import Ngrams, Redundancy, solution_hashes, tag_ngrams
from amortize_cli.reports.runs import CorpusName, FinishedRun

WINDOWS, MIN_WINDOW_ROWS = 25, 20
REDUNDANCY_ROWS, NGRAM_WORDS = 250_000, 2_000_000
ONES = Ruler("active variable")


class HitRate(NamedTuple):
    rows: np.ndarray  # the middle of each window
    percent: np.ndarray  # of its valid rows that the solver did not answer; NaN if it has none

    @property
    def varies(self) -> bool:
        return len(np.unique(self.percent[np.isfinite(self.percent)])) > 1


class SolutionCounts(NamedTuple):
    redundancy: Redundancy
    rows: int  # how many of the run's first rows were read
    ruler: Ruler  # ONES if the corpus could not be read
    ngrams: list[Ngrams]  # of tags, in the first sentences that fit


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
    variables, ruler = _variables(run.corpus, rows)
    words, sentences = [np.zeros(0, np.int32)], 0
    for lists in _column(run, "active"):
        lists = lists.slice(0, rows - at)
        here, offsets = slice(at, at := at + len(lists)), to_numpy(lists.offsets)
        hashes[here] = solution_hashes(offsets, to_numpy(lists.values))
        ones[here], answered[here] = np.diff(offsets), _present(lists)
        if ruler.tag_count and sum(map(len, words)) < NGRAM_WORDS:
            words.append(to_numpy(lists.values)[offsets[0] : offsets[-1]])
            sentences = at
        if at == rows:
            break
    sizes = ones if variables is None else variables
    redundancy = Redundancy.of(sizes[answered], hashes[answered])
    ngrams = tag_ngrams(ones[:sentences], np.concatenate(words), ruler.tag_count or 1)
    return SolutionCounts(redundancy, rows, ruler, ngrams)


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


def _variables(name: CorpusName, rows: int) -> tuple[np.ndarray | None, Ruler]:
    """Return those of the first programs, or None if the corpus has moved or changed."""
    sizes, rulers = [], RulerSearch()
    try:
        constraints = Path(name.constraints) if name.constraints else None
        corpus = reopen_corpus([Path(file) for file in name.files], constraints)
        if corpus.content_hash != name.content_hash:
            return None, ONES
        classifier = Classifier(corpus.constraints, shares_matrices=True)
        for batch in _first_batches(corpus, rows):
            sizes.append(np.diff(batch.objective.offsets))
            if not rulers.is_settled:
                for own, _ in classifier.batch(batch).keys_by_class():
                    rulers.add(own)
    except (AmortizeError, OSError):
        return None, ONES
    return np.concatenate(sizes), rulers.ruler


def _first_batches(corpus: Corpus, rows: int) -> Iterator[Rows]:
    for file in corpus.files:
        if file.first_row < rows:
            with closing(file.read(file.first_row, min(file.stop, rows), keys=True)) as reader:
                yield from reader
