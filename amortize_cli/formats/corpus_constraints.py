"""From the `constraints` of `write_corpus` to each program's structure and matrix."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from amortize_cli.base.errors import InputError, first_line
from amortize_cli.formats.corpus_rows import ConstraintArrays
from amortize_cli.problem.numbers.large_integers import LARGEST_EXACT
from amortize_cli.problem.numbers.widths import widened
from amortize_cli.structures.base import Structure


class Given(NamedTuple):
    """What one program is subject to."""

    structure: Structure | None
    rows: tuple[Any, ...]  # beside a structure, also functions from a length to rows


def given_by_program(constraints: Any, count: int) -> list[Given]:
    if (shared := _as_given(constraints)) is not None:
        return [shared] * count
    if not isinstance(constraints, Sequence) or len(constraints) != count:
        raise InputError(
            f"there are {count} objectives: pass one LinearConstraint or structure for all of them "
            "(stack rows with scipy.sparse.vstack), or a list with one for each"
        )
    return [_as_given(one) or Given(None, (one,)) for one in constraints]


def _as_given(value: Any) -> Given | None:
    """As for `Amortizer`, a list of one structure and rows means all of them together."""
    if isinstance(value, Structure):
        return Given(value, ())
    if _is_one_constraint(value):
        return Given(None, (value,))
    if not isinstance(value, list | tuple):
        return None
    named = [one for one in value if isinstance(one, Structure)]
    rows = tuple(one for one in value if callable(one) or _is_one_constraint(one))
    return Given(named[0], rows) if len(named) == 1 == len(value) - len(rows) else None


def matrices_by_program(given: list[Given], sizes: list[int]) -> list[ConstraintArrays | None]:
    """Convert each distinct set of rows once, all to the same width."""
    keys = [
        (own.structure, size, *map(id, own.rows)) for own, size in zip(given, sizes, strict=True)
    ]
    blocks: dict[tuple, list[ConstraintArrays]] = {}
    for program, key in enumerate(keys):
        if key not in blocks:
            blocks[key] = list(_blocks(given[program], sizes[program], program))
    if common_width(part for own in blocks.values() for b in own for part in b[2:]) is np.float64:
        for own in blocks.values():
            own[:] = [ConstraintArrays(b[0], b[1], *map(widened, b[2:])) for b in own]
    matrices = {key: _stacked(own) for key, own in blocks.items() if own}
    return [matrices.get(key) for key in keys]


def common_width(arrays: Iterable[np.ndarray]) -> type:
    return np.float32 if all(array.dtype == np.float32 for array in arrays) else np.float64


def _blocks(given: Given, variables: int, program: int) -> Iterator[ConstraintArrays]:
    for one in given.rows:
        blocks = [one]
        if given.structure is not None and callable(one):
            made = one(given.structure.length_of(variables))
            blocks = [] if made is None else made if isinstance(made, list) else [made]
        for block in blocks:
            try:
                arrays, width = _constraint_arrays(block)
            except (TypeError, ValueError) as error:
                problem = f"constraints of program {program}: {first_line(error)}"
                raise InputError(problem) from error
            if width != variables:
                raise InputError(
                    f"objective {program} has {variables} coefficients but its constraint matrix "
                    f"has {width} columns: give both one for each variable"
                )
            yield arrays


def _stacked(blocks: list[ConstraintArrays]) -> ConstraintArrays:
    indptr = np.cumsum(np.concatenate([[0], *(np.diff(block.a_indptr) for block in blocks)]))
    _, *others = zip(*blocks, strict=True)
    return ConstraintArrays(indptr, *map(np.concatenate, others))


def _is_one_constraint(value: Any) -> bool:
    if isinstance(value, tuple) and len(value) == 3:
        return not (_is_one_constraint(value[0]) or any(isinstance(v, Structure) for v in value))
    return hasattr(value, "lb")


def _constraint_arrays(constraint: Any) -> tuple[ConstraintArrays, int]:
    """Return one program's constraints, and its number of variables."""
    from scipy import sparse

    if not _is_one_constraint(constraint):
        raise TypeError("pass a LinearConstraint, a tuple (A, lower, upper) or one structure")
    if isinstance(constraint, tuple):
        given, *bounds = constraint
    else:
        given, bounds = constraint.A, [constraint.lb, constraint.ub]
    matrix = sparse.csr_array(given if sparse.issparse(given) else _floats(given, 2), copy=True)
    matrix.sum_duplicates()
    lower, upper = (np.broadcast_to(_floats(bound, 1), matrix.shape[:1]) for bound in bounds)
    if not np.isfinite(matrix.data).all() or np.isnan(lower).any() or np.isnan(upper).any():
        raise ValueError("use finite coefficients, and an infinity for a missing bound")
    arrays = ConstraintArrays(matrix.indptr, matrix.indices, _floats(matrix.data, 1), lower, upper)
    return arrays, matrix.shape[1]


def _floats(values: Any, dimensions: int) -> np.ndarray:
    array = np.array(values, ndmin=dimensions)
    if array.dtype.kind in "iu" and ((abs(array) > LARGEST_EXACT) & (abs(array) < 2**62)).any():
        raise ValueError("float64 would round integers above 2^53; write JSON Lines instead")
    return array if array.dtype == np.float32 else widened(array)
