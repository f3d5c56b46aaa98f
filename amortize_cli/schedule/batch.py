"""Programs of many classes: sorted into a matrix for each, and back into input order afterwards."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import kernel, light_kernel, signed, unsigned
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.faults import Faults
from amortize_cli.problem.work import FACTS, INVALID, Work
from amortize_cli.proof.feasibility import list_active
from amortize_cli.proof.tolerance import load
from amortize_cli.schedule.engine import Engine
from amortize_cli.schedule.matrix import objective_fault, sharpened_copy, value_and_bound

NO_CLASS = -1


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
    """Holds one `Work` for each class, all in shared buffers."""

    def __init__(self, programs: Programs, classes: list[Constraints]) -> None:
        self._programs, self._classes = programs, classes
        sorting = _sort_by_class(programs.offsets, programs.class_of, len(classes))
        self._order, self._starts, self._class_starts = sorting
        cells, self._facts = self._starts.item(-1), np.zeros(len(self._order), FACTS)
        self._objectives, self._chosen = np.empty(cells), np.zeros(cells, np.uint8)
        has_invalid, has_penalties = _gather(
            *programs[:3], programs.keys, self._order, self._starts, self._objectives, self._facts
        )
        self._sharpened = None
        if has_penalties:
            self._sharpened = sharpened_copy(self._objectives, self._starts, self._facts)
        self.faults: Faults = self._objective_faults() if has_invalid else {}

    def solve(self, engine: Engine) -> None:
        """Answer every valid program. If the engine's pulse raises, those done so far stand."""
        for constraints, work in self.by_class():
            engine.solve(constraints, work, bool(self.faults))
            engine.context.pulse()

    def count_answered(self) -> int:
        return int(np.count_nonzero(self._facts["status"]))

    def sample(self, row: int) -> Sample | None:
        values, offsets, signs, _, _, class_of = self._programs
        if class_of[row] == NO_CLASS or row in self.faults:
            return None
        objective = signs[row] * values[offsets[row] : offsets[row + 1]].astype(np.float64)
        return Sample(self._classes[class_of[row]], objective)

    def by_class(self) -> Iterator[tuple[Constraints, Work]]:
        bounds, at = self._class_starts.tolist(), 0
        for constraints, first, last in zip(self._classes, bounds, bounds[1:], strict=False):
            if first == last:
                continue
            shape = last - first, constraints.variables
            cells = slice(at, at := at + shape[0] * shape[1])
            objectives = sharpened = self._objectives[cells].reshape(shape)
            if self._sharpened is not None:
                sharpened = self._sharpened[cells].reshape(shape)
            chosen = self._chosen[cells].reshape(shape)
            yield constraints, Work(objectives, sharpened, chosen, self._facts[first:last])

    def answers(self) -> Answers:
        """Collect what has been answered so far. The other programs have the status OPEN."""
        sorted_parts = self._objectives, self._chosen, self._facts, self._order, self._starts
        return Answers(*_scatter(*sorted_parts, self._programs.signs, self._programs.constants))

    def _objective_faults(self) -> Faults:
        values, offsets, signs, *_ = self._programs
        return {
            row: objective_fault(values[offsets[row] : offsets[row + 1]], signs[row])
            for row in self._order[self._facts["status"] == INVALID].tolist()
        }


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
) -> tuple[bool, bool]:
    """Load the programs in `order`. Tell whether any is invalid, and whether any has a penalty."""
    has_invalid = has_penalties = False
    for at in range(len(order)):
        row, own = order[at], facts[at]
        load(values[offsets[row] :], signs[row], objectives[starts[at] : starts[at + 1]], own)
        own.key = keys[row]
        has_invalid |= own.status == INVALID
        has_penalties |= own.has_penalty
    return has_invalid, has_penalties


@kernel
def _scatter(
    objectives: np.ndarray,
    chosen: np.ndarray,
    facts: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    signs: np.ndarray,
    constants: np.ndarray,
) -> tuple:
    count, widest = len(signs), 0
    status, source = np.zeros(count, np.uint8), np.zeros(count, np.uint8)
    value, bound = np.full(count, np.nan), np.full(count, np.nan)
    offsets = np.zeros(count + 1, np.int32)
    for at in range(len(order)):
        first, ones = unsigned(starts[at]), np.int32(0)
        for k in range(unsigned(starts[at + 1] - starts[at])):
            ones = np.int32(ones + chosen[first + k])
        offsets[order[at] + 1], widest = ones, max(widest, signed(ones))
    for row in range(count):
        offsets[row + 1] += offsets[row]

    active, listed = np.empty(offsets[-1], np.int32), np.empty(widest + 1, np.int32)
    for at in range(len(order)):
        row = order[at]
        own = listed[: list_active(chosen[starts[at] : starts[at + 1]], listed)]
        for k in range(len(own)):
            active[offsets[row] + k] = own[k]
        status[row], source[row] = facts[at].status, facts[at].source
        value[row], bound[row] = value_and_bound(
            signs[row], constants[row], objectives[starts[at] :], own, facts[at]
        )
    return status, source, value, bound, offsets, active
