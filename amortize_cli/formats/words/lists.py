"""A block's columns of lists, end to end. Parquet's get there without an object for each entry."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from amortize_cli.base.arrow import to_numpy
from amortize_cli.base.errors import InputError
from amortize_cli.formats.corpus.columns import plain, unnest
from amortize_cli.formats.scores.cells import as_list, errors_at
from amortize_cli.formats.scores.records import Block
from amortize_cli.problem.faults import Fault

ABSENT = -1


class Lists(NamedTuple):
    entries: pa.Array | list[Any]
    counts: np.ndarray  # by row; ABSENT for a null

    def distinct(self) -> tuple[np.ndarray, list[Any]]:
        """Return a code for each entry, and the value that each code stands for."""
        entries = self.entries
        if isinstance(entries, pa.Array):
            if entries.null_count < len(entries) and not pa.types.is_nested(entries.type):
                encoded = plain(entries).dictionary_encode(null_encoding="encode")
                return to_numpy(encoded.indices), encoded.dictionary.to_pylist()
            entries = entries.to_pylist()
        # By their spelling, as a list has no hash, and True equals 1.
        spellings = list(map(repr, entries))
        values = dict(zip(spellings, entries, strict=True))
        codes = dict(zip(values, itertools.count()))
        return np.array([codes[text] for text in spellings], np.int64), list(values.values())


def lists_of(block: Block, column: str) -> Lists:
    if not block.has(column):
        return Lists([], np.full(block.size, ABSENT))
    if isinstance(stored := block.columns[column], pa.Array):
        try:
            entries, offsets, present = unnest(column, stored)
        except Fault as fault:
            raise InputError(f"{block.place(0)}, {fault}") from fault
        return Lists(
            entries, np.where(True if present is None else present, np.diff(offsets), ABSENT)
        )
    for row, cell in enumerate(stored):
        if cell is not None:
            with errors_at(block.place(row)):
                as_list(cell, column)
    counts = np.array([ABSENT if cell is None else len(cell) for cell in stored])
    return Lists([entry for cell in stored for entry in cell or ()], counts)
