"""Variables and rows in the user's own terms."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from amortize_cli.problem.numbers.large_integers import bound_from_text
from amortize_cli.problem.stated import Stated
from amortize_cli.structures import Ordering, Tags, Tree
from amortize_cli.structures.base import Structured

MAX_TERMS = 12
Number = int | float


def name_in(structured: Structured, variable: int) -> str:
    """Words and members count from 0, as in the scores."""
    structure = structured.structure
    first, second, *rest = structure.place_of(variable, structured.length)
    if isinstance(structure, Tags):
        return f"word {first} is {structure.labels[second]}"
    if isinstance(structure, Tree):
        return f"word {first} has {f'word {second - 1}' if second else 'the root'} as head"
    relation = structure.relations[rest[0]] if isinstance(structure, Ordering) else "with"
    return f"member {first} {relation} member {second}"


def terms_of(stated: Stated, row: int) -> list[tuple[int, Number]]:
    entries = slice(*stated.indptr[row : row + 2])
    pairs = zip(stated.indices[entries].tolist(), map(_number, stated.data[entries]), strict=True)
    return [(variable, weight) for variable, weight in pairs if weight]


def bound_of(stated: Stated, side: str, row: int) -> Number | None:
    """Return None for no bound. A null among integers has become the largest of them."""
    bound = _number(stated.bounds(side)[row])
    return None if abs(bound) in (np.inf, np.iinfo(np.int64).max) else bound


def inequality(
    terms: list[tuple[int, Number]], lower: Any, upper: Any, label: Callable[[int], str]
) -> str:
    shown = [
        f"{'-' if weight < 0 else '+'} {'' if abs(weight) == 1 else f'{abs(weight)} '}{label(at)}"
        for at, weight in terms[: MAX_TERMS + 1]
    ]
    if len(terms) > MAX_TERMS + 1:
        shown[-1] = f"+ ... ({len(terms) - MAX_TERMS:,} more terms)"
    total = " ".join(shown).removeprefix("+ ") or "0"
    if lower == upper or upper is None:
        return f"{total} {'>=' if upper is None else '='} {lower}"
    return f"{total} <= {upper}" if lower is None else f"{lower} <= {total} <= {upper}"


def _number(cell: Any) -> Number:
    """As it is spelled: the float32 of 0.1 is 0.1, also once it has been widened."""
    if isinstance(cell, bytes):
        return bound_from_text(cell)
    if cell.dtype.kind != "f":
        return int(cell)
    is_widened = abs(cell) < 2**24 and len(str(cell)) > 16 and np.float32(cell) == cell
    number = float(str(np.float32(cell) if is_widened else cell))
    return int(number) if number.is_integer() and abs(number) < 1e16 else number
