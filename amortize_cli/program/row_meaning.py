"""From the numbers of one row to the integers that its author meant. See docs/numbers.md."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from amortize_cli.program.spelling import PRINTED_DIGITS, Number, small_fractions
from amortize_cli.program.wide_rows import IntegerRow, fitted

# A cancellation leaves a few bits, at the rounding error of numbers up to this many times larger.
RESIDUE_BITS, RESIDUE_ROUNDOFFS, RESIDUE_SINGLE_ROUNDOFFS, MAX_RESIDUE = 8, 512, 16, 5e-7
# A computed bound has the rounding of a sum over its row, short of hiding any coefficient.
SUM_ROUNDOFFS, SMALLEST_SHARE = 4, 0.01
# Beside computed coefficients even a short bound may be a sum that swallowed the smallest.
BOUND_SHARE, MAX_BOUND_SLACK = 1e-12, 1e-7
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
    printed = [number for number in row.coefficients if number.digits >= PRINTED_DIGITS]
    computed = {number for number in printed if number.is_computed}
    fractions = _recovered(row, printed) if printed else None
    if (fractions or not computed) and (rows := fitted(_exactly(row, fractions or {}))) is not None:
        return rows
    if not printed:
        return None
    rows = []
    for side, allowance in _with_slack(row, computed or set(printed)):
        if (small := fitted(side, allowance)) is None:
            return None
        rows += small
    return rows


def _without_residues(row: SpelledRow) -> SpelledRow:
    """Drop coefficients like 0.1 + 0.2 - 0.3, and those that are 0."""
    largest = max((abs(number.value) for number in row.coefficients), default=0)

    def is_zero(number: Number) -> bool:
        size = abs(number.value)
        if size > MAX_RESIDUE or not number.is_computed:
            return not size
        roundoffs = RESIDUE_SINGLE_ROUNDOFFS if number.is_single else RESIDUE_ROUNDOFFS
        bits = math.frexp(size)[0] * 2**RESIDUE_BITS
        return size <= roundoffs * number.roundoff * largest and abs(bits - round(bits)) < 1e-8

    kept = [at for at, number in enumerate(row.coefficients) if not is_zero(number)]
    return row._replace(
        columns=[row.columns[at] for at in kept], coefficients=[row.coefficients[at] for at in kept]
    )


def _recovered(row: SpelledRow, printed: list[Number]) -> dict[Number, Fraction] | None:
    if any(number.is_computed for number in printed):
        # A computed number can be short by chance.
        return small_fractions([n for n in row.coefficients if n.digits], were_computed=True)
    # A printed number has a digit less if it ended in 0, or had a fixed number of places.
    shorter = [number for number in row.coefficients if number.digits == PRINTED_DIGITS - 1]
    with_shorter = small_fractions(printed + shorter, were_computed=False) if shorter else None
    return with_shorter or small_fractions(printed, were_computed=False)


def _exactly(row: SpelledRow, fractions: dict[Number, Fraction]) -> IntegerRow:
    """Read each coefficient as its fraction, or else as the decimal that it spells."""
    ratios = [
        fractions[number].as_integer_ratio() if number in fractions else number.ratio()
        for number in row.coefficients
    ]
    scale = math.lcm(*(bottom for _, bottom in ratios))
    moved = sum(abs(float(fractions[n]) - n.value) for n in row.coefficients if n in fractions)

    def scaled(bound: Number | None, sign: int) -> int | None:
        if bound is None:
            return None
        slack = _doubt_of_bound(row, bound, moved)
        if moved and bound.digits >= PRINTED_DIGITS - 1:
            slack = max(slack, bound.resolution())
        if scale == 1 and bound.value % 1:
            slack = min(slack, 0.49)  # Integers add up exactly, so only the nearest can be meant.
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
    mass = sum(abs(number.value) for number in row.coefficients if number in doubts)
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
        share = max(BOUND_SHARE, 2 * max(number.roundoff for number in doubts))
        slack = max(_doubt_of_bound(row, bound, 0.0), min(share * size, MAX_BOUND_SLACK))
        side = IntegerRow(row.columns, weights, None, _floor(bound, sign, slack, scale))
        yield side, _times(max(slack, BOUND_SHARE * min(size, mass)), scale)


def _doubt_of_bound(row: SpelledRow, bound: Number, moved: float) -> float:
    """`moved` is how far the coefficients, all together, are from their fractions."""
    # In float32, a sum of short decimals can be short by chance.
    if not bound.is_computed and not (bound.is_single and bound.digits >= PRINTED_DIGITS):
        return 0.0
    numbers = [bound, *(number for number in row.coefficients if number.digits)]
    roundoff = max(number.roundoff for number in numbers)
    sizes = [abs(number.value) for number in row.coefficients]
    rounding = SUM_ROUNDOFFS * roundoff * sum(sizes) + moved
    own = max(bound.doubt(), 2 * roundoff * abs(bound.value))
    return own + min(rounding, SMALLEST_SHARE * min(sizes, default=1))


def _floor(number: Number, sign: int, slack: float, scale: int) -> int:
    """Return (sign * number + slack) * scale, rounded down."""
    (top, bottom), (extra, below) = number.ratio(), slack.as_integer_ratio()
    return (sign * top * below + extra * bottom) * scale // (bottom * below)


def _times(value: float, scale: int) -> int:
    top, bottom = value.as_integer_ratio()
    return top * scale // bottom
