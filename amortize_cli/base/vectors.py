"""Inner loops in vector instructions, which Numba would compile to scalar ones."""

from __future__ import annotations

from typing import Any

import numba.extending
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from amortize_cli.base.jit import inlined, signed, unsigned

BYTE_LANES, LANES = 16, 8
INFINITE_BITS = 0x7FF << 52
_intrinsic: Any = numba.extending.intrinsic


@inlined
def bits_of(number: float) -> int:
    """As integers, floats of 0 or more keep their order, and their maximum vectorises."""
    return signed(np.float64(number).view(np.int64))


@inlined
def in_order(bits: int) -> int:
    """Turn a float's bits into an integer that keeps the order of negative ones too, or back."""
    return bits ^ ((bits >> 63) & ((1 << 63) - 1))


@inlined
def float_of(bits: int) -> float:
    return np.int64(bits).view(np.float64)


def _address(context: Any, builder: Any, kind: Any, array: Any, first: Any, lanes: int) -> Any:
    assert kind.layout == "C"
    data = context.make_array(kind)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(kind.dtype), lanes)
    return builder.bitcast(builder.gep(data, [first]), vector.as_pointer())


@_intrinsic
def _move(typing: Any, source: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        old = context.make_array(source)(context, builder, arguments[0])
        new = context.make_array(target)(context, builder, arguments[1])
        is_shorter = builder.icmp_signed("<", old.nitems, new.nitems)
        count = builder.select(is_shorter, old.nitems, new.nitems)
        cgutils.raw_memmove(builder, new.data, old.data, count, old.itemsize)
        return context.get_dummy_value()

    is_alike = source.dtype == target.dtype and source.layout == target.layout == "C"
    return (types.none(source, target), generate) if is_alike else None


@inlined
def aligned(floats: np.ndarray) -> np.ndarray:
    """Drop the first few, so that no vector of the others straddles two cache lines."""
    return floats[-signed(floats.ctypes.data) // 8 % LANES :]


@inlined
def copy(source: np.ndarray, first: int, target: np.ndarray, to: int, count: int) -> None:
    """As in the C library, which is far quicker on short arrays than a loop."""
    _move(source[first : first + count], target[to : to + count])


@_intrinsic
def are_equal(typing: Any, array: Any, left: Any, right: Any, count: Any) -> Any:
    """Compare two stretches of an array, with the C library."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        own, pointer = context.make_array(array)(context, builder, arguments[0]), cgutils.voidptr_t
        starts = [builder.bitcast(builder.gep(own.data, [at]), pointer) for at in arguments[1:3]]
        kind = ir.FunctionType(cgutils.int32_t, [pointer, pointer, cgutils.intp_t])
        compare = cgutils.get_or_insert_function(builder.module, kind, "memcmp")
        order = builder.call(compare, [*starts, builder.mul(arguments[3], own.itemsize)])
        return cgutils.is_null(builder, order)

    return types.boolean(array, *[types.int64] * 3), generate


@_intrinsic
def prefetch(typing: Any, array: Any, position: Any) -> Any:
    """Start to bring an entry into the cache. A position beyond the array does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, to_keep, as_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(fetch, [address, to_read, to_keep, as_data])
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


@_intrinsic
def _bits_at(typing: Any, array: Any, first: Any) -> Any:
    """A bit for each of the BYTE_LANES bytes from `first` that is not 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = builder.load(
            _address(context, builder, array, arguments[0], arguments[1], BYTE_LANES), align=1
        )
        are_ones = builder.icmp_unsigned("!=", lanes, lanes.type(None))
        return builder.zext(builder.bitcast(are_ones, ir.IntType(BYTE_LANES)), ir.IntType(64))

    return types.int64(array, types.int64), generate


@_intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.int64(types.int64), generate


@inlined
def list_ones(vector: np.ndarray, ones: np.ndarray) -> int:
    """Write the positions of the ones among some bytes into `ones`, and count them."""
    count, last = 0, len(vector) - BYTE_LANES
    for first in range(0, len(vector) if last >= 0 else 0, 64):
        bits = 0
        for part in range(first, first + 64, BYTE_LANES):
            overlap = min(max(part - last, 0), BYTE_LANES)
            bits |= _bits_at(vector, min(part, last)) >> overlap << (part - first)
        while bits:
            ones[unsigned(count)] = first + lowest_bit(bits)
            count, bits = count + 1, bits & (bits - 1)
    for position in range(len(vector) if last < 0 else 0):
        if vector[position]:
            ones[unsigned(count)] = position
            count += 1
    return count


@_intrinsic
def best_of(typing: Any, best: Any, to: Any, low: Any, high: Any, costs: Any, cost: Any) -> Any:
    """Set best[to] to max(best[low], best[high] + costs[cost]), for LANES floats from each.

    Returns a bit for each lane in which the second is greater.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        own = [_address(context, builder, best, arguments[0], at, LANES) for at in arguments[1:4]]
        added = _address(context, builder, costs, arguments[4], arguments[5], LANES)
        without, rest, score = (builder.load(address, align=8) for address in (*own[1:], added))
        taken = builder.fadd(rest, score)
        is_better = builder.fcmp_ordered(">", taken, without)
        builder.store(builder.select(is_better, taken, without), own[0], align=8)
        return builder.bitcast(is_better, ir.IntType(LANES))

    return types.uint8(best, *[types.int64] * 3, costs, types.int64), generate


@_intrinsic
def interleave(typing: Any, source: Any, starts: Any, first: Any, target: Any) -> Any:
    """Set target[LANES * i + lane] to source[starts[lane] + i], for LANES of i from `first`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def index(number: int) -> Any:
            return cgutils.intp_t(number)

        lines, places = [], context.make_array(starts)(context, builder, arguments[1]).data
        for lane in range(LANES):
            at = builder.add(builder.load(builder.gep(places, [index(lane)])), arguments[2])
            line = _address(context, builder, source, arguments[0], at, LANES)
            lines.append(builder.load(line, align=8))
        # Three perfect shuffles of eight lines transpose them.
        half, lanes = LANES // 2, ir.VectorType(cgutils.int32_t, LANES)
        zips = [lanes([at + k // 2 + k % 2 * LANES for k in range(LANES)]) for at in (0, half)]
        for _ in range(LANES.bit_length() - 1):
            pairs = zip(lines[:half], lines[half:], strict=True)
            lines = [builder.shuffle_vector(*pair, order) for pair in pairs for order in zips]
        for step, line in enumerate(lines):
            at = builder.mul(builder.add(arguments[2], index(step)), index(LANES))
            builder.store(
                line, _address(context, builder, target, arguments[3], at, LANES), align=8
            )
        return context.get_dummy_value()

    return types.none(source, starts, types.int64, target), generate
