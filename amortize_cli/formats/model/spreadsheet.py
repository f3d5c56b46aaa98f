"""A table of objectives as CSV, the way spreadsheets and data frames save it."""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

from amortize_cli.errors import InputError
from amortize_cli.formats.model.columns import TableOptions, VariableIndex, match_columns
from amortize_cli.formats.model.reader import Model
from amortize_cli.formats.model.totals import Line, without_totals

_DELIMITERS = ",;\t|"
_TITLE_LINES = 50
_DECORATION = str.maketrans({"\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": " ", "\u202f": " "})
# For each decimal mark, a number with it and perhaps with separators between thousands.
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(([1-9]\d{{0,2}}([{other}' ]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)"
        r"([eE][-+]?\d+)?|[-+]?(?i:inf|infinity)"
    )
    for mark, other in (".,", ",.")
}


def _readings(cell: str) -> list[str]:
    """Return the decimal marks under which `cell` is a number."""
    cell = cell.translate(_DECORATION).strip()
    return [mark for mark, number in _NUMBERS.items() if number.fullmatch(cell)]


class CsvObjectives:
    """Yields each row's place, its id if the table has ids, and its numbers in `layout` order."""

    narrow = False

    def __init__(self, path: Path, model: Model, options: TableOptions) -> None:
        self.path = path
        self.delimiter, self.header_line, self.header = self._find_header(model)
        self.layout = match_columns(self.header, self._text_columns(), model, options, path)
        self.decimal = options.decimal or self._find_decimal_mark()
        self.id_type = None if self.layout.id_column is None else pa.string()

    def __iter__(self) -> Iterator[tuple[str, str | None, np.ndarray]]:
        return ((line.place, line.id, line.numbers) for line in without_totals(self._parsed))

    def _parsed(self) -> Iterator[Line]:
        id_column = self.layout.id_column
        others = sorted(set(range(len(self.header))) - set(self.layout.columns))
        for row, (line, cells) in enumerate(self._rows()):
            row_id = None if id_column is None else cells[id_column].strip() or str(row)
            notes = [cells[column] for column in others]
            yield Line(f"{self.path}, line {line}", row_id, notes, self._numbers(cells, line))

    def _lines(self, delimiter: str, after: int = 0) -> Iterator[tuple[int, list[str]]]:
        """Quotes must pair up only `after` the header: a title may use them freely."""
        line = after
        try:
            with self.path.open(encoding="utf-8-sig", newline="") as file:
                rest = itertools.islice(file, after, None)
                reader = csv.reader(
                    rest, delimiter=delimiter, skipinitialspace=True, strict=after > 0
                )
                for cells in reader:
                    line = after + reader.line_num
                    if any(cell.strip() for cell in cells):
                        yield line, cells
        except UnicodeDecodeError as error:
            raise InputError(f"{self.path} is not UTF-8 text: save it as CSV UTF-8") from error
        except csv.Error as error:
            # Under a wrong delimiter a whole line is one field, which may be too long.
            if after:
                raise InputError(
                    f"{self.path}, line {line + 1}: not CSV ({error}): "
                    "close each quote right at the end of its cell"
                ) from error

    def _find_header(self, model: Model) -> tuple[str, int, list[str]]:
        """The header is the line that, under some delimiter, names the most variables."""
        index = VariableIndex(model.names)
        most, best = 0.0, None
        for delimiter in _DELIMITERS:
            for line, cells in itertools.islice(self._lines(delimiter), _TITLE_LINES):
                named = len({index.find(cell) for cell in cells} - {None})
                clean = not any(mark in cell for cell in cells for mark in ";\t|")
                if named and named + clean / 2 > most:
                    most, best = named + clean / 2, (delimiter, line, cells)
        if best is None:
            example = (f'"{name}"' if "," in name else name for name in model.names[:3])
            raise InputError(
                f"{self.path} has no header with the variables of {model.path}: start it with a "
                f"line such as {','.join(example)}, then write one objective a line"
            )
        if most < 2 and self._lists_variables(best[0], index):
            raise InputError(
                f"{self.path} has a line for each variable: transpose it, so that the variables "
                "head the columns and each line is one objective"
            )
        delimiter, line, header = best
        while not header[-1].strip():
            header.pop()
        return delimiter, line, header

    def _lists_variables(self, delimiter: str, index: VariableIndex) -> bool:
        lines = itertools.islice(self._lines(delimiter), _TITLE_LINES)
        return len({index.find(cells[0]) for _, cells in lines} - {None}) > 1

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        width = len(self.header)
        for line, cells in self._lines(self.delimiter, self.header_line):
            if cells[:width] == self.header:
                continue
            if len(cells) < width or any(cell.strip() for cell in cells[width:]):
                raise InputError(
                    f"{self.path}, line {line}: {len(cells)} cells under a header of {width}: "
                    "give every line one number for each variable, and remove notes"
                )
            yield line, cells

    def _text_columns(self) -> set[int]:
        columns = set(range(len(self.header)))
        for _, cells in self._rows():
            columns = {column for column in columns if not _readings(cells[column])}
        return columns

    def _find_decimal_mark(self) -> str:
        """Any number that reads only one way decides for the file; 1,234 alone cannot."""
        doubt = None
        for line, cells in self._rows():
            for column in self.layout.columns:
                if "." not in cells[column] and "," not in cells[column]:
                    continue
                cell, marks = cells[column].strip(), _readings(cells[column])
                if len(marks) == 1:
                    return marks[0]
                # Where points separate thousands, commas do not separate cells.
                if marks and ("," in cell or self.delimiter != ","):
                    doubt = doubt or f"line {line}: {cell}"
        if doubt:
            raise InputError(
                f"{self.path}, {doubt} may be a decimal or a thousand: "
                "name the decimal mark with `--decimal .` or `--decimal ,`"
            )
        return "."

    def _numbers(self, cells: list[str], line: int) -> np.ndarray:
        if self.decimal == ".":
            with suppress(ValueError):
                return np.array([float(cells[column]) for column in self.layout.columns])
        return np.array([self._number(cells, column, line) for column in self.layout.columns])

    def _number(self, cells: list[str], column: int, line: int) -> float:
        cell = cells[column].translate(_DECORATION).strip()
        if _NUMBERS[self.decimal].fullmatch(cell) is None:
            raise InputError(
                f"{self.path}, line {line}: {self.header[column].strip()} is "
                f"{repr(cell[:40]) if cell else 'empty'}: write a number such as 1{self.decimal}5"
            )
        thousands = "," if self.decimal == "." else "."
        return float(re.sub(f"[{thousands}' ]", "", cell).replace(",", "."))
