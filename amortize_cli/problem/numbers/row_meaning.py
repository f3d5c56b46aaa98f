"""From the numbers of one row to the integers that its author meant. See docs/numbers.md."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from amortize_cli.problem.numbers.small_fractions import small_fractions
from amortize_cli.problem.numbers.spelling import (
    SHORT_DIGITS,
    SINGLE_ROUNDOFF,
    TRUSTED_DIGITS,
    Number,
)
from amortize_cli.problem.numbers.wide_rows import IntegerRow, fitted

# A cancellation leaves a few bits, at the rounding error of numbers up to this many times larger.
RESIDUE_BITS, RESIDUE_ROUNDOFFS, RESIDUE_SINGLE_ROUNDOFFS = 8, 512, 16
# So small a residue needs no larger number in its row to explain it. None is above the second.
PLAIN_RESIDUE, MAX_RESIDUE = 1e-14, 5e-7
SUM_ROUNDOFFS = 4
# What a difference keeps of the rounding of its operands, if they were in the millions, or in
# float32 below 10.
DIFFERENCE_DOUBT, SINGLE_DIFFERENCE_DOUBT = 5e-10, 5e-7
# Neither a sum's nor a difference's rounding may hide more than this share of any coefficient.
SMALLEST_SHARE = 0.01
# Beside computed coefficients even a short bound may be a sum that swallowed the smallest.
BOUND_SHARE, MAX_BOUND_SLACK = 1e-12, 1e-7
# What a float64 sum over a row cannot resolve.
NEGLIGIBLE_SHARE = 1e-15
# Steps of the grid within the smallest doubt.
GRID_BITS = 4


class SpelledRow(NamedTuple):
    columns: list[int]
    coefficients: list[Number]
    lower: Number | None
    upper: Number | None


def integer_rows(row: SpelledRow) -> list[IntegerRow] | None:
    """Return one or two rows, or None if the row spans too many magnitudes."""
    row = _without_residues(row)
    long = [number for number in row.coefficients if number.digits >= SHORT_DIGITS]
    computed = {number for number in long if number.is_computed}
    if computed:
        # A computed number can be short by chance.
        fractions = small_fractions([n for n in row.coefficients if n.digits], were_computed=True)
    else:
        fractions = _printed_fractions(row, long) if long else None
    if (fractions or not computed) and (rows := fitted(_exactly(row, fractions or {}))) is not None:
        return rows
    if not long:
        return None
    rows = []
    for side, allowance in _with_slack(row, computed or set(long)):
        if (small := fitted(side, allowance)) is None:
            return None
        rows += small
    return rows


def _without_residues(row: SpelledRow) -> SpelledRow:
    """Take numbers like 0.1 + 0.2 - 0.3 and cos(pi / 2) for 0, and drop coefficients of 0."""
    columns, numbers, lower, upper = row
    values = [number.value for number in numbers]
    least, most = min(values, default=0), max(values, default=0)

    def is_zero(number: Number) -> bool:
        size = abs(number.value)
        if size > MAX_RESIDUE or not number.is_computed:
            return not size
        rounding = number.roundoff * max(most, -least)
        if least < 0 < most and size < min(SUM_ROUNDOFFS * rounding, PLAIN_RESIDUE):
            return True
        roundoffs = RESIDUE_SINGLE_ROUNDOFFS if number.is_single else RESIDUE_ROUNDOFFS
        bits = math.frexp(size)[0] * 2**RESIDUE_BITS
        return size < max(roundoffs * rounding, PLAIN_RESIDUE) and abs(bits - round(bits)) < 1e-8

    kept = [at for at, number in enumerate(numbers) if not is_zero(number)]
    zero = Number(0, "0", 0, False, False)
    lower, upper = (zero if bound and is_zero(bound) else bound for bound in (lower, upper))
    return SpelledRow([columns[at] for at in kept], [numbers[at] for at in kept], lower, upper)


def _printed_fractions(row: SpelledRow, long: list[Number]) -> dict[Number, Fraction] | None:
    """These numbers may as well be typed, so they stay decimals unless a sum can meet a bound."""
    # A printed number has a digit less if it ended in 0, or had a fixed number of places.
    shorter = [number for number in row.coefficients if number.digits == SHORT_DIGITS - 1]
    fractions = small_fractions(long + shorter, were_computed=False) if shorter else None
    if not (fractions := fractions or small_fractions(long, were_computed=False)):
        return None
    scale = math.lcm(*(bottom for _, bottom in _ratios(row, fractions)))
    for bound in filter(None, (row.lower, row.upper)):
        slack = max(_printing_error(bound), _doubt_of_bound(row, bound))
        if _floor(bound, 1, slack, scale) + _floor(bound, -1, slack, scale) >= 0:
            return fractions
    return None


def _ratios(row: SpelledRow, fractions: dict[Number, Fraction]) -> list[tuple[int, int]]:
    return [
        fractions[number].as_integer_ratio() if number in fractions else number.ratio()
        for number in row.coefficients
    ]


def _exactly(row: SpelledRow, fractions: dict[Number, Fraction]) -> IntegerRow:
    """Read each coefficient as its fraction, or else as the decimal that it spells."""
    ratios = _ratios(row, fractions)
    scale = math.lcm(*(bottom for _, bottom in ratios))
    pairs = zip(ratios, row.coefficients, strict=True) if fractions else ()
    moved = sum(abs(top / bottom - number.value) for (top, bottom), number in pairs)

    def scaled(bound: Number | None, sign: int) -> int | None:
        if bound is None:
            return None
        slack = max(_doubt_of_bound(row, bound, moved), _printing_error(bound) if moved else 0.0)
        if scale == 1 and bound.value % 1:
            # Integers add up exactly, so only the nearest can be meant.
            slack = min(slack, 0.49) if bound.is_computed else 0.0
        elif not moved and slack * scale < 2 and scale % bound.ratio()[1] == 0:
            slack = 0.0  # Rounding would hardly move a sum by a whole step, such as a cent.
        return sign * _floor(bound, sign, slack, scale)

    weights = [top * (scale // bottom) for top, bottom in ratios]
    return IntegerRow(row.columns, weights, scaled(row.lower, -1), scaled(row.upper, 1))


def _with_slack(row: SpelledRow, doubtful: set[Number]) -> Iterator[tuple[IntegerRow, int]]:
    """Yield each side with its doubtful numbers at their most lenient, and what rounding may add.

    Slack goes with each coefficient, so a large one lends none to an assignment without it.
    """
    doubts = {number: number.doubt() for number in doubtful}
    scale = math.lcm(*(number.ratio()[1] for number in row.coefficients if number not in doubts))
    finest = math.frexp(min(doubts.values()))[1]
    scale <<= max(GRID_BITS - finest - scale.bit_length() + 2, 0)
    sizes = [abs(number.value) for number in row.coefficients]
    mass = sum(abs(number.value) for number in row.coefficients if number in doubts)
    is_single = any(number.is_single for number in doubts)
    share = 2 * SINGLE_ROUNDOFF if is_single else BOUND_SHARE
    least_slack = min(
        SINGLE_DIFFERENCE_DOUBT if is_single else DIFFERENCE_DOUBT, SMALLEST_SHARE * min(sizes)
    )
    negligible = min(NEGLIGIBLE_SHARE * sum(sizes), MAX_BOUND_SLACK)
    for sign, bound in ((-1, row.lower), (1, row.upper)):
        if bound is None:
            continue
        weights = [
            _times(sign * number.value - doubts[number], scale)
            if number in doubts
            else _floor(number, sign, 0.0, scale)
            for number in row.coefficients
        ]
        size = abs(bound.value)
        slack = max(_doubt_of_bound(row, bound), min(share * size, MAX_BOUND_SLACK), least_slack)
        side = IntegerRow(row.columns, weights, None, _floor(bound, sign, slack, scale))
        yield side, _times(max(slack, BOUND_SHARE * min(size, mass), negligible), scale)


def _printing_error(bound: Number) -> float:
    """What a bound beside fractions has lost, if it was printed as they were."""
    if bound.digits == SHORT_DIGITS - 1:
        return min(bound.resolution(), max(bound.half_unit(SHORT_DIGITS), 0.5 / 10**SHORT_DIGITS))
    return bound.resolution() if bound.digits >= SHORT_DIGITS else 0.0


def _doubt_of_bound(row: SpelledRow, bound: Number, moved: float = 0.0) -> float:
    """`moved` is how far the coefficients, all together, are from their fractions."""
    # In float32, a sum of short decimals can be short by chance.
    if not bound.is_computed and not (bound.is_single and bound.digits == SHORT_DIGITS):
        return 0.0
    roundoff = max(number.roundoff for number in [bound, *row.coefficients] if number.digits)
    inexact = [number.value for number in row.coefficients if number.value % 1]
    cancelling = sum(map(abs, inexact)) - abs(sum(inexact))
    rounding = SUM_ROUNDOFFS * roundoff * cancelling + moved
    rounding += DIFFERENCE_DOUBT if bound.digits > TRUSTED_DIGITS else 0.0
    smallest = min((abs(number.value) for number in row.coefficients), default=1)
    own = max(bound.doubt(), 2 * roundoff * abs(bound.value))
    return own + min(rounding, SMALLEST_SHARE * smallest)


def _floor(number: Number, sign: int, slack: float, scale: int) -> int:
    """Return (sign * number + slack) * scale, rounded down."""
    (top, bottom), (extra, below) = number.ratio(), slack.as_integer_ratio()
    return (sign * top * below + extra * bottom) * scale // (bottom * below)


def _times(value: float, scale: int) -> int:
    top, bottom = value.as_integer_ratio()
    return top * scale // bottom
