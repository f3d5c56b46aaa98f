"""Rows that repeat one pattern of labels over a pattern of words, as in a Kronecker product."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.problem.constraints import UNBOUNDED, Rows


class Term(NamedTuple):
    """Row `(r, k)` gets `labels[k]` as its coefficients at each word `w` of a pair `(r, w)`."""

    rows: np.ndarray
    words: np.ndarray
    labels: np.ndarray  # integers, one column for each label


def block(count: int, terms: list[Term], upper: int, lower: int = -UNBOUNDED) -> Rows:
    """Add up the terms, which have `count` values of `r` and equally many of `k`."""
    (height, width), owners, indices, data = terms[0].labels.shape, [], [], []
    for rows, words, labels in terms:
        kinds, columns = labels.nonzero()
        owners.append((rows[:, None] * height + kinds).ravel())
        indices.append((words[:, None] * width + columns).ravel())
        data.append(np.tile(labels[kinds, columns].astype(np.int64), len(rows)))
    owner, total = np.concatenate(owners), count * height
    order = owner.argsort(kind="stable")
    return Rows(
        np.append(0, np.bincount(owner, minlength=total).cumsum()),
        np.concatenate(indices)[order],
        np.concatenate(data)[order],
        np.full(total, lower),
        np.full(total, upper),
    )


def one_for_each(words: int, width: int) -> Rows:
    each = np.arange(words)
    return block(words, [Term(each, each, np.ones((1, width), np.int64))], 1, 1)


def sum_of(variables: np.ndarray, upper: int, lower: int = -UNBOUNDED) -> Rows:
    count = len(variables)
    ones = np.ones(count, np.int64)
    return Rows(np.array([0, count]), variables, ones, np.array([lower]), np.array([upper]))
