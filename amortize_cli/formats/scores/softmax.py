"""Turning scores into probabilities."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from amortize_cli.base.errors import InputError


def softmax(
    scores: np.ndarray, widths: np.ndarray, temperature: float, refusal: Callable[[int], str]
) -> np.ndarray:
    """Normalise vectors that lie end to end. An option that is ruled out stays so.

    `refusal` words the error for a vector that rules out all.
    """
    starts = widths.cumsum() - widths
    tops = np.maximum.reduceat(scores, starts)
    if tops.min(initial=0) == -np.inf:
        raise InputError(refusal(int(tops.argmin())))
    with np.errstate(over="ignore"):
        weights = scores - np.repeat(tops, widths)
        weights /= np.float64(temperature)  # As a float32, a tiny one would be 0.
    np.exp(weights, out=weights)
    weights /= np.repeat(np.add.reduceat(weights, starts), widths)
    weights[scores == -np.inf] = -np.inf
    return weights
