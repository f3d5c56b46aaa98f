"""From a padded batch of scores to the best structure of each item, or the best few."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from amortize_cli.api.answers import Decoded
from amortize_cli.api.arrays import as_array, as_floats, as_lengths, refuse_blurred
from amortize_cli.base.errors import InputError
from amortize_cli.base.limits import MAX_VARIABLES
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.limits import NO_LIMITS, Limits
from amortize_cli.problem.sentences import Sentences
from amortize_cli.problem.work import FACTS, FEASIBLE, INFEASIBLE, INVALID, OPEN, OPTIMAL, UNKNOWN
from amortize_cli.schedule.engine import Engine
from amortize_cli.schedule.matrix import (
    InvalidObjective,
    objective_fault,
    refuse_invalid,
    solve_matrix,
)
from amortize_cli.schedule.ranked import rank_matrix, ranked_at_once, too_many
from amortize_cli.schedule.sentences import search
from amortize_cli.structures import Tags, Tree
from amortize_cli.structures.base import Structure

NO_LABEL = -1


def checked_lengths(scores: np.ndarray, structure: Structure, given: Any) -> np.ndarray:
    """Check the shape of a batch, and return the length of each item."""
    if scores.ndim < 2 or scores.shape[1:] != structure.shape(scores.shape[1]):
        remedy = f"give a batch of items, each {structure.layout}"
        raise InputError(f"scores: has the shape {scores.shape}; {remedy}")
    lengths = as_lengths(given, *scores.shape[:2])
    if structure.variables(scores.shape[1]) > MAX_VARIABLES:
        for item, length in enumerate(lengths.tolist()):
            if (variables := structure.variables(length)) > MAX_VARIABLES:
                sizes = f"item {item} has {variables:,} variables"
                raise InputError(f"scores: {sizes}; the limit is {MAX_VARIABLES:,}, so split it")
    return lengths


class PaddedBatch:
    """Its answers lie by item and rank. Without `k` there is one rank, and no axis for it."""

    def __init__(
        self,
        scores: Any,
        structure: Structure,
        lengths: Any,
        sign: float,
        required: Any = None,
        k: int | None = None,
        distance: int = 1,
    ) -> None:
        given, self._structure, self._sign = as_array("scores", scores), structure, sign
        self._lengths = checked_lengths(given, structure, lengths)
        (count, longest), ranks = given.shape[:2], k or 1
        floats = as_floats("scores", given)
        if given.dtype.kind != "f":
            for item, length in zip(given, self._lengths.tolist(), strict=True):
                refuse_blurred(item[tuple(map(slice, structure.shape(length)))].ravel())
        if k and (problem := too_many(k, structure.variables(self._lengths.max(initial=0)))):
            raise InputError(f"k: {problem}")
        self._scores, self._starts = structure.objectives(floats, self._lengths)
        self._locks = NO_LIMITS if required is None else self._locks_of(required, longest)
        self._labels = np.full((count, ranks, *structure.labels_shape(longest)), NO_LABEL)
        self._facts, self._figures = np.zeros((count, ranks), FACTS), np.empty((2, count, ranks))
        self._open, self._k, self._distance = np.arange(count), k, distance

    def __len__(self) -> int:
        return len(self._lengths)

    def search(self, engine: Engine) -> None:
        """Answer all that the bare structure's own search proves."""
        labels, (count, ranks, longest) = self._labels, self._labels.shape
        places, signs = np.arange(count * ranks) * longest, np.full(count, self._sign)
        asked = self._scores, self._starts, self._lengths, places, labels.reshape(-1), signs
        found = Sentences.of(*asked)
        if len(self._locks.starts):
            found = found.locked(self._locks, self._widths() * self._lengths)
        search(engine, self._structure, found)
        self._facts, self._figures[:] = (own.reshape(count, ranks) for own in found[-2:])
        is_unproven, self._open = self._facts["status"] != OPTIMAL, self._open[:0]
        if is_unproven.any():
            for item in (self._facts["status"][:, 0] == INVALID).nonzero()[0][:1].tolist():
                raise self._invalid(item)
            self._open = found.unfinished()
            labels[is_unproven] = labels[self._open] = NO_LABEL

    def solve(self, engine: Engine, class_of: Callable[[int], Constraints]) -> Decoded:
        """Answer the others, length by length."""
        lengths = self._lengths[self._open]
        for length in sorted(set(lengths.tolist())):
            items, constraints = self._open[lengths == length], class_of(length)
            size = ranked_at_once(self._k, constraints.variables) if self._k else len(items)
            for first in range(0, len(items), size):
                self._solve(engine, constraints, items[first : first + size], length)
        if self._k is None:
            return Decoded(self._labels[:, 0], self._facts[:, 0], self._figures[:, :, 0])
        status = self._facts["status"]
        # What follows a rank that ran out of time is unknown too, and else it does not exist.
        rest = np.where((status == UNKNOWN).any(1, keepdims=True), UNKNOWN, INFEASIBLE)
        status[:] = np.where(status == OPEN, rest, status)
        return Decoded(self._labels, self._facts, self._figures)

    def _solve(self, engine: Engine, own: Constraints, items: np.ndarray, length: int) -> None:
        matrix = np.array([self._objective(item) for item in items.tolist()])
        locks, signs = self._locks.of(items), np.full(len(items), self._sign)
        try:
            if self._k is None:
                chosen, facts, figures = solve_matrix(engine, own, matrix, self._sign, locks)
                chosen, facts, figures = chosen[:, None], facts[:, None], figures[:, :, None]
            else:
                refuse_invalid(matrix, self._sign)
                asked = matrix, signs, 0 * signs, self._k, self._distance, locks
                (chosen, facts, figures), _ = rank_matrix(engine, own, *asked)
        except InvalidObjective as error:
            raise self._invalid(items.item(error.program)) from None
        self._facts[items], self._figures[:, items] = facts, figures
        programs, ranks = ((facts["status"] == OPTIMAL) | (facts["status"] == FEASIBLE)).nonzero()
        if length and len(programs):
            labels = self._structure.labels_of(chosen[programs, ranks], length)
            self._labels[items[programs], ranks, *map(slice, labels.shape[1:])] = labels

    def _widths(self) -> np.ndarray:
        """The options of a word, by item."""
        return 0 * self._lengths + self._structure.shape(self._lengths)[1]  # type: ignore[arg-type]

    def _locks_of(self, required: Any, longest: int) -> Limits:
        labels, shape = as_array("required", required), (len(self._lengths), longest)
        if not isinstance(self._structure, Tags | Tree):
            raise InputError("required: decode takes labels or heads; lock pairs with solve_many")
        if labels.shape != shape or labels.dtype.kind not in "iu":
            remedy = f"give whole numbers of the shape {shape}, negative where a word is free"
            raise InputError(
                f"required: holds {labels.dtype} of the shape {labels.shape}; {remedy}"
            )
        items, words = ((labels >= 0) & (np.arange(longest) < self._lengths[:, None])).nonzero()
        picks, widths = labels[items, words].astype(np.int64), self._widths()[items]
        for at in (picks >= widths).nonzero()[0][:1].tolist():
            problem = f"entry [{items[at]}, {words[at]}] is {picks[at]}"
            raise InputError(f"required: {problem}; use 0 to {widths[at] - 1}, or -1 for any")
        return Limits.of_locks(words * widths + picks, items.searchsorted(np.arange(shape[0] + 1)))

    def _objective(self, item: int) -> np.ndarray:
        start, size = self._starts.item(item), self._structure.variables(self._lengths.item(item))
        return self._scores[start : start + size]

    def _invalid(self, item: int) -> InputError:
        def place(variable: int) -> str:
            at = self._structure.place_of(variable, self._lengths.item(item))
            return f"entry [{', '.join(map(str, (item, *at)))}]"

        return InputError(
            f"scores: {objective_fault(self._objective(item), self._sign, place).problem}"
        )
