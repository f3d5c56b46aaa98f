"""A run's answers, matched with the scores they came from and read as labels or heads."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from amortize_cli.base.errors import InputError
from amortize_cli.formats.scores.answers import MISMATCH, import_options, with_solutions
from amortize_cli.formats.words.importer import METADATA_KEY
from amortize_cli.formats.words.table import ArcsTable, Sentences, TagsTable, WordsTable

logger = logging.getLogger(__name__)


class Answer(NamedTuple):
    id: str | int
    length: int
    words: Sequence[Any] | None
    gold: list[int] | None
    picks: list[int] | None  # each word's label or head; None if the run found no answer


def tags_of_run(run: Path, scores: Path, labels: Sequence[str] | None) -> TagsTable:
    """Open `scores` with the labels of the run's corpus, unless `labels` says otherwise."""
    recorded = import_options(run, METADATA_KEY)
    if recorded and recorded.get("labels") is None:
        raise InputError(f"{run} holds trees, not tags: use `amortize export conllu`")
    return TagsTable(scores, labels or recorded.get("labels"), rules="none")


def arcs_of_run(run: Path, scores: Path) -> ArcsTable:
    if import_options(run, METADATA_KEY).get("labels"):
        raise InputError(f"{run} holds tags, not trees: use `amortize export tags`")
    return ArcsTable(scores)


def read_answers(
    run: Path, table: WordsTable, gold_of: Callable[[Sentences], np.ndarray] | None = None
) -> Iterator[Answer]:
    unanswered = 0
    for place, answer, solution in with_solutions(run, table, _unanswered(table, gold_of)):
        if (active := solution["active"]) is None:
            unanswered += 1
            yield answer
            continue
        _, width = table.structure.shape(answer.length)
        if [variable // width for variable in active] != list(range(answer.length)):
            raise InputError(f"{place}: the run's answer is for other words or labels: {MISMATCH}")
        yield answer._replace(picks=[variable % width for variable in active])
    if unanswered:
        logger.warning("%d sentences have no answer in %s, so no predictions", unanswered, run)


def _unanswered(
    table: WordsTable, gold_of: Callable[[Sentences], np.ndarray] | None
) -> Iterator[tuple[str, Answer]]:
    for sentences in table:
        gold = iter(gold_of(sentences).tolist()) if gold_of and table.has_gold else None
        words = sentences.block.cells("words")
        for row, length in enumerate(sentences.lengths.tolist()):
            own = None if gold is None else list(itertools.islice(gold, length))
            answer = Answer(sentences.ids[row], length, words[row], own, None)
            yield sentences.block.place(row), answer
