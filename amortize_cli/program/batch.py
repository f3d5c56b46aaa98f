"""A batch of programs: sorted by class for the stages, and back into input order afterwards."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from amortize_cli.jit import kernel
from amortize_cli.limits import MAX_OBJECTIVE_COEFFICIENT
from amortize_cli.program.constraints import Constraints
from amortize_cli.program.faults import Fault, Faults
from amortize_cli.program.work import (
    FEASIBLE,
    HAS_FINITE_MASK,
    HAS_FORBIDDEN,
    INVALID,
    MASK,
    OPTIMAL,
    RELATIVE_TOLERANCE,
    ROUNDOFF,
    UNKNOWN,
    Work,
)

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
        faults, (values, offsets, signs, *_) = {}, self._programs
        for row in self._order[self._all.status == INVALID].tolist():
            objective = values[offsets[row] : offsets[row + 1]].astype(np.float64)
            at = int(np.argmin(signs[row] * objective <= MAX_OBJECTIVE_COEFFICIENT))
            found = "NaN or null" if np.isnan(objective[at]) else f"{objective[at]:g}"
            forbid = "-inf" if signs[row] > 0 else "+inf"
            remedy = f"use a number up to {MAX_OBJECTIVE_COEFFICIENT:g} in size, or {forbid}"
            faults[row] = Fault("objective", f"entry {at} is {found}; {remedy} to forbid it")
        return faults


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
    # As integers, magnitudes keep their order, NaN comes last, and the maximum vectorises.
    bits = objectives.view(np.int64)
    for at in range(count):
        row, sign = order[at], signs[order[at]]
        source, target = np.uint64(offsets[row]), np.uint64(starts[at])
        length = np.uint64(starts[at + 1] - starts[at])
        for k in range(length):
            objectives[target + k] = sign * values[source + k]
        largest_bits = 0
        for k in range(length):
            largest_bits = max(largest_bits, bits[target + k] & 0x7FFFFFFFFFFFFFFF)
        largest = np.int64(largest_bits).view(np.float64)
        if not largest < -MASK:
            largest, masks[at], valid = _measure_masked(objectives[starts[at] : starts[at + 1]])
            if not valid:
                status[at] = INVALID
                rejected += 1
        scale[at], tolerance[at], sorted_keys[at] = largest, RELATIVE_TOLERANCE * largest, keys[row]
    gap, sources = np.zeros(count, np.float64), np.zeros(count, np.uint8)
    work = objectives, scale, tolerance, masks, sorted_keys, chosen, gap, status, sources
    return work, order, starts, class_rows[:-1], rejected


@kernel
def _measure_masked(objective: np.ndarray) -> tuple[float, int, bool]:
    ordinary, masked, masks, valid = -1.0, 0.0, 0, True
    for value in objective:
        valid &= value <= MAX_OBJECTIVE_COEFFICIENT
        if value > MASK:
            ordinary = max(ordinary, abs(value))
        elif value == -np.inf:
            masks |= HAS_FORBIDDEN
        else:
            masks |= HAS_FINITE_MASK
            masked = max(masked, -value)
    return ordinary if ordinary >= 0 else masked, masks, valid


@kernel
def _scatter(
    work: Work, order: np.ndarray, starts: np.ndarray, signs: np.ndarray, constants: np.ndarray
) -> tuple:
    count, chosen = len(signs), work.chosen
    status, source = np.zeros(count, np.uint8), np.zeros(count, np.uint8)
    value, bound = np.full(count, np.nan), np.full(count, np.nan)
    offsets = np.zeros(count + 1, np.int32)
    for at in range(len(order)):
        first, ones = np.uint64(starts[at]), np.int32(0)
        for k in range(np.uint64(starts[at + 1] - starts[at])):
            ones = np.int32(ones + chosen[first + k])
        offsets[order[at] + 1] = ones
    for row in range(count):
        offsets[row + 1] += offsets[row]

    active = np.empty(offsets[-1], np.int32)
    for at in range(len(order)):
        row, first, k = order[at], np.uint64(starts[at]), np.uint64(0)
        status[row], source[row] = work.status[at], work.source[at]
        # A compensated sum, so that large terms which cancel do not swallow the small ones.
        total = lost = 0.0
        for to in range(offsets[row], offsets[row + 1]):
            while not chosen[first + k]:
                k += np.uint64(1)
            active[to], term = k, work.objectives[first + k]
            k += np.uint64(1)
            added = total + term
            lost += (total - added) + term if abs(total) >= abs(term) else (term - added) + total
            total = added
        if np.isfinite(total):
            total += lost
        if status[row] == OPTIMAL or status[row] == FEASIBLE:
            value[row] = bound[row] = signs[row] * total + constants[row]
        if status[row] == FEASIBLE or status[row] == UNKNOWN:
            limit = total + work.gap[at] + 4 * ROUNDOFF * (abs(total) + abs(work.gap[at]))
            bound[row] = signs[row] * (limit if limit == limit else np.inf) + constants[row]
    return status, source, value, bound, offsets, active
