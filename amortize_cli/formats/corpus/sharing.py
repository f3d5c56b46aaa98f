"""Finding the rows of a batch that share a matrix, but seldom their bounds."""

from __future__ import annotations

import numpy as np

from amortize_cli.problem.layouts import Layouts, Ragged, split_by
from amortize_cli.problem.stated import Stated
from amortize_cli.schedule.constants import ENOUGH_FOR_ENVELOPE, ENOUGH_FOR_OWN_CLASS


def rows_with_rare_bounds(
    by_matrix: Layouts, by_bounds: Layouts, is_usable: np.ndarray
) -> list[np.ndarray]:
    """Return those of each matrix that has enough of them."""
    if len(by_bounds.firsts) < len(by_matrix.firsts) + ENOUGH_FOR_ENVELOPE - 1:
        return []
    is_rare = np.bincount(by_bounds.of_rows) < ENOUGH_FOR_OWN_CLASS
    is_shared = np.bincount(by_matrix.of_rows[by_bounds.firsts], is_rare) >= ENOUGH_FOR_ENVELOPE
    rows = (is_usable & is_rare[by_bounds.of_rows] & is_shared[by_matrix.of_rows]).nonzero()[0]
    return split_by(by_matrix.of_rows[rows], rows)


def valid_bounds(
    origin: Stated, matrices: dict[str, Ragged], rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows whose bounds are plain numbers, and those. `origin` is the first of them."""
    sides, is_valid = [], np.ones(len(rows), bool)
    for name, sign in (("lower", 1), ("upper", -1)):
        column = matrices.get(name)
        if column is None or column.row(rows.item(0)) is None:
            side = np.broadcast_to(origin.bounds(name), (len(rows), origin.height))
        else:
            side = column.values[column.offsets[rows, None] + np.arange(origin.height)]
            if side.dtype.kind in "fS":
                is_valid &= side.dtype.kind == "f" and (sign * side < np.inf).all(1)
        sides.append(side)
    lower, upper = sides if is_valid.all() else (side[is_valid] for side in sides)
    return rows[is_valid], lower, upper
