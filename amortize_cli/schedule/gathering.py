"""The loops that take a batch's programs into blocks by class, and their answers back."""

from __future__ import annotations

from typing import Unpack

import numpy as np

from amortize_cli.base.arrays import (
    AnyFloats,
    ByteMatrix,
    Bytes,
    FloatMatrix,
    Floats,
    Int32Matrix,
    Int32s,
    Ints,
)
from amortize_cli.base.jit import kernel, light_kernel, unsigned
from amortize_cli.base.vectors import copy, list_ones
from amortize_cli.problem.sentences import Sentences
from amortize_cli.problem.work import OPEN, OPTIMAL, Facts
from amortize_cli.proof.tolerance import is_valid, load
from amortize_cli.schedule.matrix import (
    value_and_bound,
)

NO_CLASS = -1


@kernel
def invalid_programs(values: AnyFloats, offsets: Ints, signs: Floats, class_of: Ints) -> np.ndarray:
    invalid, count = np.empty(len(signs), np.int64), 0
    for row in range(len(signs)):
        invalid[count] = row
        count += class_of[row] != NO_CLASS and not is_valid(
            values, offsets[row], offsets[row + 1], signs[row]
        )
    return invalid[:count]


@kernel
def sort_by_class(
    offsets: Ints, class_of: Ints, classes: int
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
def gather(
    values: AnyFloats,
    offsets: Ints,
    signs: Floats,
    constants: Floats,
    keys: Ints,
    order: Ints,
    starts: Ints,
    objectives: Floats,
    facts: Facts,
) -> bool:
    """Load the programs in `order`, and tell whether any has a penalty."""
    has_penalties = False
    for at in range(len(order)):
        row, own = order[at], facts[at]
        load(values[offsets[row] :], signs[row], objectives[starts[at] : starts[at + 1]], own)
        own.key, own.constant = keys[row], signs[row] * constants[row]
        has_penalties |= own.has_penalty
    return has_penalties


@light_kernel
def collect(
    count: int,
    rows: Ints,
    starts: Ints,
    objectives: Floats,
    chosen: Bytes,
    facts: Facts,
    signs: Floats,
    constants: Floats,
    codes: ByteMatrix,
    figures: FloatMatrix,
    places: Int32Matrix,
    ones: Int32s,
    pieces: Floats,
    listed: int,
) -> int:
    for at in range(count):
        row, own = unsigned(rows[at]), facts[at]
        is_ended = own.status != OPEN  # The others may come again, and there is room for one each.
        found = list_ones(chosen[starts[at] : starts[at + 1]], ones[listed:]) if is_ended else 0
        codes[0, row], codes[1, row] = own.status, own.source
        figures[0, row], figures[1, row] = value_and_bound(
            signs[row],
            constants[row],
            objectives[starts[at] :],
            ones[listed : listed + found],
            own,
            pieces,
        )
        places[0, row], places[1, row], listed = listed, found, listed + found
    return listed


@light_kernel
def collect_picks(
    rows: Ints,
    offsets: Ints,
    codes: ByteMatrix,
    figures: FloatMatrix,
    places: Int32Matrix,
    ones: Int32s,
    listed: int,
    *arrays: Unpack[Sentences],
) -> int:
    found = Sentences(*arrays)
    for at in range(len(rows)):
        row, own = rows[at], found.facts[at]
        words = found.lengths[at] if own.status == OPTIMAL else 0
        width = (offsets[row + 1] - offsets[row]) // max(words, 1)
        for word in range(words):
            ones[listed + word] = word * width + found.picks[found.places[at] + word]
        codes[0, row], codes[1, row] = own.status, own.source
        figures[0, row] = figures[1, row] = found.values[at]
        places[0, row], places[1, row], listed = listed, words, listed + words
    return listed


@kernel
def in_input_order(places: Int32Matrix, ones: Int32s) -> tuple[np.ndarray, np.ndarray]:
    count, is_in_order = places.shape[1], True
    offsets = np.zeros(count + 1, np.int32)
    for row in range(count):
        offsets[row + 1] = offsets[row] + places[1, row]
        is_in_order &= places[0, row] == offsets[row]
    if is_in_order:
        return offsets, ones[: offsets[-1]]
    active = np.empty(offsets[-1], np.int32)
    for row in range(count):
        copy(ones, places[0, row], active, offsets[row], places[1, row])
    return offsets, active
