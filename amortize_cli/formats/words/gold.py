"""The reference labels or heads of a block's sentences."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from amortize_cli.base.errors import InputError
from amortize_cli.formats.scores.cells import as_index
from amortize_cli.formats.words.lists import ABSENT, lists_of
from amortize_cli.formats.words.table import Sentences, TagsTable
from amortize_cli.structures.roles import respell

_HEADS = "counting words from 1, with 0 for the root"


class GoldLabels:
    """Numbers gold labels as the scores do. Those that have no scores follow in `names`."""

    def __init__(self, table: TagsTable) -> None:
        self._table, self._known = table, table.structure.labels
        self.names = list(self._known)
        self._numbers = {name: number for number, name in enumerate(self._known)}
        self._by_role = {_as_role(name): number for number, name in enumerate(self._known)}

    def of(self, sentences: Sentences) -> np.ndarray:
        return _converted(sentences, self._number)

    def _number(self, value: Any) -> int:
        if type(value) in (int, float):
            return self._by_index(value)
        if not isinstance(value, str):
            raise InputError(f"the gold label is {value!r:.40}: use one such as {self._known[0]!r}")
        if value not in self._numbers:
            self._numbers[value] = self._by_role.setdefault(_as_role(value), len(self.names))
            if self._numbers[value] == len(self.names):
                self.names.append(value.strip())
        return self._numbers[value]

    def _by_index(self, value: float) -> int:
        if not 0 <= value < len(self._known) or value % 1:
            remedy = f"use a label, or its number from 0 to {len(self._known) - 1}"
            raise InputError(f"the gold label is {value}: {remedy}, and drop padding")
        index = int(value)
        if self._table.labels_are_keys:
            raise InputError(
                f"the gold label is {value}, but no order of the labels is given: pass --labels"
            )
        if self._numbers.get(str(index), index) != index:
            raise InputError(f"the gold label {value} may be a name or a number: write it as text")
        return index


def gold_heads(sentences: Sentences) -> np.ndarray:
    longest = sentences.lengths.max()

    def head(value: Any) -> int:
        return min(as_index(value, "the gold head", _HEADS), longest + 1)

    heads, lengths = _converted(sentences, head), sentences.lengths[sentences.rows]
    for unfit, problem in (
        (heads > lengths, "lies past the sentence's end"),
        (heads == sentences.positions + 1, "is the word itself"),
    ):
        if unfit.any():
            word = int(unfit.argmax())
            written = sentences.block.cells("gold")[sentences.rows[word]][sentences.positions[word]]
            raise InputError(
                f"{sentences.place(word)}: the gold head {written} {problem}: use 0 to "
                f"{lengths[word]}, {_HEADS}"
            )
    return heads


def _converted(sentences: Sentences, convert: Callable[[Any], int]) -> np.ndarray:
    """Return a number for each word, converting each distinct value once."""
    gold = lists_of(sentences.block, "gold")
    sentences.block.refuse(
        gold.counts == ABSENT,
        lambda row: (
            "other rows have `gold` but this one has none, which would distort the figures: "
            "add it, or import this row from another file"
        ),
    )
    sentences.check_counts("gold", gold.counts, "give one entry for each word")
    (codes, values), numbers = gold.distinct(), []
    for code, value in enumerate(values):
        try:
            numbers.append(convert(value))
        except InputError as error:
            raise InputError(
                f"{sentences.place(int((codes == code).argmax()))}: {error}"
            ) from error
    return np.array(numbers, np.int64)[codes]


def _as_role(label: str) -> str:
    """`B-A0` and `B-ARG0` are one label."""
    label = label.strip()
    return label[:2] + respell(label[2:]) if label[1:2] == "-" else label
