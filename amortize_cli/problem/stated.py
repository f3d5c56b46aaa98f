"""Constraints as a user has stated them: in their own order and numbers, and with their names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.faults import Fault
from amortize_cli.problem.numbers.integer_rows import from_sparse

SPARSE_COLUMNS = ("a_indptr", "a_indices", "a_data")
CONSTRAINT_COLUMNS = (*SPARSE_COLUMNS, "a_dense", "lower", "upper")
# `a_dense` arrives flattened, with the length of each matrix row under this name.
DENSE_WIDTHS = "a_dense_widths"


@dataclass(eq=False)
class Stated:
    """A CSR matrix and its bounds. Nothing is known of them until `as_class` has passed."""

    variables: int
    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray
    lower: np.ndarray | None  # they may be the text of `large_integers`
    upper: np.ndarray | None
    data_column: str = "a_data"  # for messages
    row_names: Sequence[str] | None = None

    @classmethod
    def in_columns(cls, variables: int, arrays: dict[str, np.ndarray]) -> Stated:
        """Take the non-null constraint columns of one program."""
        lower, upper = arrays.get("lower"), arrays.get("upper")
        missing = [name for name in SPARSE_COLUMNS if name not in arrays]
        if "a_dense" in arrays:
            if len(missing) < len(SPARSE_COLUMNS):
                remedy = "keep a_dense or the sparse columns"
                raise Fault("a_dense", f"the matrix is given twice; {remedy}")
            widths = arrays[DENSE_WIDTHS]
            if len(wrong := np.flatnonzero(widths != variables)):
                found = f"matrix row {wrong[0]} has {widths[wrong[0]]} numbers"
                raise Fault("a_dense", f"{found}; give one for each of the {variables} variables")
            matrix = arrays["a_dense"].reshape(len(widths), variables)
            rows, indices = np.nonzero(matrix)
            indptr = np.searchsorted(rows, np.arange(len(matrix) + 1))
            return cls(variables, indptr, indices, matrix[rows, indices], lower, upper, "a_dense")
        if missing:
            remedy = "give a_indptr, a_indices and a_data, or a_dense ([] for no constraints)"
            raise Fault(missing[0], f"is missing; {remedy}")
        indptr, indices, data = arrays["a_indptr"], arrays["a_indices"], arrays["a_data"]
        return cls(variables, indptr, indices, data, lower, upper)

    @property
    def height(self) -> int:
        return max(len(self.indptr) - 1, 0)

    def within(self, lower: np.ndarray | None, upper: np.ndarray | None) -> Stated:
        """Replace the bounds that are given."""
        return replace(
            self,
            lower=self.lower if lower is None else lower,
            upper=self.upper if upper is None else upper,
        )

    def as_class(self) -> Constraints:
        matrix = self.indptr, self.indices, self.data
        return from_sparse(self.variables, *matrix, self.lower, self.upper, self.data_column)
