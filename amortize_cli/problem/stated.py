"""Constraints as a user has stated them: in their own order and numbers, and with their names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from xxhash import xxh3_128, xxh3_128_digest

from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.faults import Fault
from amortize_cli.problem.numbers.integer_rows import from_sparse
from amortize_cli.problem.numbers.widths import widened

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
    row_names: Sequence[str | None] | None = None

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

    @classmethod
    def without_rows(cls, variables: int) -> Stated:
        return cls(variables, np.zeros(1, np.int64), np.zeros(0, np.int64), *np.zeros((3, 0)))

    @classmethod
    def stacked(cls, blocks: Sequence[Stated]) -> Stated:
        """Join blocks of one width, whose bounds are numbers."""
        if len(blocks) == 1:
            return blocks[0]
        indptr = np.concatenate([[0], *(np.diff(own.indptr) for own in blocks)]).cumsum()
        indices = np.concatenate([own.indices for own in blocks])
        numbers = [(own.data, own.bounds("lower"), own.bounds("upper")) for own in blocks]
        data, lower, upper = (
            np.concatenate(
                parts if {p.dtype for p in parts} == {np.dtype("f4")} else [*map(widened, parts)]
            )
            for parts in zip(*numbers, strict=True)
        )
        names = None
        if any(own.row_names for own in blocks):
            names = [name for own in blocks for name in own.row_names or [None] * own.height]
        return cls(blocks[0].variables, indptr, indices, data, lower, upper, row_names=names)

    @property
    def height(self) -> int:
        return max(len(self.indptr) - 1, 0)

    @property
    def nbytes(self) -> int:
        return 16 * len(self.data) + 24 * self.height + 1000

    @cached_property
    def matrix_digest(self) -> bytes:
        """Equal for equal matrices, dense or sparse, whatever their bounds."""
        digest = xxh3_128(f"{self.variables} {self.height} {self.data.dtype.str}".encode())
        for part in (self.indptr.astype(np.int64), self.indices.astype(np.int64), self.data):
            digest.update(part.tobytes())
        return digest.digest()

    @cached_property
    def digest(self) -> bytes:
        """Of the matrix, the bounds and the names."""
        sides = self.bounds("lower"), self.bounds("upper")
        about = ascii(([side.dtype.str for side in sides], self.row_names)).encode()
        return xxh3_128_digest(b"".join([self.matrix_digest, *(s.tobytes() for s in sides), about]))

    def bounds(self, side: str) -> np.ndarray:
        """Those of "lower" or "upper", with infinities for a side that is left out."""
        own, free = (self.lower, -np.inf) if side == "lower" else (self.upper, np.inf)
        return np.full(self.height, free) if own is None else own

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
