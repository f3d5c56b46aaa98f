"""The constraints of Punyakanok, Roth and Yih (2008), for one predicate.

Variable `candidate * len(labels) + label` is 1 when the candidate takes that label.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

import numpy as np

from amortize_cli.base.errors import InputError
from amortize_cli.base.limits import MAX_NONZEROS, MAX_VARIABLES
from amortize_cli.formats.corpus_rows import ConstraintArrays
from amortize_cli.formats.srl.labels import LabelSet
from amortize_cli.structures.roles import is_core, need_of

Span = tuple[int, int]
FAMILIES = frozenset({"one-label", "overlap", "unique", "references", "continuations", "legal"})
_FAMILY_OF_NEED = {False: "references", True: "continuations"}
_FEW_CANDIDATES = 16

# Rows of one shape: their variables (a row each), the coefficients, and both bounds.
_Block = tuple[np.ndarray, np.ndarray | float, float, float]


def srl_constraints(
    labels: LabelSet,
    spans: Sequence[Span],
    legal_roles: frozenset[str] | None = None,
    families: frozenset[str] = FAMILIES,
    position: int | None = None,
) -> ConstraintArrays:
    """Return the constraints on one predicate's candidates. Do not modify the arrays.

    Parameters
    ----------
    spans
        Each candidate's words as `(start, end)`, the end excluded, in any order.
    legal_roles
        The core roles of the verb's frame, spelled as `ARG0`. None allows them all.
    families
        The members of `FAMILIES` to enforce.
    position
        The verb's word index, if it is known.
    """
    # Only the order of the boundaries matters, so most predicates share their arrays.
    rank = {edge: i for i, edge in enumerate(sorted({edge for span in spans for edge in span}))}
    pattern = tuple((rank[start], rank[end]) for start, end in spans)
    after_verb = None
    if position is not None and "C-V" in labels.index:
        after_verb = tuple(start > position for start, _ in spans)
    build = _build_and_keep if len(spans) <= _FEW_CANDIDATES else _build
    return build(labels, pattern, legal_roles, families, after_verb)


def _build(
    labels: LabelSet,
    spans: tuple[Span, ...],
    legal_roles: frozenset[str] | None,
    families: frozenset[str],
    after_verb: tuple[bool, ...] | None,
) -> ConstraintArrays:
    too_large = InputError(
        f"{len(spans):,} candidates pass the limit of {MAX_VARIABLES:,} variables or "
        f"{MAX_NONZEROS:,} non-zeros a program: keep only the likeliest candidates"
    )
    if len(spans) * len(labels) > MAX_VARIABLES:
        raise too_large
    indices: list[np.ndarray] = [np.zeros(0, np.int32)]
    data: list[np.ndarray] = [np.zeros(0, np.float32)]
    sizes, lower, upper = [0], [], []
    nonzeros = 0
    blocks = _blocks(labels, spans, legal_roles, families, after_verb)
    for variables, coefficients, low, high in blocks:
        if (nonzeros := nonzeros + variables.size) > MAX_NONZEROS:
            raise too_large
        height, width = variables.shape
        sizes += [width] * height
        lower += [low] * height
        upper += [high] * height
        indices.append(variables.ravel())
        data.append(np.full(variables.shape, coefficients, np.float32).ravel())
    return ConstraintArrays(
        np.cumsum(sizes, dtype=np.int32),
        np.concatenate(indices, dtype=np.int32),
        np.concatenate(data, dtype=np.float32),
        np.array(lower, np.float32),
        np.array(upper, np.float32),
    )


_build_and_keep = lru_cache(4096)(_build)


def _blocks(
    labels: LabelSet,
    spans: tuple[Span, ...],
    legal_roles: frozenset[str] | None,
    families: Collection[str],
    after_verb: tuple[bool, ...] | None,
) -> Iterator[_Block]:
    if not spans:
        return
    variables = np.arange(len(spans) * len(labels), dtype=np.int32).reshape(len(spans), -1)
    starts, ends = np.array(spans).T
    # Without "one-label" a candidate may take several labels; null still excludes the others.
    if "one-label" in families:
        yield variables, 1, 1, 1
    else:
        yield from _null_or_any_labels(variables, labels.null)
    if "overlap" in families:
        yield from _no_overlap(variables[:, labels.null], starts, ends)
    place = np.argsort(np.lexsort((ends, starts)))
    for label, role in enumerate(labels.roles):
        # The verb is given, candidate or not, so a reference to it always has its referent.
        if label == labels.null or role == "R-V":
            continue
        if is_core(role):
            if "legal" in families and legal_roles is not None and role not in legal_roles:
                yield variables[None, :, label], 1, -np.inf, 0
            elif "unique" in families:
                yield variables[None, :, label], 1, -np.inf, 1
        elif (need := need_of(role)) and _FAMILY_OF_NEED[need.is_earlier] in families:
            base = labels.index.get(need.role)
            for candidate, variable in enumerate(variables[:, label]):
                others = place < place[candidate] if need.is_earlier else place != place[candidate]
                supports = variables[:0, 0] if base is None else variables[others, base]
                if role != "C-V" or (after_verb and not after_verb[candidate]):
                    yield _implies_any(variable, supports)
                elif after_verb is None and base is not None:
                    later = variables[place > place[candidate], base]
                    yield from _not_before_the_verb(variable, supports, later)


def _null_or_any_labels(variables: np.ndarray, null: int) -> Iterator[_Block]:
    yield variables, 1, 1, np.inf
    for label in range(variables.shape[1]):
        if label != null:
            yield variables[:, sorted((label, null))], 1, -np.inf, 1


def _no_overlap(nulls: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Iterator[_Block]:
    """Of two candidates that share a word, at least one is null."""
    for first in range(len(nulls)):
        later = slice(first + 1, None)
        seconds = nulls[later][(starts[later] < ends[first]) & (starts[first] < ends[later])]
        yield np.column_stack((np.full_like(seconds, nulls[first]), seconds)), 1, 1, np.inf


def _not_before_the_verb(variable: int, earlier: np.ndarray, later: np.ndarray) -> Iterator[_Block]:
    """With no position, only the candidates that take V say where the verb is, if any does."""
    if count := len(later):
        row = np.sort(np.concatenate(([variable], earlier, later)))
        weights = np.select([row == variable, np.isin(row, earlier)], [count, -count], 1)
        yield row[None], weights, -np.inf, count


def _implies_any(variable: int, supports: np.ndarray) -> _Block:
    row = np.sort(np.append(supports, variable))
    return row[None], np.where(row == variable, 1, -1), -np.inf, 0
