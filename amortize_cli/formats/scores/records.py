"""The rows of a Parquet or JSON Lines table, as dictionaries or as blocks of columns."""

from __future__ import annotations

import itertools
import json
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from amortize_cli.base.errors import InputError, first_line
from amortize_cli.formats.json_lines import at_line, numbered_lines, parse_object
from amortize_cli.formats.parquet_file import ParquetFile, is_parquet
from amortize_cli.problem.faults import Fault

Record = dict[str, Any]
_BLOCK_ROWS, _BLOCK_NUMBERS = 4096, 1 << 20
_BLOCK_LINES = 128  # Parsed JSON takes many times its size in memory.


class Block(NamedTuple):
    """Consecutive rows. A column is an Arrow array from Parquet, and a list from JSON."""

    prefix: str
    numbers: Sequence[int]  # of the rows or lines, for messages
    columns: dict[str, Any]
    objects: Sequence[Record] = ()  # the lines of JSON, with all their keys as they are written

    @property
    def size(self) -> int:
        return len(self.numbers)

    def place(self, row: int) -> str:
        return f"{self.prefix} {self.numbers[row]}"

    def has(self, name: str) -> bool:
        """Tell whether any row has a value in this column."""
        column = self.columns.get(name, ())
        if isinstance(column, pa.Array):
            return column.null_count < len(column)
        return any(cell is not None for cell in column)

    def cells(self, name: str) -> list[Any]:
        column = self.columns.get(name, [None] * self.size)
        try:
            return _cells(name, column) if isinstance(column, pa.Array) else column
        except (pa.ArrowException, KeyError, ValueError, OverflowError) as error:
            where = f"{self.place(0)} or a later one"
            problem = f"`{name}` cannot be read ({first_line(error)})"
            raise InputError(f"{where}: {problem}: write it again") from error

    def records(self, names: Collection[str]) -> Iterator[tuple[str, Record]]:
        columns = {name: self.cells(name) for name in names}
        for row in range(self.size):
            yield self.place(row), {name: cells[row] for name, cells in columns.items()}

    def refuse(self, unfit: np.ndarray, problem: Callable[[int], str]) -> None:
        """Raise the problem of the first row that is unfit, if any is."""
        if unfit.any():
            row = int(unfit.argmax())
            raise InputError(f"{self.place(row)}: {problem(row)}")


def read_blocks(path: Path, columns: Collection[str]) -> Iterator[Block]:
    """Names match in any letter case."""
    return _parquet_blocks(path, columns) if is_parquet(path) else _json_blocks(path, columns)


def read_records(path: Path, columns: Collection[str]) -> Iterator[tuple[str, Record]]:
    """Yield each row's place, for messages, and its `columns`, with None for any it lacks."""
    for block in read_blocks(path, columns):
        yield from block.records(columns)


def lower_keys(record: Record) -> Record:
    return {key.strip().lower(): value for key, value in record.items()}


def _json_blocks(path: Path, columns: Collection[str]) -> Iterator[Block]:
    with path.open("rb") as file:
        lines = numbered_lines(file, str(path))
        while some := list(itertools.islice(lines, _BLOCK_LINES)):
            objects = [_json_object(path, number, line) for number, line in some]
            records = list(map(lower_keys, objects))
            cells = {name: [record.get(name) for record in records] for name in columns}
            yield Block(f"{path}, line", [number for number, _ in some], cells, objects)


def _json_object(path: Path, number: int, line: bytes) -> Record:
    try:
        record = parse_object(line)
        # JSON can spell text that no output could hold.
        if b"\\ud" in line or b"\\uD" in line:
            json.dumps(record, ensure_ascii=False).encode()
    except Fault as fault:
        raise at_line(str(path), number, fault) from fault
    except UnicodeEncodeError as error:
        problem = f"{error.object[error.start]!a} is half of a character: remove it"
        raise at_line(str(path), number, Fault("", problem)) from error
    return record


def _parquet_blocks(path: Path, columns: Collection[str]) -> Iterator[Block]:
    file = ParquetFile(path)
    names = [name for name in file.names if name.strip().lower() in columns]
    for row, batch in file.batches(min(file.rows_holding(_BLOCK_NUMBERS), _BLOCK_ROWS), names):
        found = lower_keys({name: batch[name] for name in names})
        yield Block(f"{path}, row", range(row, row + len(batch)), found)


def _cells(name: str, column: pa.Array) -> list[Any]:
    """Lists of scores become views, which spares a Python object for each score."""
    is_list = pa.types.is_list(column.type) or pa.types.is_large_list(column.type)
    are_floats = is_list and pa.types.is_floating(column.type.value_type)
    if name == "scores" and are_floats and not column.null_count:
        values = column.values.to_numpy(zero_copy_only=False)
        return np.split(values, column.offsets.to_numpy())[1:-1]
    cells = column.to_pylist(maps_as_pydicts="strict")
    return _without_nulls(cells) if "struct" in str(column.type) else cells


def _without_nulls(value: Any) -> Any:
    """A struct has every field in every row, so a null there stands for an absent key."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
