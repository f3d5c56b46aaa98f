"""What `prepare` returns: a class that remembers the rows and the model that it came from."""

from __future__ import annotations

import copy
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.stated import Stated
from amortize_cli.structures.base import Structured

if TYPE_CHECKING:
    from amortize_cli.formats.model.reader import Model


def with_stated(constraints: Constraints, stated: Stated | None) -> Constraints:
    """Return a copy, as other rows may make the same class."""
    own = copy.copy(constraints)
    own.stated = stated
    if isinstance(own, Structured) and own.own_rows is not None:
        own.own_rows = with_stated(own.own_rows, stated)
    return own


class PreparedModel(Constraints):
    """The constraints of an MPS or LP file, with its names, objective, sense and constant."""

    stated: Stated

    def __init__(self, constraints: Constraints, stated: Stated, file: Model) -> None:
        vars(self).update(vars(constraints))
        self.stated, self.file = stated, file
        self.names, self.sense, self.offset = tuple(file.names), file.sense, file.offset

    @property
    def objective(self) -> np.ndarray:
        return self.file.objective.copy()

    @cached_property
    def constraint_names(self) -> tuple[str | None, ...]:
        return tuple(self.stated.row_names or ())

    def __repr__(self) -> str:
        sizes = f"{self.variables} variables, {self.stated.height} rows"
        return f"<PreparedModel {str(self.file.path)!r}: {self.sense}, {sizes}>"
