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
from amortize_cli.problem.layouts import DENSE_WIDTHS, LayoutMemo
from amortize_cli.problem.numbers.widths import widened


def class_of(constraints: Any, memo: LayoutMemo) -> Constraints:
    """Look the constraints up by content, since their arrays may have been changed in place."""
    try:
        if isinstance(constraints, list | tuple):
            constraints = _stacked(constraints)
        matrix, lower, upper = constraints.A, constraints.lb, constraints.ub
    except (AttributeError, ValueError) as error:
        expected = "give a scipy.optimize.LinearConstraint, or a list of them with equal widths"
        raise InputError(f"constraints: {expected} ({error})") from error
    count, variables = matrix.shape
    if variables > MAX_VARIABLES:
        raise InputError(f"constraints: {variables:,} variables; the limit is {MAX_VARIABLES:,}")
    if isinstance(matrix, np.ndarray):
        arrays = {"a_dense": np.asarray(matrix)}
    else:
        matrix = matrix.tocsr()
        arrays = {"a_indptr": matrix.indptr, "a_indices": matrix.indices, "a_data": matrix.data}
    arrays["lower"], arrays["upper"] = lower, upper
    key = variables, *[(part.dtype, xxh3_128_digest(part.tobytes())) for part in arrays.values()]
    if known := memo.find(key):
        return known

    if "a_dense" in arrays:
        arrays["a_dense"], arrays[DENSE_WIDTHS] = (
            arrays["a_dense"].ravel(),
            np.full(count, variables),
        )
    elif matrix.dtype != np.float32:
        arrays["a_data"] = widened(matrix.data)
    try:
        return memo.add(key, variables, arrays)
    except Fault as fault:
        raise InputError(f"constraints: {fault.problem}") from None


def _stacked(constraints: Sequence[Any]) -> Any:
    from scipy import sparse
    from scipy.optimize import LinearConstraint

    blocks = [sparse.csr_array(one.A, copy=True) for one in constraints]
    for block in blocks:
        block.data = widened(block.data)
    lower, upper = [one.lb for one in constraints], [one.ub for one in constraints]
    return LinearConstraint(sparse.vstack(blocks), np.concatenate(lower), np.concatenate(upper))
