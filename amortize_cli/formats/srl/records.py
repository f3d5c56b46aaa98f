"""The rows of a Parquet or JSON Lines table, as dictionaries."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from amortize_cli.base.arrow_files import parquet_reader
from amortize_cli.base.errors import InputError, first_line
from amortize_cli.formats.column_names import unique_keys
from amortize_cli.problem.faults import Fault

Record = dict[str, Any]
_BATCH_ROWS = 1024


def is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1" or path.suffix.lower() == ".parquet"


def parquet_schema(path: Path) -> pa.Schema:
    try:
        with parquet_reader(path) as file:
            return file.schema_arrow
    except (pa.ArrowException, OSError) as error:
        raise _unreadable(path, error) from error


def read_records(path: Path, columns: Collection[str]) -> Iterator[tuple[str, Record]]:
    """Yield each row's place, for messages, and its `columns`. Names match in any letter case."""
    return _parquet_records(path, columns) if is_parquet(path) else _json_records(path, columns)


def lower_keys(record: Record) -> Record:
    return {key.strip().lower(): value for key, value in record.items()}


def _json_records(path: Path, columns: Collection[str]) -> Iterator[tuple[str, Record]]:
    for place, whole in json_objects(path):
        record = lower_keys(whole)
        yield place, {name: record[name] for name in columns if name in record}


def json_objects(path: Path) -> Iterator[tuple[str, Record]]:
    """Yield each line's place, and its object with the keys as they are written."""
    try:
        with path.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    place = f"{path}, line {number}"
                    yield place, _json_object(line, place)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is neither Parquet nor UTF-8 text: save it as one") from error


def _json_object(line: str, place: str) -> Record:
    remedy = "write Parquet, or one JSON object a line"
    try:
        record = json.loads(line, object_pairs_hook=unique_keys)
        if "\\ud" in line or "\\uD" in line:
            json.dumps(record, ensure_ascii=False).encode()
    except Fault as fault:
        raise InputError(f"{place}, {fault}") from fault
    except UnicodeEncodeError as error:
        half = ascii(error.object[error.start])
        raise InputError(f"{place}: {half} is half of a character: remove it") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: not JSON ({getattr(error, 'msg', error)}): {remedy}") from error
    if not isinstance(record, dict):
        raise InputError(f"{place}: not a JSON object: {remedy}")
    return record


def _parquet_records(path: Path, columns: Collection[str]) -> Iterator[tuple[str, Record]]:
    row = 0
    try:
        with parquet_reader(
            path, pre_buffer=False, buffer_size=1 << 20, page_checksum_verification=True
        ) as file:
            names = [name for name in file.schema_arrow.names if name.strip().lower() in columns]
            for batch in file.iter_batches(_BATCH_ROWS, columns=names):
                cells = lower_keys({name: _cells(batch[name]) for name in names})
                for index in range(len(batch)):
                    yield f"{path}, row {row}", {name: c[index] for name, c in cells.items()}
                    row += 1
    except (pa.ArrowException, OSError, KeyError) as error:
        raise _unreadable(path, error) from error


def _cells(column: pa.Array) -> list[Any]:
    """Lists of floats become views, which spares a Python object for each score."""
    is_list = pa.types.is_list(column.type) or pa.types.is_large_list(column.type)
    if is_list and pa.types.is_floating(column.type.value_type) and not column.null_count:
        values = column.values.to_numpy(zero_copy_only=False)
        return np.split(values, column.offsets.to_numpy())[1:-1]
    cells = column.to_pylist(maps_as_pydicts="strict")
    return _without_nulls(cells) if "struct" in str(column.type) else cells


def _without_nulls(value: Any) -> Any:
    """A struct has every field in every row, so a null there stands for an absent key."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _unreadable(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} cannot be read as Parquet ({first_line(error)}): write it again")
