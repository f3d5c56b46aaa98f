"""`solutions.parquet`: one row for each input row, in input order."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from amortize_cli.arrow import from_numpy, from_strings, validity
from amortize_cli.formats.corpus.columns import plain
from amortize_cli.formats.corpus.decode import Rows
from amortize_cli.formats.corpus.jsonl import as_text
from amortize_cli.program.batch import Answers
from amortize_cli.program.work import FEASIBLE, INVALID, OPTIMAL, SOURCES, STATUSES, UNKNOWN

OWN_COLUMNS = ("id", "status", "active", "value", "bound", "source", "active_names")
GROUP_BYTES = 8 << 20
log = logging.getLogger(__name__)
_STATUSES, _SOURCES = from_strings(STATUSES), from_strings(SOURCES)


def solutions_table(rows: Rows, answers: Answers) -> pa.Table:
    status, offsets = answers.status, answers.active_offsets
    answered = (status == OPTIMAL) | (status == FEASIBLE)
    columns = {
        "id": rows.ids,
        "status": _STATUSES.take(from_numpy(status)),
        "active": _lists(from_numpy(answers.active), offsets, answered),
        "value": from_numpy(answers.value, answered),
        "bound": from_numpy(answers.bound, answered | (status == UNKNOWN)),
        "source": _SOURCES.take(from_numpy(answers.source, status != INVALID)),
    }
    if rows.names is not None:
        names, name_offsets, named = rows.names
        named = answered if named is None else answered & named
        counts = np.diff(offsets)
        places = (np.repeat(name_offsets[:-1], counts) + answers.active)[np.repeat(named, counts)]
        names = names if pa.types.is_dictionary(names.type) else plain(names)
        active_names = plain(names.take(from_numpy(places))).cast(pa.string())
        name_offsets = np.cumsum(np.append(0, counts * named), dtype=np.int32)
        columns["active_names"] = _lists(active_names, name_offsets, named)
    columns |= {name: plain(column) for name, column in rows.chunk.kept.items()}
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _lists(values: pa.Array, offsets: np.ndarray, present: np.ndarray) -> pa.Array:
    buffers = [validity(present), pa.py_buffer(offsets)]
    return pa.Array.from_buffers(pa.list_(values.type), len(present), buffers, children=[values])


def common_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Files and JSON lines may differ in their types. Where no type holds both, text does."""
    types: dict[str, pa.DataType] = {}
    for schema in schemas:
        for field in schema:
            earlier = types.setdefault(field.name, field.type)
            if earlier != field.type:
                try:
                    pair = [pa.schema({field.name: earlier}), pa.schema([field])]
                    types[field.name] = pa.unify_schemas(pair, promote_options="permissive")[0].type
                except pa.ArrowException:
                    types[field.name] = pa.string()
    names = [name for name in OWN_COLUMNS if name in types]
    return pa.schema({name: types[name] for name in dict.fromkeys([*names, *types])})


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    columns = []
    for field in schema:
        column = table[field.name] if field.name in table.schema.names else pa.nulls(len(table))
        if column.type != field.type:
            as_json = pa.types.is_string(field.type) and pa.types.is_nested(column.type)
            column = as_text(column.to_pylist()) if as_json else column.cast(field.type, safe=False)
        columns.append(column)
    return pa.Table.from_arrays(columns, schema=schema)


def write_solutions(path: Path, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    for field in schema:
        if pa.types.is_null(field.type) and field.name not in OWN_COLUMNS:
            log.warning("no row has a value in the column '%s' that --keep names", field.name)
    options = {"use_dictionary": ["status", "source"], "write_statistics": False}
    with pq.ParquetWriter(path, schema, write_page_checksum=True, **options) as writer:
        group, size = [], 0
        for table in tables:
            group.append(conform(table, schema))
            size += table.nbytes
            if size >= GROUP_BYTES:
                writer.write_table(pa.concat_tables(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.concat_tables(group))
