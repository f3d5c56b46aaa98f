"""Programs of many classes: sorted into a matrix for each, and back into input order afterwards."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from amortize_cli.base.jit import kernel, light_kernel, unsigned
from amortize_cli.base.scratch import scratch_floats
from amortize_cli.base.vectors import list_ones
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.faults import Faults
from amortize_cli.problem.work import FACTS, Work
from amortize_cli.proof.rounding import MAX_PIECES
from amortize_cli.proof.tolerance import is_valid, load
from amortize_cli.schedule.engine import Engine
from amortize_cli.schedule.matrix import objective_fault, sharpened_copy, value_and_bound

NO_CLASS = -1
# Programs are loaded and solved in blocks of this many scores, which stay in the processor's cache.
BLOCK_SCORES = 1 << 16


class Programs(NamedTuple):
    """Programs in input order. Rows of NO_CLASS are left alone."""

    values: np.ndarray  # all objectives end to end, float32 or float64
    offsets: np.ndarray
    signs: np.ndarray  # 1.0 to maximise, -1.0 to minimise
    constants: np.ndarray
    keys: np.ndarray
    class_of: np.ndarray


class Answers(NamedTuple):
    """Answers in input order. `value` and `bound` are NaN where there is none."""

    status: np.ndarray
    source: np.ndarray
    value: np.ndarray
    bound: np.ndarray
    active_offsets: np.ndarray
    active: np.ndarray


class Sample(NamedTuple):
    """One program on its own, to be maximised."""

    constraints: Constraints
    objective: np.ndarray


class Batch:
    def __init__(self, programs: Programs, classes: list[Constraints]) -> None:
        self._programs, self._classes = programs, classes
        values, offsets, signs, _, _, class_of = programs
        invalid = _invalid_programs(values, offsets, signs, class_of)
        self.faults: Faults = {
            row: objective_fault(values[offsets[row] : offsets[row + 1]], signs[row])
            for row in invalid.tolist()
        }
        if self.faults:
            class_of = class_of.copy()
            class_of[invalid] = NO_CLASS
        self._order, self._starts, class_starts = _sort_by_class(offsets, class_of, len(classes))
        self._class_starts: list[int] = class_starts.tolist()
        self._facts = np.zeros(len(self._order), FACTS)
        self._chosen = np.zeros(self._starts.item(-1), np.uint8)

    def solve(self, engine: Engine) -> None:
        """Answer every valid program. If the engine's pulse raises, those done so far stand."""
        starts, class_starts, first, owner = self._starts, self._class_starts, 0, 0
        widest = max((constraints.variables for constraints in self._classes), default=0)
        buffer = scratch_floats("block", BLOCK_SCORES + widest)
        while first < len(self._order):
            origin = starts.item(first)
            stop = min(int(starts.searchsorted(origin + BLOCK_SCORES)), len(self._order))
            objectives, sharpened = self._load(first, stop, buffer)
            while first < stop:
                while class_starts[owner + 1] <= first:
                    owner += 1
                constraints, last = self._classes[owner], min(class_starts[owner + 1], stop)
                shape, at = (last - first, constraints.variables), starts.item(first)
                size = shape[0] * shape[1]
                scores = slice(at - origin, at - origin + size)
                stated = objectives[scores].reshape(shape)
                own = stated if sharpened is objectives else sharpened[scores].reshape(shape)
                chosen = self._chosen[at : at + size].reshape(shape)
                work = Work(stated, own, chosen, self._facts[first:last])
                engine.solve(constraints, work, ahead=class_starts[owner + 1] - last)
                engine.context.pulse()
                first = last

    def _load(self, first: int, stop: int, buffer: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the stated and the sharpened scores of a block, end to end."""
        starts, facts = (
            self._starts[first : stop + 1] - self._starts[first],
            self._facts[first:stop],
        )
        objectives, (values, offsets, signs, _, keys, _) = buffer[: starts[-1]], self._programs
        if _gather(
            values, offsets, signs, keys, self._order[first:stop], starts, objectives, facts
        ):
            return objectives, sharpened_copy(objectives, starts, facts)
        return objectives, objectives

    def count_answered(self) -> int:
        return int(np.count_nonzero(self._facts["status"]))

    def sample(self, row: int) -> Sample | None:
        values, offsets, signs, _, _, class_of = self._programs
        if class_of[row] == NO_CLASS or row in self.faults:
            return None
        objective = signs[row] * values[offsets[row] : offsets[row + 1]].astype(np.float64)
        return Sample(self._classes[class_of[row]], objective)

    def keys_by_class(self) -> Iterator[tuple[Constraints, np.ndarray]]:
        """Yield each class that has valid programs, with their keys."""
        spans = itertools.pairwise(self._class_starts)
        for constraints, (first, last) in zip(self._classes, spans, strict=True):
            if first < last:
                yield constraints, self._programs.keys[self._order[first:last]]

    def answers(self) -> Answers:
        """Collect what has been answered so far. The other programs have the status OPEN."""
        count, by_class = len(self._programs.signs), (self._chosen, self._order, self._starts)
        offsets = _count_active(*by_class, count)
        (status, source), (value, bound) = (
            np.zeros((2, count), np.uint8),
            np.full((2, count), np.nan),
        )
        answers = Answers(status, source, value, bound, offsets, np.empty(offsets[-1], np.int32))
        _scatter(*by_class, self._facts, *self._programs[:4], np.empty(MAX_PIECES), *answers)
        return answers


@kernel
def _invalid_programs(
    values: np.ndarray, offsets: np.ndarray, signs: np.ndarray, class_of: np.ndarray
) -> np.ndarray:
    invalid, count = np.empty(len(signs), np.int64), 0
    for row in range(len(signs)):
        invalid[count] = row
        count += class_of[row] != NO_CLASS and not is_valid(
            values, offsets[row], offsets[row + 1], signs[row]
        )
    return invalid[:count]


@kernel
def _sort_by_class(
    offsets: np.ndarray, class_of: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the programs in order of class, where each one's scores go, and each class's first."""
    class_starts = np.zeros(classes + 2, np.int64)
    for owner in class_of:
        class_starts[owner + 2] += owner != NO_CLASS
    for owner in range(classes):
        class_starts[owner + 2] += class_starts[owner + 1]
    count = class_starts[-1]
    order, starts = np.empty(count, np.int64), np.zeros(count + 1, np.int64)
    for row in range(len(class_of)):
        if class_of[row] != NO_CLASS:
            order[class_starts[class_of[row] + 1]] = row
            class_starts[class_of[row] + 1] += 1
    for at in range(count):
        starts[at + 1] = starts[at] + offsets[order[at] + 1] - offsets[order[at]]
    return order, starts, class_starts[:-1]


@light_kernel
def _gather(
    values: np.ndarray,
    offsets: np.ndarray,
    signs: np.ndarray,
    keys: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    objectives: np.ndarray,
    facts: np.ndarray,
) -> bool:
    """Load the programs in `order`, and tell whether any has a penalty."""
    has_penalties = False
    for at in range(len(order)):
        row, own = order[at], facts[at]
        load(values[offsets[row] :], signs[row], objectives[starts[at] : starts[at + 1]], own)
        own.key = keys[row]
        has_penalties |= own.has_penalty
    return has_penalties


@kernel
def _count_active(
    chosen: np.ndarray, order: np.ndarray, starts: np.ndarray, count: int
) -> np.ndarray:
    offsets = np.zeros(count + 1, np.int32)
    for at in range(len(order)):
        first, ones = unsigned(starts[at]), np.int32(0)
        for k in range(unsigned(starts[at + 1] - starts[at])):
            ones = np.int32(ones + chosen[first + k])
        offsets[order[at] + 1] = ones
    for row in range(count):
        offsets[row + 1] += offsets[row]
    return offsets


@light_kernel
def _scatter(
    chosen: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    facts: np.ndarray,
    values: np.ndarray,
    offsets: np.ndarray,
    signs: np.ndarray,
    constants: np.ndarray,
    pieces: np.ndarray,
    *arrays: Any,
) -> None:
    status, source, value, bound, active_offsets, active = arrays
    for at in range(len(order)):
        row = order[at]
        list_ones(chosen[starts[at] : starts[at + 1]], active[active_offsets[row] :])
        status[row], source[row] = facts[at].status, facts[at].source
    # A loop of its own, so short that the reads of scores, which miss the cache, overlap.
    for at in range(len(order)):
        row = order[at]
        own = active[active_offsets[row] : active_offsets[row + 1]]
        value[row], bound[row] = value_and_bound(
            signs[row], constants[row], values[offsets[row] :], own, facts[at], pieces
        )
