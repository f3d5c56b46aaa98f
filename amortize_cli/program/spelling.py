"""What one number of a constraint says about the number that its author meant."""

from __future__ import annotations

import math
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

# Nobody types more significant digits than these, except in whole numbers and amounts of money.
TYPED_DIGITS, TYPED_SINGLE_DIGITS = 8, 6
MONEY_PLACES, MONEY_DIGITS = 2, 14
# PuLP prints 12 digits, and OR-Tools 6.
TRUSTED_DIGITS, PRINTED_DIGITS = 12, 6
# From here on the 12th digit is too coarse, so a number that spells more is trusted further.
LARGE, LARGE_TRUSTED_DIGITS = 1e6, 14
SINGLE_ROUNDOFF, DOUBLE_ROUNDOFF = 2.0**-24, 2.0**-53
# What a few operations in float32 lose.
SINGLE_DOUBT = 8 * SINGLE_ROUNDOFF
# A float32 in a float64 spells many digits, which any other number fits in 24 bits only by luck.
WIDENED_DIGITS = 11
# The largest chance that unrelated numbers look as much like fractions. Numbers that would
# otherwise get slack have little to gain from being taken for one.
COINCIDENCE, COINCIDENCE_WITH_SLACK = 3e-3, 1e-4


class Number(NamedTuple):
    value: float
    text: str  # the shortest spelling at its own width
    digits: int  # the significant ones; 0 for a number that is exact however long
    is_single: bool

    @property
    def is_computed(self) -> bool:
        return self.digits > (TYPED_SINGLE_DIGITS if self.is_single else TYPED_DIGITS)

    @property
    def roundoff(self) -> float:
        return SINGLE_ROUNDOFF if self.is_single else DOUBLE_ROUNDOFF

    def ratio(self) -> tuple[int, int]:
        """The decimal as spelled, in lowest terms."""
        return Decimal(self.text).as_integer_ratio()

    def doubt(self) -> float:
        """How far the number may be off, if it was computed."""
        size = abs(self.value)
        if self.is_single:
            return SINGLE_DOUBT * size
        spelled = min(self.digits, LARGE_TRUSTED_DIGITS) if size >= LARGE else 0
        # A little extra, for a number that was computed and then printed.
        return max(1.05 * self.half_unit(max(spelled, TRUSTED_DIGITS)), math.ulp(size))

    def half_unit(self, digit: int) -> float:
        """What rounding to this significant digit can change."""
        return 0.5 * 10.0 ** (math.floor(math.log10(abs(self.value))) + 1 - digit)

    def resolution(self) -> float:
        """What printing or storing the number can have changed."""
        may_be_single = self.digits <= 9 and abs(self.value) < 1e38
        was_single = may_be_single and float(str(np.float32(self.value))) == self.value
        stored = (SINGLE_ROUNDOFF if was_single else self.roundoff) * abs(self.value)
        return max(stored, self.half_unit(self.digits))


def spell_all(values: Sequence[float], are_single: Sequence[bool]) -> list[Number]:
    """Spell the numbers of one row, among which SciPy or a file may have widened some float32."""
    numbers = list(map(_spell, values, are_single))
    if not any(are_single) and not any(map(_was_widened, numbers)):
        return numbers
    return [_spell(n.value, True) if n.digits and _fits_single(n) else n for n in numbers]


def _was_widened(number: Number) -> bool:
    # Sixteenths are typed too.
    return number.digits >= WIDENED_DIGITS and _fits_single(number) and number.value * 16 % 1 > 0


def _fits_single(number: Number) -> bool:
    return 1e-37 < abs(number.value) < 1e38 and (math.frexp(number.value)[0] * 2**24).is_integer()


@lru_cache(maxsize=4096, typed=True)
def _spell(value: float, is_single: bool) -> Number:
    if isinstance(value, int) or (
        value.is_integer() and abs(value) <= 2 ** (24 if is_single else 53)
    ):
        return Number(value, str(int(value)), 0, is_single)
    text = str(np.float32(value)) if is_single else repr(value)
    mantissa, _, exponent = text.partition("e")
    digits = len(mantissa.replace(".", "").strip("-0"))
    is_money = not (is_single or exponent) and len(mantissa.partition(".")[2]) <= MONEY_PLACES
    return Number(value, text, 0 if is_money and digits <= MONEY_DIGITS else digits, is_single)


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
