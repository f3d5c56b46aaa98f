"""`solutions.parquet`: one row for each input row, or for each of its k best, in input order."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amortize_cli.base.arrow import from_numpy, from_strings, validity
from amortize_cli.base.arrow_files import parquet_writer
from amortize_cli.formats.corpus.columns import plain, spelled
from amortize_cli.formats.corpus.decode import Rows
from amortize_cli.formats.corpus.jsonl import as_text
from amortize_cli.formats.run_layout import RANK, is_ranked
from amortize_cli.problem.work import FEASIBLE, INVALID, OPTIMAL, STATUSES, UNKNOWN
from amortize_cli.schedule.batch import Answers
from amortize_cli.schedule.sources import source_names

OWN_COLUMNS = ("id", "status", "active", "value", "bound", "source", "active_names")
GROUP_BYTES = 8 << 20
Table = TypeVar("Table", pa.Table, pa.RecordBatch)
log = logging.getLogger(__name__)
_SMALL = {b"values": b"small"}
_STATUSES, _SOURCES = from_strings(STATUSES), from_strings(source_names())


def solutions_table(rows: Rows, answers: Answers) -> pa.Table:
    status, offsets = answers.status, answers.active_offsets
    answered = (status == OPTIMAL) | (status == FEASIBLE)
    owners = slice(None) if answers.row is None else answers.row

    def repeated(column: pa.Array) -> pa.Array:
        return column if answers.row is None else column.take(from_numpy(answers.row))

    columns = {
        "id": repeated(rows.ids),
        **({} if answers.rank is None else {RANK: from_numpy(answers.rank.astype(np.int32))}),
        "status": _STATUSES.take(from_numpy(status)),
        "active": _lists(from_numpy(answers.active), offsets, answered),
        "value": from_numpy(answers.value, answered),
        "bound": from_numpy(answers.bound, answered | (status == UNKNOWN)),
        "source": _SOURCES.take(from_numpy(answers.source, status != INVALID)),
    }
    if rows.names is not None:
        names, name_offsets, named = rows.names
        named = answered if named is None else answered & named[owners]
        counts, starts = np.diff(offsets), name_offsets[:-1][owners]
        places = (np.repeat(starts, counts) + answers.active)[np.repeat(named, counts)]
        names = names if pa.types.is_dictionary(names.type) else plain(names)
        active_names = plain(names.take(from_numpy(places))).cast(pa.string())
        name_offsets = np.cumsum(np.append(0, counts * named), dtype=np.int32)
        columns["active_names"] = _lists(active_names, name_offsets, named)
    table = pa.Table.from_arrays(list(columns.values()), list(columns))
    for name, column in rows.chunk.kept.items():
        table = table.append_column(_kept_field(name, kept := plain(column)), repeated(kept))
    return table


def best_only(table: Table) -> Table:
    """Keep one row for each program."""
    if not is_ranked(table.schema.names):
        return table
    return table.filter(pc.equal(table[RANK], from_numpy(np.ones(1, np.int32))[0]))


def as_labels(column: pa.Array) -> pa.Array:
    """Spell a column of any type as text."""
    try:
        (texts := spelled(column)).validate(full=True)
    except pa.ArrowException:  # Lists, objects and raw bytes.
        is_text = pa.types.is_string(column.type)
        return as_text((column.cast(pa.binary()) if is_text else column).to_pylist())
    return texts


def _lists(values: pa.Array, offsets: np.ndarray, present: np.ndarray) -> pa.Array:
    buffers = [validity(present), pa.py_buffer(offsets)]
    return pa.Array.from_buffers(pa.list_(values.type), len(present), buffers, children=[values])


def _kept_field(name: str, column: pa.Array) -> pa.Field:
    """Mark values that fit any type of their kind: JSON writes 1 and 0.5 in one column."""
    values = column
    while pa.types.is_list(values.type):
        values = values.flatten()
    with suppress(pa.ArrowInvalid):
        if pa.types.is_integer(values.type):
            values.cast(pa.float64())
            return pa.field(name, column.type, metadata=_SMALL)
        if pa.types.is_timestamp(values.type):
            values.cast(pa.timestamp("ns", values.type.tz))
            return pa.field(name, column.type, metadata=_SMALL)
    return pa.field(name, column.type)


def common_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Files and JSON lines may differ in their types. Where no type holds them all, text does."""
    kinds: dict[str, dict[pa.DataType, bool]] = {}  # for each type: are its values all small?
    own: tuple[str, ...] = OWN_COLUMNS
    for schema in schemas:
        own = ("id", RANK, *OWN_COLUMNS) if is_ranked(schema.names) else own
        for field in schema:
            small = kinds.setdefault(field.name, {})
            small[field.type] = small.get(field.type, True) and field.metadata == _SMALL
    names = dict.fromkeys([*(name for name in own if name in kinds), *kinds])
    return pa.schema({name: _common_type(kinds[name]) for name in names})


def _common_type(is_small: dict[pa.DataType, bool]) -> pa.DataType:
    schemas = [pa.schema({"column": kind}) for kind in is_small]
    try:
        joined = pa.unify_schemas(schemas, promote_options="permissive")[0].type
    except pa.ArrowException:
        return pa.string()
    holds_all = all(small or _holds(joined, kind) for kind, small in is_small.items())
    return joined if holds_all else pa.string()


def _holds(wide: pa.DataType, kind: pa.DataType) -> bool:
    """Arrow also joins uint64 with int64, and integers or decimals with floats, losing digits."""
    if pa.types.is_nested(kind):
        by_name = pa.types.is_struct(kind)
        parts = enumerate(map(kind.field, range(kind.num_fields)))
        return all(_holds(wide.field(p.name if by_name else i).type, p.type) for i, p in parts)
    if kind == pa.uint64() or pa.types.is_timestamp(kind):
        return wide == kind
    return all(is_of(wide) for is_of in (pa.types.is_integer, pa.types.is_decimal) if is_of(kind))


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    columns = []
    for field in schema:
        column = table[field.name] if field.name in table.schema.names else pa.nulls(len(table))
        if column.type != field.type and pa.types.is_string(field.type):
            column = as_labels(column)
        columns.append(column.cast(field.type) if column.type != field.type else column)
    return pa.Table.from_arrays(columns, schema=schema)


def write_solutions(path: Path, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    for field in schema:
        if pa.types.is_null(field.type) and field.name not in OWN_COLUMNS:
            log.warning("no row has a value in the column '%s' that --keep names", field.name)
    options = {"use_dictionary": ["status", "source"], "write_statistics": False}
    with parquet_writer(path, schema, write_page_checksum=True, **options) as writer:
        group, size = [], 0
        for table in tables:
            group.append(conform(table, schema))
            size += table.get_total_buffer_size()
            if size >= GROUP_BYTES:
                writer.write_table(pa.concat_tables(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.concat_tables(group))
