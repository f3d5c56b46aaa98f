"""The class of a `scipy.optimize.LinearConstraint`, or of a list of them and of prepared ones."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from xxhash import xxh3_128_digest

from amortize_cli.base.errors import InputError
from amortize_cli.base.limits import MAX_VARIABLES
from amortize_cli.problem.constraints import Constraints, stacked
from amortize_cli.problem.faults import Fault
from amortize_cli.problem.layouts import LayoutMemo
from amortize_cli.problem.numbers.widths import widened
from amortize_cli.problem.stated import DENSE_WIDTHS, Stated


def class_of(constraints: Any, memo: LayoutMemo) -> Constraints:
    key = content_key(constraints)
    return memo.find(key) or memo.keep(key, _read("constraints", constraints))


def lazy_class_of(constraints: Any) -> Constraints:
    return _read("lazy", constraints)


def content_key(constraints: Any) -> Hashable:
    """Constraints are looked up by content, since their arrays may have been changed in place."""
    if hasattr(constraints, "lb"):
        variables, arrays = _arrays("constraints", constraints)
        return variables, *[(a.dtype, xxh3_128_digest(a.tobytes())) for a in arrays.values()]
    if isinstance(constraints, Constraints):
        return constraints.stated.digest if constraints.stated else constraints.fingerprint
    if isinstance(constraints, Stated):
        return constraints.digest
    return tuple(map(content_key, constraints))


def have_one_matrix(each: Sequence[Any]) -> bool:
    """A quick test, which knows sparse matrices only by their identity."""

    def kind(own: Any) -> Hashable:
        matrix, sides = own.A, (own.lb.shape, own.lb.dtype, own.ub.shape, own.ub.dtype)
        is_dense = isinstance(matrix, np.ndarray)
        return sides, (matrix.shape, matrix.dtype, matrix.tobytes()) if is_dense else id(matrix)

    try:
        first = kind(each[0])
        return all(kind(own) == first for own in each)
    except AttributeError:
        return False


def stated_of(constraints: Any, name: str = "constraints") -> Stated:
    """Return the rows in the order given, apart from any array that the user may change."""
    if isinstance(constraints, list | tuple):
        blocks = [stated_of(one, name) for one in constraints]
        _common_width(name, blocks)
        return Stated.stacked(blocks)
    if isinstance(constraints, Constraints):
        return constraints.stated or Stated(constraints.variables, *constraints.rows)
    if isinstance(constraints, Stated):
        return constraints
    variables, arrays = _arrays(name, constraints)
    dense = arrays.pop("a_dense", None)
    arrays = {column: part.copy() for column, part in arrays.items()}
    if dense is not None:
        arrays["a_dense"], arrays[DENSE_WIDTHS] = dense.ravel(), np.full(len(dense), variables)
    elif arrays["a_data"].dtype != np.float32:
        arrays["a_data"] = widened(arrays["a_data"])
    return Stated.in_columns(variables, arrays)


def _arrays(name: str, constraints: Any) -> tuple[int, dict[str, np.ndarray]]:
    try:
        matrix, lower, upper = constraints.A, constraints.lb, constraints.ub
    except AttributeError as error:
        raise InputError(f"{name}: give a scipy.optimize.LinearConstraint ({error})") from error
    if (variables := matrix.shape[1]) > MAX_VARIABLES:
        raise InputError(f"{name}: {variables:,} variables; the limit is {MAX_VARIABLES:,}")
    if isinstance(matrix, np.ndarray):
        arrays = {"a_dense": np.asarray(matrix)}
    else:
        matrix = matrix.tocsr()
        arrays = {"a_indptr": matrix.indptr, "a_indices": matrix.indices, "a_data": matrix.data}
    arrays["lower"], arrays["upper"] = lower, upper
    return variables, arrays


def _read(name: str, constraints: Any) -> Constraints:
    if isinstance(constraints, Constraints):
        return constraints
    is_list = isinstance(constraints, list | tuple)
    if is_list and any(isinstance(one, Constraints) for one in constraints):
        # Their integers may be too wide to be read again.
        classes = [_read(name, one) for one in constraints]
        return Constraints(_common_width(name, classes), stacked(*(own.rows for own in classes)))
    try:
        return stated_of(constraints, name).as_class()
    except Fault as fault:
        raise InputError(f"{name}: {fault.problem}") from None


def _common_width(name: str, blocks: Sequence[Stated | Constraints]) -> int:
    widths = sorted({block.variables for block in blocks})
    if len(widths) != 1:
        found = f"matrices of {widths[0]} and {widths[-1]} columns" if widths else "no matrix"
        raise InputError(f"{name}: holds {found}; give LinearConstraints of equal widths")
    return widths[0]
