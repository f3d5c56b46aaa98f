"""What one number of a constraint says about the number that its author meant."""

from __future__ import annotations

import math
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from amortize_cli.problem.numbers.large_integers import LARGEST_EXACT

# Significant digits that anyone may type, and that float32 holds. OR-Tools prints as many.
SHORT_DIGITS = 6
# Significant digits that are typed within so many decimal places.
TYPED_DIGITS, TYPED_PLACES = 8, 6
MONEY_DIGITS, MONEY_PLACES = 14, 2
# As PuLP prints them.
TRUSTED_DIGITS = 12
# From here on the 12th digit is too coarse, so a number that spells more is trusted further.
LARGE, LARGE_TRUSTED_DIGITS = 1e6, 14
ROUNDOFF, SINGLE_ROUNDOFF = 2.0**-53, 2.0**-24
# What a few operations in float32 lose.
SINGLE_DOUBT = 8 * SINGLE_ROUNDOFF
# A float32 in a float64 spells many digits, which any other number fits in 24 bits only by luck.
WIDENED_DIGITS = 11
# The largest chance that other numbers look as much like printed float32.
SINGLE_COINCIDENCE = 1e-3


class Number(NamedTuple):
    value: float
    text: str  # the shortest spelling at its own width
    digits: int  # the significant ones; 0 for a number that is exact however long
    is_single: bool
    is_computed: bool

    @property
    def roundoff(self) -> float:
        return SINGLE_ROUNDOFF if self.is_single else ROUNDOFF

    def ratio(self) -> tuple[int, int]:
        """The decimal as spelled, in lowest terms."""
        return _ratio(self.text)

    def doubt(self) -> float:
        """How far the number may be off, if it was computed."""
        size = abs(self.value)
        if self.is_single:
            return SINGLE_DOUBT * size
        spelled = min(self.digits, LARGE_TRUSTED_DIGITS) if size >= LARGE else 0
        doubt = self.half_unit(max(spelled, TRUSTED_DIGITS))
        if SHORT_DIGITS < self.digits < TRUSTED_DIGITS and _places(self.text) > TYPED_PLACES:
            doubt = self.resolution()
        # A little extra, for a number that was computed and then printed.
        return max(1.05 * doubt, math.ulp(size))

    def half_unit(self, digit: int) -> float:
        """What rounding to this significant digit can change."""
        return 0.5 * 10.0 ** (math.floor(math.log10(abs(self.value))) + 1 - digit)

    def resolution(self) -> float:
        """What printing or storing the number can have changed."""
        was_single = self.is_single or (self.digits <= 9 and _prints_single(self))
        spacing = _single_spacing(self) if was_single else math.ulp(self.value)
        return max(spacing / 2, self.half_unit(self.digits))


def spell_row(
    coefficients: Sequence[float], bounds: Sequence[float], are_single: Sequence[bool]
) -> list[Number]:
    """Spell both, and notice float32 that SciPy has widened or a file has printed."""
    numbers = list(map(_spell, [*coefficients, *bounds], are_single))
    if not any(number.is_computed or number.is_single for number in numbers):
        return numbers
    if any(map(_were_printed, (numbers[: len(coefficients)], numbers[len(coefficients) :]))):
        was_single = _prints_single
    elif any(are_single) or any(map(_was_widened, numbers)):
        was_single = _fits_single
    else:
        return numbers
    return [
        _spell(float(np.float32(number.value)), True)
        if number.digits and was_single(number)
        else number
        for number in numbers
    ]


def spellings(value: float, is_single: bool) -> list[Number]:
    """All that `spell_row` may make of a number, whatever else its row has. Its own comes first."""
    own = _spell(value, is_single)
    may_be_single = own.digits and (_fits_single(own) or _prints_single(own))
    return [own, _spell(float(np.float32(value)), True)] if may_be_single else [own]


@lru_cache(maxsize=4096, typed=True)
def _spell(value: float, is_single: bool) -> Number:
    largest_whole = 2**24 if is_single else LARGEST_EXACT
    if isinstance(value, int) or (value.is_integer() and abs(value) <= largest_whole):
        return Number(value, str(int(value)), 0, is_single, False)
    text = str(np.float32(value)) if is_single else repr(value)
    digits = len(text.partition("e")[0].replace(".", "").strip("-0"))
    if is_single:
        # 3.4 - 3.5 gives -0.0999999.
        most = SHORT_DIGITS - (_places(text) > TYPED_PLACES)
        return Number(value, text, digits, True, digits > most)
    if digits > MONEY_DIGITS:
        return Number(value, text, digits, False, True)
    if (places := _places(text)) <= MONEY_PLACES and abs(value) < largest_whole:
        return Number(value, text, 0, False, False)
    most = TYPED_DIGITS if places <= TYPED_PLACES else SHORT_DIGITS
    return Number(value, text, digits, False, digits > most)


def _places(text: str) -> int:
    mantissa, _, exponent = text.partition("e")
    return len(mantissa.partition(".")[2]) - int(exponent or 0)


@lru_cache(maxsize=4096)
def _ratio(text: str) -> tuple[int, int]:
    return Decimal(text).as_integer_ratio()


def _was_widened(number: Number) -> bool:
    # Sixteenths are typed too.
    return number.digits >= WIDENED_DIGITS and _fits_single(number) and number.value * 16 % 1 > 0


def _were_printed(numbers: list[Number]) -> bool:
    """Tell whether these are float32 in print, beyond what chance explains."""
    chance, long = 1.0, dict.fromkeys(n for n in numbers if n.digits > SHORT_DIGITS)
    for number in long:
        if not _prints_single(number):
            return False
        chance *= min(2 * number.half_unit(number.digits) / _single_spacing(number), 1)
    # Below 2 a mistake costs slack of less than 1e-6, so any two long numbers are enough.
    if len(long) > 1 and all(number.is_computed and abs(number.value) < 2 for number in long):
        return True
    return chance < SINGLE_COINCIDENCE and any(number.is_computed for number in long)


def _fits_single(number: Number) -> bool:
    return _is_in_single_range(number) and (number.value / _single_spacing(number)).is_integer()


def _prints_single(number: Number) -> bool:
    if not _is_in_single_range(number):
        return False
    return float(f"{float(np.float32(number.value)):.{number.digits}g}") == number.value


def _is_in_single_range(number: Number) -> bool:
    return 1e-37 < abs(number.value) < 1e38


def _single_spacing(number: Number) -> float:
    return math.ulp(number.value) * (SINGLE_ROUNDOFF / ROUNDOFF)
