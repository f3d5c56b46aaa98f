"""From what a user passes as `constraints` and `lazy` to a class, and to the user's own rows."""

from __future__ import annotations

import os
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from amortize_cli.base.crew import alone
from amortize_cli.base.errors import InputError
from amortize_cli.base.limits import MAX_VARIABLES
from amortize_cli.base.path_names import local_path
from amortize_cli.formats.given.constraints import (
    Given,
    by_program,
    for_all,
    is_list,
    is_list_of_lists,
    matrices_in,
)
from amortize_cli.formats.given.prepared import PreparedModel, with_stated
from amortize_cli.problem.constraints import Constraints, Rows
from amortize_cli.problem.faults import Fault
from amortize_cli.problem.from_scipy import (
    class_of,
    content_key,
    have_one_matrix,
    lazy_class_of,
    stated_of,
)
from amortize_cli.problem.layouts import LayoutMemo
from amortize_cli.problem.stated import Stated
from amortize_cli.proof.feasibility import holds
from amortize_cli.structures.base import Structured

# So many pairs of a class and a callback keep their rows.
MAX_CALLBACKS = 256
# A flat list this short may be meant for all objectives, and be as long as they are by chance,
SHORT_LIST = 8
# unless so many of its entries differ only in their bounds.
TELLING_REPEATS = 3


class Classes:
    def __init__(self) -> None:
        self.memo = LayoutMemo()
        self._recent_rows: Any = LayoutMemo()  # of `Stated`
        self._rows: WeakValueDictionary[bytes, Stated] = WeakValueDictionary()
        self._latest_rows: Stated | None = None  # which may be too large for the memo
        self._taken_whole: set[int] = set()  # the lengths of lists
        self._with_callbacks: OrderedDict[Hashable, Constraints] = OrderedDict()

    def for_all(self, constraints: Any) -> Given:
        given = for_all(constraints)
        if len(given.parts) > 1 and given.structure is None:
            self._taken_whole.add(len(constraints))
        return given

    def by_program(self, constraints: Any, count: int) -> Given | list[Given]:
        """As for `write_corpus`, but refuse a list that may be meant for all objectives."""
        if not is_list(constraints):
            return for_all(constraints)
        given = by_program(constraints, count)
        if not isinstance(given, list):
            if given.structure is None:
                self._taken_whole.add(len(constraints))
        elif count > 1 and not is_list_of_lists(constraints) and self._may_be_whole(given):
            raise InputError(
                "constraints: as many as objectives, which is ambiguous; pass prepare(constraints) "
                "to impose them all on every objective, or [[c] for c in constraints] for one each"
            )
        return given

    def with_one_matrix(
        self, constraints: Any, count: int
    ) -> tuple[Given, dict[str, np.ndarray]] | None:
        """Read a long list of `LinearConstraint`s that differ only in bounds, all at once."""
        if (
            type(constraints) is not list
            or not SHORT_LIST < len(constraints) == count
            or count in self._taken_whole
        ):
            return None
        each = [own[0] if type(own) is list and len(own) == 1 else own for own in constraints]
        if not all(hasattr(own, "lb") for own in each) or not have_one_matrix(each):
            return None
        lower, upper = np.array([own.lb for own in each]), np.array([own.ub for own in each])
        return for_all(each[0]), {"lower": lower, "upper": upper}

    def class_of(self, given: Given, length: int | None = None) -> Constraints:
        """A structure needs its `length`."""
        if given.prepared is not None and length == getattr(given.prepared, "length", None):
            return given.prepared
        if (structure := given.structure) is None:
            return self._of_parts(given.parts)
        assert length is not None
        if (variables := structure.variables(length)) > MAX_VARIABLES:
            sizes = f"{variables:,} variables at length {length:,}"
            raise InputError(f"constraints: {sizes}; the limit is {MAX_VARIABLES:,}")
        own = self._of_parts(parts) if (parts := given.at(length).parts) else None
        if own is not None and own.variables != variables:
            raise InputError(
                f"constraints: A has {own.variables} columns, but length {length} has "
                f"{variables} variables; give a function from a length to its rows"
            )
        return Structured(structure, length, own)

    def stated(self, constraints: Any, length: int | None = None) -> Stated | None:
        """Return the user's own rows in any `constraints`, or in a `Given`. None if there are none.

        Equal content gives the same object. It is valid once `class_of` has passed.
        """
        given = constraints if isinstance(constraints, Given) else for_all(constraints)
        if not (parts := (given if length is None else given.at(length)).parts):
            return None
        key = content_key(parts)
        if (found := self._recent_rows.find(key)) is None:
            new = stated_of(parts)
            found = self._latest_rows = self._rows.setdefault(new.digest, new)
            self._recent_rows.keep(key, found)
        return found

    def length_of_rows(self, given: Given) -> int | None:
        """Return the length of a structure that a matrix beside it implies."""
        matrix = next((part for part in given.parts if not callable(part)), None)
        if matrix is None or given.structure is None:
            return None
        return given.structure.of_size(self._of_parts((matrix,)).variables).length

    def prepare(self, constraints: Any) -> Any:
        if isinstance(constraints, str | os.PathLike):
            return self._prepare_file(constraints)
        given, length = self.for_all(constraints), None
        if given.prepared is not None:
            return constraints
        if given.structure is not None:
            if given.model is not None or any(map(callable, given.parts)):
                return constraints
            if (length := self.length_of_rows(given)) is None:
                return constraints
        found, stated = self.class_of(given, length), self.stated(given, length)
        if given.model is None or stated is None:
            return with_stated(found, stated)
        return PreparedModel(found, stated, given.model.file)

    def with_lazy(self, constraints: Constraints, callback: Any) -> Constraints:
        """The class holds the callback, so no other object can get its `id` meanwhile."""
        if callback is None:
            return constraints
        separator = Callback(callback)
        owner, function = (
            getattr(callback, "__self__", None),
            getattr(callback, "__func__", callback),
        )
        key = constraints.fingerprint, id(owner), id(function)
        if key not in self._with_callbacks:
            self._with_callbacks[key] = constraints.private(os.urandom(16), separator)
            if len(self._with_callbacks) > MAX_CALLBACKS:
                self._with_callbacks.popitem(last=False)
        self._with_callbacks.move_to_end(key)
        return self._with_callbacks[key]

    def _of_parts(self, parts: tuple[Any, ...]) -> Constraints:
        if len(parts) != 1:
            return class_of(parts, self.memo)
        return parts[0] if isinstance(parts[0], Constraints) else class_of(parts[0], self.memo)

    def _prepare_file(self, path: str | os.PathLike[str]) -> PreparedModel:
        from amortize_cli.formats.model.reader import read_model

        try:
            file = read_model(local_path(path))
            stated = Stated(len(file.names), *file.constraints, row_names=file.constraint_names)
            return PreparedModel(stated.as_class(), stated, file)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; name an MPS or LP file") from error
        except Fault as fault:
            raise InputError(f"{path}: {fault.problem}") from None

    def _may_be_whole(self, each: list[Given]) -> bool:
        is_familiar = len(each) in self._taken_whole
        if len(each) > SHORT_LIST and not is_familiar:
            return False
        if sum(bool(own.structure) for own in each) > 1 or sum(bool(own.model) for own in each) > 1:
            return False
        rows = [self.stated(own) for own in each if not any(map(callable, own.parts))]
        if len({own.variables for own in rows if own}) > 1:
            return False
        repeats = Counter(own.matrix_digest for own in rows if own)
        return is_familiar or max(repeats.values(), default=0) < TELLING_REPEATS


@dataclass
class Callback:
    """The user's `lazy`, as a separator."""

    function: Callable[[np.ndarray], Any]

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(
                "lazy: give a function from a 0-1 vector to a LinearConstraint or None"
            )

    def __call__(self, chosen: np.ndarray, meets_rows: bool = True) -> Rows | None:
        """Of a vector that breaks the stated rows, a callback may say more than its rows do."""
        with alone():
            given = self.function(chosen.astype(np.int64))
        if not (parts := matrices_in("lazy", given)):
            return None
        own = lazy_class_of(parts if len(parts) > 1 else parts[0])
        if own.variables != len(chosen):
            sizes = f"{own.variables} columns for {len(chosen)} variables"
            raise InputError(f"lazy: returned a matrix of {sizes}; give one for each")
        if not holds(own, chosen):
            return own.rows
        if meets_rows:
            raise InputError("lazy: returned rows that x meets; return None to accept x")
        return None
