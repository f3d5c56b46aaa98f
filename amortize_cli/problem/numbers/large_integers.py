"""Integers that float64 would round: kept as text in bounds, and refused where scores blur."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

import numpy as np

from amortize_cli.problem.faults import Fault, Faults

LARGEST_EXACT = 2**53
# Room for any float, and for any integer that a row can reach.
TEXT_BYTES = 32
# Scores are float64. That may change a difference between two by this share of it.
MAX_DISTORTION = 1e-3


def is_large(value: object) -> bool:
    return isinstance(value, int) and LARGEST_EXACT < abs(value) < 10 ** (TEXT_BYTES - 2)


def bound_as_text(value: float) -> bytes:
    return repr(value if is_large(value) else float(value)).encode().ljust(TEXT_BYTES, b"\0")


def bound_from_text(text: bytes) -> float:
    return int(text) if text.lstrip(b"-").isdigit() else float(text)


def blurred_rows(scores: np.ndarray, offsets: np.ndarray) -> Faults:
    """Apply `blurred_scores` to objectives that lie end to end."""
    large = np.flatnonzero(np.abs(scores.astype(np.float64)) >= LARGEST_EXACT)
    rows = np.unique(offsets.searchsorted(large, "right") - 1).tolist() if len(large) else []
    found = {row: blurred_scores(scores[offsets[row] : offsets[row + 1]].tolist()) for row in rows}
    return {row: fault for row, fault in found.items() if fault}


def blurred_scores(scores: Iterable[object]) -> Fault | None:
    """Find two integers that differ by less than float64 can tell, as 10^17 + 1 and 10^17 do."""
    large = sorted({s for s in scores if isinstance(s, int) and LARGEST_EXACT <= abs(s) < 1e308})
    for low, high in itertools.pairwise(large):
        if abs(int(float(high)) - int(float(low)) - (high - low)) > MAX_DISTORTION * (high - low):
            problem = f"{low} and {high} are too close for float64"
            return Fault("objective", f"{problem}; use a smaller bonus, or subtract it")
    return None
