"""A batch of programs: sorted by class for the stages, and back into input order afterwards."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import kernel, unsigned
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.faults import Faults
from amortize_cli.problem.objective import load, objective_fault, value_and_bound
from amortize_cli.problem.work import INVALID, Work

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
        arrays, self._order, self._starts, self._class_rows, rejected = _gather(
            *programs[:3], programs.keys, programs.class_of, len(classes)
        )
        self._all = Work(*arrays)
        self.faults: Faults = self._objective_faults() if rejected else {}

    @classmethod
    def of_matrix(
        cls, constraints: Constraints, objectives: np.ndarray, sign: float = 1.0
    ) -> Batch:
        count, variables = objectives.shape
        values, zeros = objectives.ravel(), np.zeros(count, np.int64)
        values.setflags(write=False)  # as from a file, so that one compiled loop serves both
        offsets, constants = np.arange(count + 1) * variables, np.zeros(count)
        return cls(
            Programs(values, offsets, constants + sign, constants, zeros, zeros), [constraints]
        )

    def count_answered(self) -> int:
        return int(np.count_nonzero(self._all.status))

    def sample(self, row: int) -> Sample | None:
        values, offsets, signs, _, _, class_of = self._programs
        if class_of[row] == NO_CLASS or row in self.faults:
            return None
        objective = signs[row] * values[offsets[row] : offsets[row + 1]].astype(np.float64)
        return Sample(self._classes[class_of[row]], objective)

    def by_class(self) -> Iterator[tuple[Constraints, Work]]:
        objectives, scale, tolerance, masks, keys, chosen, gap, status, source = self._all
        bounds, at = self._class_rows.tolist(), 0
        for constraints, first, last in zip(self._classes, bounds, bounds[1:], strict=False):
            if first == last:
                continue
            rows, shape = slice(first, last), (last - first, constraints.variables)
            cells = slice(at, at := at + shape[0] * shape[1])
            work = Work(
                objectives[cells].reshape(shape),
                scale[rows],
                tolerance[rows],
                masks[rows],
                keys[rows],
                chosen[cells].reshape(shape),
                gap[rows],
                status[rows],
                source[rows],
            )
            yield constraints, work

    def answers(self) -> Answers:
        """Collect what has been answered so far. The other rows have the status OPEN."""
        programs = self._programs
        return Answers(
            *_scatter(self._all, self._order, self._starts, programs.signs, programs.constants)
        )

    def _objective_faults(self) -> Faults:
        values, offsets, signs, *_ = self._programs
        return {
            row: objective_fault(values[offsets[row] : offsets[row + 1]], signs[row])
            for row in self._order[self._all.status == INVALID].tolist()
        }


@kernel
def _gather(
    values: np.ndarray,
    offsets: np.ndarray,
    signs: np.ndarray,
    keys: np.ndarray,
    class_of: np.ndarray,
    classes: int,
) -> tuple:
    """Sort rows by class, turn them into maximisations, measure them, and flag bad ones."""
    class_rows = np.zeros(classes + 2, np.int64)
    for owner in class_of:
        class_rows[owner + 2] += owner != NO_CLASS
    for owner in range(classes):
        class_rows[owner + 2] += class_rows[owner + 1]
    count = class_rows[-1]
    order, starts = np.empty(count, np.int64), np.zeros(count + 1, np.int64)
    for row in range(len(class_of)):
        if class_of[row] != NO_CLASS:
            order[class_rows[class_of[row] + 1]] = row
            class_rows[class_of[row] + 1] += 1
    for at in range(count):
        starts[at + 1] = starts[at] + offsets[order[at] + 1] - offsets[order[at]]

    objectives, chosen = np.empty(starts[-1], np.float64), np.zeros(starts[-1], np.uint8)
    scale, tolerance = np.empty(count, np.float64), np.empty(count, np.float64)
    masks, status = np.zeros(count, np.uint8), np.zeros(count, np.uint8)
    sorted_keys, rejected = np.empty(count, np.int64), 0
    for at in range(count):
        row, objective = order[at], objectives[starts[at] : starts[at + 1]]
        scale[at], tolerance[at], masks[at], valid = load(
            values[offsets[row] :], signs[row], objective
        )
        sorted_keys[at] = keys[row]
        if not valid:
            status[at] = INVALID
            rejected += 1
    gap, sources = np.zeros(count, np.float64), np.zeros(count, np.uint8)
    work = objectives, scale, tolerance, masks, sorted_keys, chosen, gap, status, sources
    return work, order, starts, class_rows[:-1], rejected


@kernel
def _scatter(
    work: Work, order: np.ndarray, starts: np.ndarray, signs: np.ndarray, constants: np.ndarray
) -> tuple:
    count, chosen = len(signs), work.chosen
    status, source = np.zeros(count, np.uint8), np.zeros(count, np.uint8)
    value, bound = np.full(count, np.nan), np.full(count, np.nan)
    offsets = np.zeros(count + 1, np.int32)
    for at in range(len(order)):
        first, ones = unsigned(starts[at]), np.int32(0)
        for k in range(unsigned(starts[at + 1] - starts[at])):
            ones = np.int32(ones + chosen[first + k])
        offsets[order[at] + 1] = ones
    for row in range(count):
        offsets[row + 1] += offsets[row]

    active = np.empty(offsets[-1], np.int32)
    for at in range(len(order)):
        row, first, k = order[at], unsigned(starts[at]), unsigned(0)
        own = active[offsets[row] : offsets[row + 1]]
        for to in range(len(own)):
            while not chosen[first + k]:
                k += unsigned(1)
            own[to] = k
            k += unsigned(1)
        status[row], source[row] = work.status[at], work.source[at]
        total, limit = value_and_bound(
            signs[row] * constants[row],
            work.objectives[starts[at] :],
            own,
            status[row],
            work.gap[at],
        )
        value[row], bound[row] = signs[row] * total + 0.0, signs[row] * limit + 0.0  # not -0.0
    return status, source, value, bound, offsets, active
