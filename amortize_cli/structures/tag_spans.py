"""The spans that sequences of tags mark, read as conlleval reads them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amortize_cli.structures.spans import (
    BEGIN,
    END,
    INSIDE,
    OUTSIDE,
    SINGLE,
    Tag,
    marks_ends,
)

NO_TAG = -1  # reads as outside


class Spans(NamedTuple):
    first: np.ndarray  # words, numbered through all sentences
    last: np.ndarray
    kinds: np.ndarray
    is_argument: np.ndarray  # False for the verb, which is given


def marks_verb(tag: Tag) -> bool:
    return tag.kind.upper() == "V"


def labels_of_span(tags: list[Tag], kind: str, length: int) -> list[int] | None:
    """Return the numbers of the tags that mark such a span, or None if one is lacking."""
    parts = [BEGIN, *[INSIDE] * (length - 1)]
    if marks_ends(tags):
        parts[-1] = END if length > 1 else SINGLE
    needed = [Tag(part, kind) for part in parts]
    return [tags.index(tag) for tag in needed] if set(needed) <= set(tags) else None


def find_spans(tags: Sequence[Tag], labels: np.ndarray, lengths: np.ndarray) -> Spans:
    """`labels` index `tags`, for sentences end to end. An `I-X` that continues nothing begins."""
    tags = [*tags, Tag(OUTSIDE, "")]  # for NO_TAG
    kinds = np.unique([tag.kind for tag in tags], return_inverse=True)[1][labels]
    is_inside = np.array([tag.part != OUTSIDE for tag in tags])[labels]
    is_open = np.array([tag.part in (BEGIN, INSIDE) for tag in tags])[labels]
    continues = np.array([tag.continues for tag in tags])[labels]
    continues[1:] &= is_open[:-1] & (kinds[1:] == kinds[:-1])
    continues[(lengths.cumsum() - lengths)[lengths > 0]] = False
    first = np.flatnonzero(is_inside & ~continues)
    last = np.flatnonzero(is_inside & ~np.roll(continues, -1))
    is_verb = np.array([marks_verb(tag) for tag in tags])[labels[first]]
    return Spans(first, last, kinds[first], ~is_verb)
