"""Which moves a state has made, in one integer, and the best answer so far.

Each group of the core gets a field of bits. When none are left, the histories go to an archive,
and each state starts a new one with its place there.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined
from amortize_cli.methods.knapsack.greedy import Knapsack

# A move of the core. A state has made it if `history & field == code`.
ENTRY = np.dtype(
    [("option", "i8"), ("width", "i8"), ("gain", "f8"), ("field", "i8"), ("code", "i8")]
)
ARCHIVED = -1  # in place of an option, where the histories went to the archive
ARCHIVE_SIZE, HISTORY_SIZE = 1 << 22, 1 << 62
HEAD = np.dtype(
    [
        ("length", "i8"),  # of the entries
        ("archived", "i8"),
        ("free_bit", "i8"),  # the lowest that no field has
        ("record", "f8"),  # the best answer's gain over the anchor
        ("record_history", "i8"),
        ("record_length", "i8"),  # the entries that this history knows of
        ("record_extras", "i8"),
        ("record_noise", "f8"),  # the rounding in adding those, in roundoffs
    ]
)


class Log(NamedTuple):
    head: np.ndarray  # one HEAD
    entries: np.ndarray
    archive: np.ndarray
    extras: np.ndarray  # the options that the record takes outside the core
    trial: np.ndarray  # room for the moves that may become those


@inlined
def begin_log(log: Log) -> None:
    head = log.head[0]
    head.length = head.archived = head.record_length = head.record_extras = 0
    head.free_bit, head.record, head.record_noise = ARCHIVE_SIZE, 0.0, 0.0


@inlined
def new_field(log: Log, states: np.ndarray, moves: int) -> int:
    """Return bits that tell so many moves from none and each other, or 0 if the archive is full."""
    head, codes = log.head[0], 2
    while codes <= moves:
        codes *= 2
    if head.free_bit > HISTORY_SIZE // codes:
        if head.archived + len(states) > ARCHIVE_SIZE:
            return 0
        for at in range(len(states)):
            log.archive[head.archived], states[at].history = states[at].history, head.archived
            head.archived += 1
        log.entries[head.length].option = ARCHIVED
        head.length, head.free_bit = head.length + 1, ARCHIVE_SIZE
    field = (codes - 1) * head.free_bit
    head.free_bit *= codes
    return field


@inlined
def set_record(log: Log, value: float, history: int, extras: int) -> None:
    head = log.head[0]
    head.record, head.record_history, head.record_noise = value, history, 0.0
    head.record_length, head.record_extras = head.length, extras


@inlined
def make_record_moves(log: Log, knapsack: Knapsack, anchor: np.ndarray) -> None:
    head = log.head[0]
    history = head.record_history
    for at in range(head.record_length - 1, -1, -1):
        entry = log.entries[at]
        if entry.option == ARCHIVED:
            history = log.archive[history % ARCHIVE_SIZE]
        elif history & entry.field == entry.code:
            anchor[knapsack.group[entry.option]] = entry.option
    for at in range(head.record_extras):
        anchor[knapsack.group[log.extras[at]]] = log.extras[at]
