"""From a padded batch of scores to the best structure of each item."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from amortize_cli.api.answers import Decoded
from amortize_cli.api.arrays import as_array, as_floats, as_lengths, refuse_blurred
from amortize_cli.base.errors import InputError
from amortize_cli.base.limits import MAX_VARIABLES
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.sentences import Sentences
from amortize_cli.problem.work import FACTS, INFEASIBLE, INVALID, OPEN, OPTIMAL
from amortize_cli.schedule.engine import Engine
from amortize_cli.schedule.matrix import InvalidObjective, objective_fault, solve_matrix
from amortize_cli.schedule.sentences import search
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
    def __init__(self, scores: Any, structure: Structure, lengths: Any, sign: float) -> None:
        given, self._structure, self._sign = as_array("scores", scores), structure, sign
        self._lengths = checked_lengths(given, structure, lengths)
        count, longest = given.shape[:2]
        floats = as_floats("scores", given)
        if given.dtype.kind != "f":
            for item, length in zip(given, self._lengths.tolist(), strict=True):
                refuse_blurred(item[tuple(map(slice, structure.shape(length)))].ravel())
        self._scores, self._starts = structure.objectives(floats, self._lengths)
        self._labels = np.full((count, *structure.labels_shape(longest)), NO_LABEL)
        self._facts, self._figures = np.zeros(count, FACTS), np.empty((2, count))
        self._open = np.arange(count)

    def search(self, engine: Engine) -> None:
        """Answer all that the bare structure's own search proves."""
        labels, places = self._labels, self._open * self._labels.shape[1]
        signs, picks = np.full(len(places), self._sign), labels.reshape(-1)
        found = Sentences.of(self._scores, self._starts, self._lengths, places, picks, signs)
        search(engine, self._structure, found)
        self._facts, self._figures[:], status = found.facts, found.values, found.facts["status"]
        self._open = (status != OPTIMAL).nonzero()[0]
        if len(self._open):
            labels[self._open] = NO_LABEL
            for item in (status == INVALID).nonzero()[0][:1].tolist():
                raise self._invalid(item)
            self._open = (status == OPEN).nonzero()[0]

    def solve(self, engine: Engine, class_of: Callable[[int], Constraints]) -> Decoded:
        """Answer the others, length by length."""
        lengths = self._lengths[self._open]
        for length in sorted(set(lengths.tolist())):
            items, constraints = self._open[lengths == length], class_of(length)
            matrix = np.array([self._objective(item) for item in items.tolist()])
            try:
                chosen, facts, figures = solve_matrix(engine, constraints, matrix, self._sign)
            except InvalidObjective as error:
                raise self._invalid(items.item(error.program)) from None
            self._facts[items], self._figures[:, items] = facts, figures
            if length and (answered := facts["status"] < INFEASIBLE).any():
                labels = self._structure.labels_of(chosen[answered], length)
                self._labels[items[answered], *map(slice, labels.shape[1:])] = labels
        return Decoded(self._labels, self._facts, self._figures)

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
