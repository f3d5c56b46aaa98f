"""The class of a `scipy.optimize.LinearConstraint`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from xxhash import xxh3_128_digest

from amortize_cli.base.errors import InputError
from amortize_cli.base.limits import MAX_VARIABLES
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.faults import Fault
from amortize_cli.problem.layouts import LayoutMemo
from amortize_cli.problem.numbers.widths import widened
from amortize_cli.problem.stated import DENSE_WIDTHS, Stated


def class_of(constraints: Any, memo: LayoutMemo) -> Constraints:
    """Look the constraints up by content, since their arrays may have been changed in place."""
    variables, arrays = _arrays("constraints", constraints)
    key = variables, *[(part.dtype, xxh3_128_digest(part.tobytes())) for part in arrays.values()]
    return memo.find(key) or memo.keep(key, _read("constraints", variables, arrays))


def lazy_class_of(constraints: Any) -> Constraints:
    return _read("lazy", *_arrays("lazy", constraints))


def stated_of(constraints: Any) -> Stated:
    """Return a copy of rows that `class_of` has accepted."""
    variables, arrays = _arrays("constraints", constraints)
    return _stated(variables, {name: part.copy() for name, part in arrays.items()})


def _arrays(name: str, constraints: Any) -> tuple[int, dict[str, np.ndarray]]:
    try:
        if isinstance(constraints, list | tuple):
            constraints = _stacked(constraints)
        matrix, lower, upper = constraints.A, constraints.lb, constraints.ub
    except (AttributeError, ValueError) as error:
        expected = "give a scipy.optimize.LinearConstraint, or a list of them with equal widths"
        raise InputError(f"{name}: {expected} ({error})") from error
    if (variables := matrix.shape[1]) > MAX_VARIABLES:
        raise InputError(f"{name}: {variables:,} variables; the limit is {MAX_VARIABLES:,}")
    if isinstance(matrix, np.ndarray):
        arrays = {"a_dense": np.asarray(matrix)}
    else:
        matrix = matrix.tocsr()
        arrays = {"a_indptr": matrix.indptr, "a_indices": matrix.indices, "a_data": matrix.data}
    arrays["lower"], arrays["upper"] = lower, upper
    return variables, arrays


def _stated(variables: int, arrays: dict[str, np.ndarray]) -> Stated:
    if (dense := arrays.get("a_dense")) is not None:
        arrays["a_dense"], arrays[DENSE_WIDTHS] = dense.ravel(), np.full(len(dense), variables)
    elif arrays["a_data"].dtype != np.float32:
        arrays["a_data"] = widened(arrays["a_data"])
    return Stated.in_columns(variables, arrays)


def _read(name: str, variables: int, arrays: dict[str, np.ndarray]) -> Constraints:
    try:
        return _stated(variables, arrays).as_class()
    except Fault as fault:
        raise InputError(f"{name}: {fault.problem}") from None


def _stacked(constraints: Sequence[Any]) -> Any:
    from scipy import sparse
    from scipy.optimize import LinearConstraint

    blocks = [sparse.csr_array(one.A, copy=True) for one in constraints]
    for block in blocks:
        block.data = widened(block.data)
    lower, upper = [one.lb for one in constraints], [one.ub for one in constraints]
    return LinearConstraint(sparse.vstack(blocks), np.concatenate(lower), np.concatenate(upper))
