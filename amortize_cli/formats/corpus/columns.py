"""From the many layouts that Arrow writers choose to the few that the compiled loops take.

A column of the wrong type raises a `Fault`, which concerns the whole file.
"""

from __future__ import annotations

import functools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amortize_cli.base.arrow import from_numpy, presence, to_numpy
from amortize_cli.problem.faults import Fault
from amortize_cli.problem.layouts import Ragged
from amortize_cli.problem.numbers.large_integers import LARGEST_EXACT, TEXT_BYTES, bound_as_text

BOUND_TEXT = pa.binary(TEXT_BYTES)
_LISTS = pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType


def plain(array: pa.Array) -> pa.Array:
    """Strip dictionaries and extension types, and give all text one type."""
    if isinstance(array, pa.ExtensionArray):
        return plain(array.storage)
    if pa.types.is_dictionary(array.type):
        return plain(array.dictionary).take(array.indices)
    if pa.types.is_large_string(array.type) or pa.types.is_string_view(array.type):
        return array.cast(pa.string())
    return array


def unnest(name: str, array: pa.Array) -> tuple[pa.Array, np.ndarray, np.ndarray | None]:
    """Return a list column's elements, its offsets from 0, and which lists are not null."""
    array, offsets = plain(array), np.zeros(len(array) + 1, np.int64)
    present = presence(array)
    if array.null_count == len(array):
        return pa.nulls(0), offsets, present
    if not isinstance(array.type, _LISTS):
        raise Fault(name, f"holds {array.type}; it must hold lists")
    lengths = to_numpy(pc.list_value_length(array))
    np.cumsum(lengths if present is None else lengths * present, out=offsets[1:])
    return array.flatten(), offsets, present


def numbers(name: str, array: pa.Array, null: float, as_spelled: bool = False) -> np.ndarray:
    """Return 4- or 8-byte numbers, with `null` for each null.

    `as_spelled` keeps the shortest decimal spelling of a float16, not its exact value.
    """
    array = plain(array)
    if array.null_count == len(array):
        return np.full(len(array), null)
    if pa.types.is_decimal(array.type):
        # A direct cast misrounds: 3.07 becomes 3.0700000000000003.
        array = array.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_boolean(array.type):
        array = array.cast(pa.int32())
    elif not (pa.types.is_floating(array.type) or pa.types.is_integer(array.type)):
        raise Fault(name, f"holds {array.type}; it must hold numbers")
    values, present = to_numpy(array), presence(array)
    if values.dtype == np.float16 and as_spelled:
        values = _spelled_halves()[values.view(np.uint16)]
    elif values.itemsize < 4:
        values = values.astype(np.float32 if values.dtype.kind == "f" else np.int32)
    if present is None:
        return values
    if values.dtype.kind == "i" and np.isinf(null):
        # As floats, the largest integer bounds would be rounded.
        extreme = np.iinfo(np.int64).max
        return np.where(present, values.astype(np.int64), extreme if null > 0 else -extreme)
    return np.where(present, values if values.dtype.kind == "f" else values.astype(float), null)


def whole_numbers(name: str, array: pa.Array) -> np.ndarray:
    """Return signed integers. Nulls and fractions become -1, which no such column allows."""
    values = numbers(name, array, -1)
    if values.dtype.kind == "f":
        values = np.where((values == np.floor(values)) & (abs(values) < 2.0**62), values, -1)
    return values if values.dtype.kind == "i" else values.astype(np.int64)


def number_lists(name: str, array: pa.Array, null: float, as_spelled: bool = False) -> Ragged:
    elements, offsets, present = unnest(name, array)
    return Ragged(numbers(name, elements, null, as_spelled), offsets, present)


def bound_lists(name: str, array: pa.Array, null: float) -> Ragged:
    """As `number_lists`, but as text where no one type of number holds them all exactly."""
    elements, offsets, present = unnest(name, array)
    if (elements := plain(elements)).type == BOUND_TEXT:
        texts = [text or bound_as_text(null) for text in elements.to_pylist()]
    else:
        values = numbers(name, elements, null, as_spelled=True)
        is_exact = pa.types.is_decimal(elements.type) or pa.types.is_uint64(elements.type)
        if not is_exact or not (np.isfinite(values) & (abs(values) >= LARGEST_EXACT)).any():
            return Ragged(values, offsets, present)
        exact = (null if value is None else value for value in elements.to_pylist())
        texts = [bound_as_text(int(v) if v != null and v == int(v) else v) for v in exact]
    return Ragged(np.array(texts, f"S{TEXT_BYTES}"), offsets, present)


def index_lists(name: str, array: pa.Array) -> Ragged:
    elements, offsets, present = unnest(name, array)
    return Ragged(whole_numbers(name, elements), offsets, present)


def dense_matrices(array: pa.Array) -> tuple[Ragged, Ragged]:
    """Return each matrix's numbers end to end, and the lengths of its rows."""
    rows, offsets, present = unnest("a_dense", array)
    values, row_offsets, _ = number_lists("a_dense", rows, np.nan, as_spelled=True)
    return Ragged(values, row_offsets[offsets], present), Ragged(
        np.diff(row_offsets), offsets, present
    )


def spelled(array: pa.Array) -> pa.Array:
    """Return labels as text. A data frame's 12345678901.0 is 12345678901, not 1.2345678901e+10."""
    texts = array.cast(pa.string())
    if not pa.types.is_floating(array.type):
        return texts
    pairs = zip(array.cast(pa.float64()).to_pylist(), texts.to_pylist(), strict=True)
    return pa.array([str(int(x)) if x and x.is_integer() else t for x, t in pairs], pa.string())


def categories(name: str, array: pa.Array) -> tuple[np.ndarray, list[str | None]]:
    """Return a code for each row, and the text that each code stands for."""
    if pa.types.is_dictionary(array.type) and not array.null_count:
        used, codes = np.unique(to_numpy(array.indices), return_inverse=True)
        own_codes, texts = categories(name, array.dictionary.take(from_numpy(used)))
        return own_codes[codes], texts
    array = plain(array)
    if array.null_count == len(array):
        return np.zeros(len(array), np.int64), [None]
    try:
        encoded = array.dictionary_encode(null_encoding="encode")
        texts = spelled(encoded.dictionary).to_pylist()
    except (pa.ArrowException, UnicodeError) as error:
        raise Fault(name, f"holds {array.type}; it must hold strings or integers") from error
    return to_numpy(encoded.indices).astype(np.int64), texts


@functools.cache
def _spelled_halves() -> np.ndarray:
    return np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(str).astype(np.float64)
