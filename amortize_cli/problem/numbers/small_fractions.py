"""Recognising the fractions behind rounded numbers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

from amortize_cli.problem.numbers.spelling import Number

# The largest chance that unrelated numbers look as much like fractions. Numbers that would
# otherwise get slack have little to gain from being taken for one.
COINCIDENCE, COINCIDENCE_WITH_SLACK = 3e-3, 1e-4


def small_fractions(
    numbers: Sequence[Number], were_computed: bool
) -> dict[Number, Fraction] | None:
    """Return the fraction that each number rounds, unless chance could explain the likeness.

    It cannot if every denominator is small, or if many numbers have a modest one in common.
    """
    limit = COINCIDENCE_WITH_SLACK if were_computed else COINCIDENCE
    fractions, distances, common, each_is_small = {}, [], 1, True
    for number in dict.fromkeys(numbers):
        is_short = were_computed and not number.is_computed
        resolution = number.roundoff * abs(number.value) if is_short else number.resolution()
        within = max(resolution, number.doubt() if were_computed else 0.0)
        numerator, denominator = _first_convergent(number.value, within)
        if denominator >> 62:
            return None
        fractions[number] = Fraction(numerator, denominator)
        if (numerator, denominator) != number.ratio():
            distances.append(max(abs(numerator / denominator - number.value), resolution))
            # A unit interval holds about 0.3 q^2 fractions with denominators up to q.
            each_is_small &= 0.6 * denominator**2 * distances[-1] < limit
            common = min(math.lcm(common, denominator), 1 << 62)
            if not each_is_small and 2 * common * max(distances[0], distances[-1]) > 1:
                return None
    together = common * math.prod(min(2 * common * distance, 1) for distance in distances)
    return fractions if each_is_small or together < limit else None


def _first_convergent(value: float, within: float) -> tuple[int, int]:
    """Follow the continued fraction of `value` until it is `within` reach."""
    top, bottom = value.as_integer_ratio()
    before, current = (0, 1), (1, 0)
    while True:
        whole, rest = divmod(top, bottom)
        before, current = current, (whole * current[0] + before[0], whole * current[1] + before[1])
        if abs(current[0] / current[1] - value) <= within:
            return current
        top, bottom = bottom, rest
