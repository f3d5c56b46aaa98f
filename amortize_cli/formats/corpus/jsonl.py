"""Streaming a corpus's JSON Lines file as batches of columns."""

from __future__ import annotations

import bisect
import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from amortize_cli.base.errors import InputError
from amortize_cli.formats.corpus.columns import BOUND_TEXT
from amortize_cli.formats.corpus.source import BATCH_ROWS, Chunk, match_names
from amortize_cli.formats.json_lines import at_line, numbered_lines, parse_object
from amortize_cli.problem.faults import Fault, Faults
from amortize_cli.problem.numbers.large_integers import blurred_scores, bound_as_text, is_large

# Parsed JSON takes many times its size in memory.
BATCH_BYTES = 4 << 20
NUMBER_TYPES = {int, float, bool, type(None)}
_LONG_NUMBER_LIST = re.compile(rb"\[[-+.,0-9eE ]{16,}+\]")


class JsonLinesSource:
    def __init__(self, path: Path) -> None:
        self.name, self.path = str(path), path.absolute()
        self.rows, self.batch_rows = 0, BATCH_ROWS
        self.cuts: list[int] = []
        self._places: list[tuple[int, int]] = []  # for each cut: its byte, and the lines before it
        with self.path.open("rb") as file:
            for number, line in numbered_lines(file, self.name):
                byte = file.tell() - len(line)
                if (
                    not self.cuts
                    or byte - self._places[-1][0] >= BATCH_BYTES
                    or self.rows - self.cuts[-1] >= BATCH_ROWS
                ):
                    self.cuts.append(self.rows)
                    self._places.append((byte, number - 1))
                self.rows += 1
        self.cuts.append(self.rows)

    def column_names(self) -> None:
        return None

    def headers(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Any line may bring a new key. Without their numbers, lines parse several times faster."""
        names: tuple[str, ...] = ()
        with self.path.open("rb") as file:
            for number, line in numbered_lines(file, self.name):
                try:
                    own = tuple(parse_object(_LONG_NUMBER_LIST.sub(b"[]", line)))
                except Fault as fault:
                    if fault.column:
                        raise at_line(self.name, number, fault) from fault
                    continue  # Not JSON: a bad row, which --on-error decides about.
                if own != names:
                    yield f"{self.name}, line {number}", (names := own)

    def read(
        self, start: int, stop: int, wanted: Sequence[str], keep: Sequence[str], first_row: int
    ) -> Iterator[Chunk]:
        cut = bisect.bisect_right(self.cuts, start) - 1
        with self.path.open("rb") as file:
            file.seek(self._places[cut][0])
            lines = numbered_lines(file, self.name, self._places[cut][1])
            lines = itertools.islice(lines, start - self.cuts[cut], None)
            while start < stop:
                cut += 1
                size = min(self.cuts[cut], stop) - start
                numbered = list(itertools.islice(lines, size))
                if len(numbered) < size:
                    raise InputError(f"{self.name}: ends too early; write it again")
                yield _parse(numbered, start, first_row + start, wanted, keep)
                start += size


def _parse(
    lines: list[tuple[int, bytes]],
    start: int,
    first_id: int,
    wanted: Sequence[str],
    keep: Sequence[str],
) -> Chunk:
    cells: dict[str, list[Any]] = {name: [None] * len(lines) for name in wanted}
    kept: dict[str, list[Any]] = {name: [None] * len(lines) for name in keep}
    faults: Faults = {}
    for row, (_, line) in enumerate(lines):
        try:
            record = parse_object(line)
        except Fault as fault:
            faults[row] = fault
            continue
        for name, spelling in match_names(record, keep).items():
            kept[name][row] = record[spelling]
        for name, spelling in match_names(record, wanted).items():
            if (value := record[spelling]) is not None:
                convert, _, expected = _COLUMNS[name]
                try:
                    cells[name][row] = convert(value)
                except (TypeError, OverflowError, UnicodeError):
                    faults.setdefault(row, Fault(name, f"must be {expected}"))
                except Fault as fault:
                    faults.setdefault(row, fault)

    columns = {}
    for name, values in cells.items():
        if any(value is not None for value in values):
            if name == "id":
                values = [first_id + row if v is None else v for row, v in enumerate(values)]
            kind = _COLUMNS[name][1]
            columns[name] = kind(values) if callable(kind) else pa.array(values, kind)
    others = {name: as_column(values) for name, values in kept.items()}
    return Chunk(start, len(lines), columns, others, faults, [number for number, _ in lines])


def as_column(values: list[Any]) -> pa.Array:
    """Give the values their common type, or spell them as text where they have none."""
    try:
        column = pa.array(values)
        # Parquet cannot hold an empty object, and Arrow takes true after a fraction for 1.0.
        as_number = pa.types.is_floating(column.type) and bool in map(type, values)
        if "struct<>" not in str(column.type) and not as_number:
            return column
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        pass
    return as_text(values)


def _as_labels(values: list[Any]) -> pa.Array:
    """Beside 2.5, the id 1 must not become 1.0."""
    return as_text(values) if {int, float} <= set(map(type, values)) else as_column(values)


def as_text(values: list[Any]) -> pa.Array:
    def spell(value: Any) -> str:
        text = value if isinstance(value, str) else json.dumps(value, default=str)
        return text.encode(errors="backslashreplace").decode()

    return pa.array([None if value is None else spell(value) for value in values], pa.string())


def _list_of(convert: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    def convert_all(values: Any) -> list[Any]:
        if not isinstance(values, list):
            raise TypeError
        return [convert(value) for value in values]

    return convert_all


def _number(value: Any) -> float | None:
    if type(value) not in NUMBER_TYPES:
        raise TypeError
    return None if value is None else float(value)


def _variable(value: Any) -> float | None:
    if isinstance(value, bool):
        raise TypeError
    return _number(value)


def _scores(values: Any) -> list[float | None]:
    scores = _NUMBERS[0](values)
    if fault := blurred_scores(values):
        raise fault
    return scores


def _bound(value: Any) -> float | None:
    return value if is_large(value) else _number(value)


def _as_bounds(lists: list[Any]) -> pa.Array:
    if int not in map(type, itertools.chain.from_iterable(filter(None, lists))):
        return pa.array(lists, _NUMBERS[1])
    texts = [row and [None if v is None else bound_as_text(v) for v in row] for row in lists]
    return pa.array(texts, pa.list_(BOUND_TEXT))


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value.encode().decode()


def _name(value: Any) -> str | None:
    return None if value is None else _text(value)


def _structure(value: Any) -> str:
    return json.dumps(value) if isinstance(value, dict) else _text(value)


def _label(value: Any) -> str | int:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise TypeError
    return int(value) if isinstance(value, float) and value.is_integer() else value  # type: ignore


_NUMBERS = _list_of(_number), pa.list_(pa.float64()), "a list of numbers"
_COLUMNS: dict[str, tuple[Callable[[Any], Any], pa.DataType | Callable[[Any], pa.Array], str]] = {
    "objective": (_scores, *_NUMBERS[1:]),
    **dict.fromkeys(("a_indptr", "a_indices", "a_data", "gold", "unscored"), _NUMBERS),
    **dict.fromkeys(("lower", "upper"), (_list_of(_bound), _as_bounds, _NUMBERS[2])),
    **dict.fromkeys(("offset", "gold_missed"), (_number, pa.float64(), "a number")),
    **dict.fromkeys(("id", "class_key"), (_label, _as_labels, "a string or an integer")),
    "a_dense": (_list_of(_NUMBERS[0]), pa.list_(_NUMBERS[1]), "a list of lists of numbers"),
    "required": (_list_of(_variable), _NUMBERS[1], "a list of variable numbers, not of Booleans"),
    "names": (_list_of(_text), pa.list_(pa.string()), "a list of strings"),
    "constraint_names": (_list_of(_name), pa.list_(pa.string()), "a list of strings"),
    "structure": (_structure, pa.string(), 'a name such as "tree", or an object'),
    "sense": (_text, pa.string(), '"max" or "min"'),
}
