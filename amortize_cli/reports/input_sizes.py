"""A program's size as its user counts it: in words or candidates, rather than in variables."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.problem.constraints import Constraints
from amortize_cli.structures import Tags, Tree
from amortize_cli.structures.base import Structure, Structured


class Ruler(NamedTuple):
    """Turns numbers of variables into sizes, one to one."""

    unit: str  # in the singular
    width: int = 1  # the variables of each, where there is no structure
    structure: Structure | None = None

    def size(self, variables: int) -> int:
        if self.structure is None:
            return variables // self.width
        return self.structure.length_of(variables) or 0

    def spelled(self, variables: int) -> str:
        size = self.size(variables)
        return f"{size:,} {self.unit}{'s' * (size != 1)}"

    @property
    def tag_count(self) -> int | None:
        """None unless the answers are sequences of tags."""
        return len(self.structure.labels) if isinstance(self.structure, Tags) else None


VARIABLES = Ruler("variable")


class RulerSearch:
    """Finds the ruler that fits all the classes of a corpus."""

    def __init__(self) -> None:
        self._fitting: Ruler | None = None
        self._sizes: set[int] = set()

    def add(self, constraints: Constraints) -> None:
        if not self.is_settled and constraints.variables:
            own = _ruler_of(constraints)
            self._fitting = own if self._fitting in (None, own) else VARIABLES
            self._sizes.add(constraints.variables)

    @property
    def is_settled(self) -> bool:
        """Whether no further class can change the result."""
        return self._fitting == VARIABLES

    @property
    def ruler(self) -> Ruler:
        # Blocks that never vary in number, as in an assignment, are no input's length.
        if self._fitting and (self._fitting.structure or len(self._sizes) > 1):
            return self._fitting
        return VARIABLES


def _ruler_of(constraints: Constraints) -> Ruler:
    if isinstance(constraints, Structured):
        unit = "word" if isinstance(constraints.structure, Tags | Tree) else "member"
        return Ruler(unit, structure=constraints.structure)
    # Candidates are equal blocks of consecutive variables, with exactly one 1 in each.
    rows = constraints.rows
    rows = rows.where((rows.lower == 1) & (rows.upper == 1) & (np.diff(rows.indptr) > 1))
    starts, widths = rows.indptr[:-1], np.diff(rows.indptr)
    firsts, lasts = rows.indices[starts], rows.indices[starts + widths - 1]
    is_block = (lasts - firsts + 1 == widths) & np.logical_and.reduceat(rows.data == 1, starts)
    width = int(widths[is_block].max(initial=0))
    blocks = np.sort(firsts[is_block & (widths == width)])
    if width and np.array_equal(blocks, np.arange(0, constraints.variables, width)):
        return Ruler("candidate", width)
    return VARIABLES
