"""From what a user passes as `constraints` and `lazy` to a class."""

from __future__ import annotations

import os
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from amortize_cli.base.crew import alone
from amortize_cli.base.errors import InputError
from amortize_cli.base.limits import MAX_VARIABLES
from amortize_cli.problem.constraints import Constraints, Rows, stacked
from amortize_cli.problem.from_scipy import class_of, lazy_class_of
from amortize_cli.problem.layouts import LayoutMemo
from amortize_cli.proof.feasibility import holds
from amortize_cli.structures.base import Structure, Structured

# So many pairs of a class and a callback keep their rows.
MAX_CALLBACKS = 256


class Family(NamedTuple):
    """A structure, and the user's rows: for one length, or as functions of the length."""

    structure: Structure
    rows: tuple[Any, ...]


def family_of(constraints: Any) -> Family | None:
    if isinstance(constraints, Structure):
        return Family(constraints, ())
    if isinstance(constraints, Structured):
        own = constraints.own_rows
        return Family(constraints.structure, () if own is None else (own,))
    if not isinstance(constraints, list | tuple):
        return None
    named = [one for one in constraints if isinstance(one, Structure)]
    if len(named) > 1:
        raise InputError(f"constraints: holds {len(named)} structures; give one, and any rows")
    rows = tuple(one for one in constraints if not isinstance(one, Structure))
    return Family(named[0], rows) if named else None


class Classes:
    def __init__(self) -> None:
        self._layouts = LayoutMemo()
        self._with_callbacks: OrderedDict[Hashable, Constraints] = OrderedDict()

    def of_matrix(self, constraints: Any) -> Constraints:
        if isinstance(constraints, Constraints):
            return constraints
        return class_of(constraints, self._layouts)

    def of_family(self, family: Family, length: int) -> Structured:
        structure, blocks = family.structure, []
        if (variables := structure.variables(length)) > MAX_VARIABLES:
            sizes = f"{variables:,} variables at length {length:,}"
            raise InputError(f"constraints: {sizes}; the limit is {MAX_VARIABLES:,}")
        for one in family.rows:
            given = one(length) if callable(one) else one
            if given is not None and not (isinstance(given, list | tuple) and not given):
                blocks.append(own := self.of_matrix(given))
                if isinstance(own, Structured):
                    raise InputError("constraints: holds 2 structures; give one, and any rows")
                if own.variables != variables:
                    raise InputError(
                        f"constraints: A has {own.variables} columns, but length {length} has "
                        f"{variables} variables; give a function from a length to its rows"
                    )
        if len(blocks) > 1:
            blocks = [Constraints(variables, stacked(*(own.rows for own in blocks)))]
        return Structured(structure, length, blocks[0] if blocks else None)

    def with_callback(self, constraints: Constraints, callback: Any) -> Constraints:
        """The class holds the callback, so no other object can get its `id` meanwhile."""
        if not callable(callback):
            raise InputError(
                "lazy: give a function from a 0-1 vector to a LinearConstraint or None"
            )
        owner, function = (
            getattr(callback, "__self__", None),
            getattr(callback, "__func__", callback),
        )
        key = constraints.fingerprint, id(owner), id(function)
        if key not in self._with_callbacks:
            self._with_callbacks[key] = constraints.private(os.urandom(16), _Callback(callback))
            if len(self._with_callbacks) > MAX_CALLBACKS:
                self._with_callbacks.popitem(last=False)
        self._with_callbacks.move_to_end(key)
        return self._with_callbacks[key]


@dataclass
class _Callback:
    function: Callable[[np.ndarray], Any]

    def __call__(self, chosen: np.ndarray) -> Rows | None:
        with alone():
            given = self.function(chosen.astype(np.int64))
        if given is None or (isinstance(given, list | tuple) and not given):
            return None
        own = given if type(given) is Constraints else lazy_class_of(given)
        if own.variables != len(chosen):
            sizes = f"{own.variables} columns for {len(chosen)} variables"
            raise InputError(f"lazy: returned a matrix of {sizes}; give one for each")
        if holds(own, chosen):
            raise InputError("lazy: returned rows that x meets; return None to accept x")
        return own.rows
