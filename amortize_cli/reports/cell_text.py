"""Spelling whole Arrow columns as JSON values or CSV cells. Python sees only unusual text."""

from __future__ import annotations

import json
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from amortize_cli.base.arrow import from_numpy, from_strings
from amortize_cli.formats.corpus.columns import plain, unnest
from amortize_cli.reports.records import inert

# What JSON must escape, and what would steer a terminal or end a line for some reader.
_NEEDS_ESCAPES = r'["\\\p{Cc}\x{2028}-\x{202e}\x{2066}-\x{2069}]'
_MAY_BE_FORMULA = r"^[^\pL\pN]"


def joined(*parts: pa.Array | str) -> pa.Array:
    """Concatenate row by row. The result is null where any part is."""
    columns = (_scalar(part) if isinstance(part, str) else part for part in parts)
    return pc.binary_join_element_wise(*columns, _scalar(""))


def json_values(column: pa.Array) -> pa.Array:
    return pc.coalesce(_json(plain(column)), _scalar("null"))


def json_objects(names: list[str], columns: list[pa.Array]) -> pa.Array:
    parts: list[pa.Array | str] = []
    for name, column in zip(names, columns, strict=True):
        parts += [f"{',' if parts else '{'}{json.dumps(name)}:", json_values(column)]
    return joined(*parts, "}")


def csv_cells(column: pa.Array) -> pa.Array:
    """Numbers are bare, and a null is empty. Text is quoted, and so is the JSON of a list."""
    if _is_bare((column := plain(column)).type):
        cells = _cast(column)
    else:
        is_nested = pa.types.is_nested(column.type)
        texts = _json(column) if is_nested else _changed(_text(column), _MAY_BE_FORMULA, inert)
        cells = joined('"', pc.replace_substring(texts, '"', '""'), '"')
    return pc.coalesce(cells, _scalar(""))


def _json(column: pa.Array) -> pa.Array:
    """Null stands for a null, and for the infinities and NaN, which JSON lacks."""
    kind = column.type
    if pa.types.is_floating(kind):
        return _only(pc.is_finite(column.cast(pa.float64())), _cast(column))
    if _is_bare(kind):
        return _cast(column)
    if pa.types.is_struct(kind):
        objects = json_objects([field.name for field in kind], column.flatten())
        return _only(column.is_valid(), objects)
    if pa.types.is_map(kind):
        return _json(column.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))))
    if pa.types.is_nested(kind):
        items, offsets, _ = unnest("", column)
        lists = pa.LargeListArray.from_arrays(from_numpy(offsets), json_values(items))
        return _only(column.is_valid(), joined("[", pc.binary_join(lists, _scalar(",")), "]"))
    escaped = _changed(_text(column), _NEEDS_ESCAPES, lambda text: json.dumps(text)[1:-1])
    return joined('"', escaped, '"')


def _text(column: pa.Array) -> pa.Array:
    if "binary" in str(column.type):
        return _each(column, bytes.hex)
    if pa.types.is_duration(column.type):
        return joined(_cast(column), column.type.unit)
    try:
        (texts := _cast(column)).validate(full=True)
    except pa.ArrowException:
        if not pa.types.is_string(column.type):
            return _each(column, str)
        # Parquet's readers do not check that text is UTF-8.
        return _each(column.view(pa.binary()), lambda raw: raw.decode(errors="backslashreplace"))
    return texts


def _is_bare(kind: pa.DataType) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    return pa.types.is_null(kind) or any(is_of(kind) for is_of in tests)


def _changed(texts: pa.Array, pattern: str, change: Callable[[str], str]) -> pa.Array:
    matches = pc.match_substring_regex(texts, pattern)
    if not matches.true_count:
        return texts
    return pc.replace_with_mask(texts, matches, _each(texts.filter(matches), change))


def _each(column: pa.Array, spell: Callable[..., str]) -> pa.Array:
    texts = ["" if cell is None else spell(cell) for cell in column.to_pylist()]
    return _only(column.is_valid(), _cast(from_strings(texts)))


def _only(present: pa.Array, texts: pa.Array) -> pa.Array:
    return pc.if_else(present, texts, pa.nulls(1, texts.type)[0])


def _cast(column: pa.Array) -> pa.Array:
    return column.cast(pa.large_string())


def _scalar(text: str) -> pa.Scalar:
    return _cast(from_strings([text]))[0]
