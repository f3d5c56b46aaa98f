"""Turning scores into probabilities."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from amortize_cli.base.errors import InputError


def softmax(scores: np.ndarray, widths: np.ndarray, refusal: Callable[[int], str]) -> np.ndarray:
    """Normalise vectors that lie end to end. An option that is ruled out stays so.

    `refusal` words the error for a vector that rules out all.
    """
    starts = widths.cumsum() - widths
    tops = np.maximum.reduceat(scores, starts)
    if tops.min(initial=0) == -np.inf:
        raise InputError(refusal(int(tops.argmin())))
    with np.errstate(over="ignore"):
        weights = np.exp(scores - np.repeat(tops, widths))
    weights /= np.repeat(np.add.reduceat(weights, starts), widths)
    weights[scores == -np.inf] = -np.inf
    return weights
