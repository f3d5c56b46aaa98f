"""Counting how answers match the reference, by the measure that each row's structure calls for."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from amortize_cli.base.arrays import Bytes, Int32s, Ints
from amortize_cli.base.jit import kernel
from amortize_cli.cache.origins import ranges
from amortize_cli.formats.metrics import ACCURACY, F1, SPAN_F1, UAS, Matches
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.layouts import Ragged
from amortize_cli.problem.work import INVALID, OPEN
from amortize_cli.schedule.batch import Answers
from amortize_cli.structures import Tags, Tree
from amortize_cli.structures.base import Structured
from amortize_cli.structures.tag_spans import NO_TAG, find_spans

UNSCORED, WANTED = 1, 2
ONE_A_WORD = "list one variable for each word: word * its number of scores + its label or head"


class Gold(NamedTuple):
    active: Ragged
    unscored: Ragged
    missed: np.ndarray
    # The rows that choose for each word. The others are scored variable by variable.
    by_structure: tuple[tuple[Tags | Tree, np.ndarray], ...] = ()

    def under(self, classes: list[Constraints], class_of: np.ndarray) -> Gold:
        """Note which rows have which structure."""
        owners: dict[Tags | Tree, list[int]] = {}
        for owner, own in enumerate(classes):
            if isinstance(own, Structured) and isinstance(own.structure, Tags | Tree):
                owners.setdefault(own.structure, []).append(owner)
        rows = (np.flatnonzero(np.isin(class_of, own)) for own in owners.values())
        return self._replace(by_structure=tuple(zip(owners, rows, strict=True)))


def rows_with_two_for_a_word(
    structure: Tags | Tree, gold: Ragged, rows: np.ndarray, variables: np.ndarray
) -> np.ndarray:
    """A list of labels or heads, taken for variable numbers, would give a wrong figure."""
    values, owners = _entries(gold, rows)
    sizes = variables[rows]
    widths = len(structure.labels) if isinstance(structure, Tags) else np.sqrt(sizes) + 1
    options = values % np.broadcast_to(widths, sizes.shape).astype(np.int64)[owners]
    values = values + (sizes.cumsum() - sizes)[owners]
    order = values.argsort(kind="stable")
    clashes = (np.diff((values - options)[order]) == 0) & (np.diff(values[order]) != 0)
    return rows[owners[order[1:][clashes]]]


def count_matches(gold: Gold, answers: Answers, variables: np.ndarray) -> Counter[str]:
    """Count over the valid rows that have a reference; `variables` has each row's number."""
    scored = (answers.status != OPEN) & (answers.status != INVALID)
    if gold.active.present is not None:
        scored &= gold.active.present
    chosen, counts = Ragged(answers.active, answers.active_offsets), Counter[str]()

    def add(metric: str, rows: np.ndarray, correct: int, predicted: int, wanted: int) -> None:
        missed = int(gold.missed[rows].astype(np.int64).sum())
        counts.update(Matches(len(rows), correct, predicted, wanted + missed).as_counts(metric))

    def add_variables(metric: str, rows: np.ndarray) -> None:
        marks = np.zeros(variables[rows].max(initial=0), np.uint8)
        add(metric, rows, *_count(rows, *chosen[:2], *gold.active[:2], *gold.unscored[:2], marks))

    for structure, own in gold.by_structure:
        rows, scored[own] = own[scored[own]], False
        if isinstance(structure, Tags) and structure.rules != "none":
            add(SPAN_F1, rows, *_count_spans(structure, gold, chosen, rows, variables[rows]))
        else:
            add_variables(ACCURACY if isinstance(structure, Tags) else UAS, rows)
    if scored.any():
        add_variables(F1, np.flatnonzero(scored))
    return counts


def _entries(lists: Ragged, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the entries of these rows, and for each its row's place among them."""
    counts = np.diff(lists.offsets)[rows]
    return lists.values[ranges(lists.offsets[rows], counts)], np.arange(len(rows)).repeat(counts)


def _count_spans(
    tags: Tags, gold: Gold, chosen: Ragged, rows: np.ndarray, sizes: np.ndarray
) -> tuple[int, int, int]:
    width = len(tags.labels)
    starts, lengths = sizes.cumsum() - sizes, sizes // width
    words = int(lengths.sum())

    def end_to_end(lists: Ragged) -> np.ndarray:
        values, owners = _entries(lists, rows)
        return values + starts[owners]

    def spans_by_first_word(lists: Ragged) -> np.ndarray:
        labels, found = np.full(words, NO_TAG), np.zeros(words, np.int64)
        variables = end_to_end(lists)
        labels[variables // width] = variables % width
        first, last, kinds, counted = find_spans(tags.tags, labels, lengths)
        counted &= ~np.isin(first * width + labels[first], end_to_end(gold.unscored))
        found[first[counted]] = (1 + last + kinds * words)[counted]
        return found

    predicted, wanted = spans_by_first_word(chosen), spans_by_first_word(gold.active)
    correct = predicted[predicted == wanted]
    return int((correct > 0).sum()), int((predicted > 0).sum()), int((wanted > 0).sum())


@kernel
def _count(
    rows: Ints,
    active: Int32s,
    active_offsets: Int32s,
    gold: Ints,
    gold_offsets: Ints,
    unscored: Ints,
    unscored_offsets: Ints,
    marks: Bytes,
) -> tuple[int, int, int]:
    correct = predicted = wanted = 0
    for row in rows:
        for k in range(unscored_offsets[row], unscored_offsets[row + 1]):
            marks[unscored[k]] = UNSCORED
        for k in range(gold_offsets[row], gold_offsets[row + 1]):
            if not marks[gold[k]]:
                marks[gold[k]] = WANTED
                wanted += 1
        for k in range(active_offsets[row], active_offsets[row + 1]):
            predicted += marks[active[k]] != UNSCORED
            correct += marks[active[k]] == WANTED
        for k in range(unscored_offsets[row], unscored_offsets[row + 1]):
            marks[unscored[k]] = 0
        for k in range(gold_offsets[row], gold_offsets[row + 1]):
            marks[gold[k]] = 0
    return correct, predicted, wanted
