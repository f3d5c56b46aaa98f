"""Cuts over *literals*: a variable or its complement, so that every weight can be positive.

Literal 2j + v is 1 where variable j has the value v. The LP's solution only guides the search for
a cut. That it holds follows from the class's rows, in integers.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, subroutine
from amortize_cli.problem.constraints import Rows

# An LP's value this close to 0 or 1 is not fractional.
WHOLE = 1e-6
# A cut that the LP's solution is closer to than this would hardly move it.
LEAST_DEPTH = 0.02
ITEM = np.dtype(
    [
        ("literal", "i8"),
        ("level", "f8"),  # in the LP's solution
        ("weight", "i8"),  # in the row
        ("factor", "i8"),  # in the cut
    ]
)


class Found(NamedTuple):
    rows: Rows  # with room for more
    tally: np.ndarray  # the number of cuts, and the effort so far


@inlined
def literal_of(variable: int, coefficient: int) -> int:
    """The one that raises the row."""
    return 2 * variable + (coefficient > 0)


@inlined
def level_of(point: np.ndarray, literal: int) -> float:
    return point[literal >> 1] if literal & 1 else 1 - point[literal >> 1]


@subroutine
def depth(items: np.ndarray, limit: int) -> float:
    """How far the LP's solution lies beyond the cut `sum of factor * literal <= limit`."""
    excess, norm = -1.0 * limit, 1e-9
    for at in range(len(items)):
        excess += items[at].factor * items[at].level
        norm += (1.0 * items[at].factor) ** 2
    return excess / np.sqrt(norm)


@subroutine
def add_cut(found: Found, items: np.ndarray, limit: int) -> bool:
    """Write the cut in terms of the variables, if it is deep enough and there is room."""
    rows, count = found.rows, found.tally[0]
    stop, least = rows.indptr[count], 0
    found.tally[1] += 20 + 4 * len(items)
    if count == len(rows.upper) or stop + len(items) > len(rows.data):
        return False
    if not depth(items, limit) > LEAST_DEPTH:
        return False
    for at in range(len(items)):
        literal, factor = items[at].literal, items[at].factor
        if not literal & 1:
            limit, factor = limit - factor, -factor
        rows.indices[stop], rows.data[stop] = literal >> 1, factor
        stop, least = stop + (factor != 0), least + min(factor, 0)
    rows.indptr[count + 1], rows.lower[count], rows.upper[count] = stop, min(least, limit), limit
    found.tally[0] += 1
    return True
