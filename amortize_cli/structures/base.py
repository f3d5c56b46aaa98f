"""What a structure is, and the class that it makes of one length."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import xxhash

from amortize_cli.base.errors import InputError
from amortize_cli.problem.constraints import Constraints, Rows, Separator, stacked

# Stored proofs are filed under a structure's text. A change to what one means needs a new seed.
MEANING_SEED = 1


class Structure(ABC):
    """A value: equal texts mean equal feasible sets. An *item* is a sentence or a document."""

    layout: str  # the axes of one item's scores, for messages

    @abstractmethod
    def arguments(self) -> dict[str, Any]:
        """Return the keywords, as JSON holds them, that make this structure again."""

    @abstractmethod
    def shape(self, length: int) -> tuple[int, ...]:
        """That of one item's scores, and of a batch's after its first axis."""

    @abstractmethod
    def variables(self, length: int) -> int: ...

    @abstractmethod
    def length_of(self, variables: int) -> int | None:
        """Return None if no length has so many variables."""

    @abstractmethod
    def rows(self, length: int) -> Rows: ...

    def separator(self, length: int) -> Separator | None:
        """Return the source of the rows that are too many to state."""
        return None

    @abstractmethod
    def objectives(self, scores: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a padded batch's objectives in one vector, and where each starts."""

    def labels_of(self, chosen: np.ndarray, length: int) -> np.ndarray:
        """Turn feasible assignments, one a row, into what `decode` returns before padding."""
        return chosen.reshape(len(chosen), *self.shape(length)).argmax(2)

    def labels_shape(self, length: int) -> tuple[int, ...]:
        return (length,)

    def place_of(self, variable: int, length: int) -> tuple[int, ...]:
        """Where a variable's score lies among those of its item."""
        return tuple(map(int, np.unravel_index(variable, self.shape(length))))

    @cached_property
    def text(self) -> str:
        """What the column `structure` of a corpus holds."""
        kind, arguments = type(self).__name__.lower(), self.arguments()
        return json.dumps({"type": kind, **arguments}, ensure_ascii=False) if arguments else kind

    @cached_property
    def digest(self) -> bytes:
        return xxhash.xxh3_128_digest(self.text.encode(errors="surrogatepass"), MEANING_SEED)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Structure) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={value!r}" for name, value in self.arguments().items())
        return f"{type(self).__name__}({listed})"

    def of_size(self, variables: int, own_rows: Constraints | None = None) -> Structured:
        if (length := self.length_of(variables)) is None:
            name = type(self).__name__
            raise InputError(f"{variables} scores fit no length of {name}: give {self.layout}")
        return Structured(self, length, own_rows)


class Structured(Constraints):
    """A structure at one length, with any rows of the user's. Its matrix is made only if read."""

    def __init__(self, structure: Structure, length: int, own_rows: Constraints | None) -> None:
        if own_rows is not None and not len(own_rows.rows.lower):
            own_rows = None
        self.structure, self.length, self.own_rows = structure, length, own_rows
        self.variables = structure.variables(length)
        more = b"" if own_rows is None else own_rows.fingerprint
        self.fingerprint = xxhash.xxh3_128_digest(structure.digest + more, length)

    @property
    def is_bare(self) -> bool:
        """Whether the structure says all, so that its own search can do without a class."""
        return self.own_rows is None and self.is_stored

    @cached_property
    def packed(self) -> np.ndarray:  # type: ignore[override]
        more = () if self.own_rows is None else (self.own_rows.rows,)
        return Constraints(self.variables, stacked(self.structure.rows(self.length), *more)).packed

    @cached_property
    def separators(self) -> tuple[Separator, ...]:  # type: ignore[override]
        separator = self.structure.separator(self.length)
        return () if separator is None else (separator,)

    @property
    def nbytes(self) -> int:  # type: ignore[override]
        return self.packed.nbytes + 1000
