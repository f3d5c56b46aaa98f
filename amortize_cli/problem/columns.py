"""Rows read by variable, as in CSC."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from amortize_cli.base.arrays import Ints
from amortize_cli.base.jit import inlined

if TYPE_CHECKING:
    from amortize_cli.problem.constraints import Rows


class Columns(NamedTuple):
    start: Ints  # with an empty column after the last, for the option "none"
    rows: Ints
    data: Ints


@inlined
def pack_columns(variables: int, rows: Rows, wanted: np.ndarray) -> np.ndarray:
    """Return the columns of the `wanted` rows as one array."""
    entries = 0
    for row in wanted:
        entries += rows.indptr[row + 1] - rows.indptr[row]
    packed = np.zeros(variables + 3 + 2 * entries, np.int64)
    start, column_rows, column_data = unpack_columns(variables, packed)
    for row in wanted:
        for k in range(rows.indptr[row], rows.indptr[row + 1]):
            start[rows.indices[k] + 2] += 1
    for variable in range(variables + 1):
        start[variable + 2] += start[variable + 1]
    for row in wanted:
        for k in range(rows.indptr[row], rows.indptr[row + 1]):
            at = start[rows.indices[k] + 1]
            column_rows[at], column_data[at] = row, rows.data[k]
            start[rows.indices[k] + 1] += 1
    return packed


@inlined
def unpack_columns(variables: int, packed: np.ndarray) -> Columns:
    first = variables + 3
    middle = (first + len(packed)) // 2
    return Columns(packed[:first], packed[first:middle], packed[middle:])
