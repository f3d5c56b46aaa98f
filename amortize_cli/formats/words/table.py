"""A table of scored words, with one sentence a row."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from amortize_cli.formats.scores.cells import as_position, errors_at, optional_index
from amortize_cli.formats.scores.records import Block, read_blocks
from amortize_cli.formats.scores.survey import Survey
from amortize_cli.formats.words.layouts import ARCS, COLUMNS, TAGS
from amortize_cli.formats.words.lists import ABSENT, lists_of
from amortize_cli.formats.words.scores import read_scores
from amortize_cli.structures import Tags, Tree


@dataclass
class Sentences:
    """The rows of a block. Words are numbered through all of them."""

    block: Block
    structure: Tags | Tree
    ids: list[Any]
    lengths: np.ndarray
    scores: np.ndarray

    @cached_property
    def rows(self) -> np.ndarray:
        """For each word, its row."""
        return np.repeat(np.arange(self.block.size), self.lengths)

    @cached_property
    def positions(self) -> np.ndarray:
        """For each word, its number in its sentence, from 0."""
        return np.arange(len(self.rows)) - (self.lengths.cumsum() - self.lengths)[self.rows]

    @cached_property
    def widths(self) -> np.ndarray:
        """For each word, its number of scores."""
        widths = [self.structure.shape(length)[1] for length in self.lengths.tolist()]
        return np.array(widths)[self.rows]

    def place(self, word: int) -> str:
        return f"{self.block.place(self.rows.item(word))}, word {self.positions[word] + 1}"

    def check_counts(self, column: str, counts: np.ndarray, remedy: str) -> None:
        self.block.refuse(
            (counts != ABSENT) & (counts != self.lengths),
            lambda row: (
                f"`{column}` counts {counts[row]} words but `scores` {self.lengths[row]}: {remedy}"
            ),
        )


class WordsTable(Survey):
    """Surveys a file once, then yields its sentences a block at a time."""

    structure: Tags | Tree

    def __iter__(self) -> Iterator[Sentences]:
        first = 0
        for block in read_blocks(self.path, COLUMNS):
            scores, lengths = read_scores(block, self.structure, self.dtype)
            ids = [row if own is None else own for row, own in enumerate(block.cells("id"), first)]
            sentences = Sentences(block, self.structure, ids, lengths, scores)
            _check_lengths(sentences)
            yield sentences
            first += block.size


class TagsTable(WordsTable):
    structure: Tags

    def __init__(self, path: Path, labels: Sequence[str] | None = None, **rules: Any) -> None:
        """`rules` are the keywords of `Tags`."""
        super().__init__(path, TAGS, labels)
        with errors_at(path):
            self.structure = Tags(self.label_names, **rules)
        self.warn_of_ignored()


class ArcsTable(WordsTable):
    structure: Tree

    def __init__(self, path: Path, many_roots: bool = False) -> None:
        super().__init__(path, ARCS, None)
        self.structure = Tree(many_roots)
        self.warn_of_ignored()


def _check_lengths(sentences: Sentences) -> None:
    block, remedy = sentences.block, "score each word once, without padding or special tokens"
    sentences.check_counts("words", lists_of(block, "words").counts, remedy)
    if block.has("length") or block.has("position"):
        stated = np.full(block.size, ABSENT, object)
        for row, (place, record) in enumerate(block.records(["length", "position"])):
            with errors_at(place):
                as_position(record["position"], sentences.lengths.item(row))
                if (length := optional_index(record["length"], "length")) is not None:
                    stated[row] = length
        sentences.check_counts("length", stated, remedy)
