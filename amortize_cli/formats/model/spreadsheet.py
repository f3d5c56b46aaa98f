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

from amortize_cli.base.errors import InputError
from amortize_cli.formats.given.names import NameIndex
from amortize_cli.formats.model.columns import TableOptions, match_columns
from amortize_cli.formats.model.decimals import DecimalMark, readings
from amortize_cli.formats.model.reader import Model

_DELIMITERS = ",;\t|"
_TITLE_LINES = 50
_YEAR = re.compile(r"(19|20)\d\d")
_TOTAL = re.compile(
    r"(.+ )?(sub-?)?totals?( \(.*\)| \d{4})?|sums?|summe|gesamt(summe|ergebnis)?", re.IGNORECASE
)


class CsvObjectives:
    """Yields each row's place, its id if the table has ids, and its numbers in `layout` order."""

    narrow = False

    def __init__(self, path: Path, model: Model, options: TableOptions) -> None:
        self.path, self.index = path, NameIndex(model.names)
        self.delimiter, self.header_line, self.header = self._find_header(model)
        self._check_titles(model)
        self.layout = match_columns(self.header, self._text_columns(), model, options, path)
        self.decimal = DecimalMark(options.decimal, self._coefficients, self.delimiter)
        self.id_type = None if self.layout.id_column is None else pa.string()

    def __iter__(self) -> Iterator[tuple[str, str | None, np.ndarray]]:
        id_column = self.layout.id_column
        labels = sorted(set(range(len(self.header))) - set(self.layout.columns))
        for row, (line, cells) in enumerate(self._rows()):
            place = f"{self.path}, line {line}"
            for label in (cells[column].strip(": \t") for column in labels):
                if _TOTAL.fullmatch(label):
                    raise InputError(
                        f"{place}: {label[:40]!r} may be a total or an objective: "
                        "remove the line, or give it another name"
                    )
            row_id = None if id_column is None else cells[id_column].strip() or str(row)
            yield place, row_id, self._numbers(cells, place)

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
        most, best = 0.0, None
        for delimiter in _DELIMITERS:
            for line, cells in itertools.islice(self._lines(delimiter), _TITLE_LINES):
                named = len({self.index.find(cell) for cell in cells} - {None})
                clean = not any(mark in cell for cell in cells for mark in ";\t|")
                if named and named + clean / 2 > most:
                    most, best = named + clean / 2, (delimiter, line, cells)
        if best is None:
            example = (f'"{name}"' if "," in name else name for name in model.names[:3])
            raise InputError(
                f"{self.path} has no header with the variables of {model.path}: start it with a "
                f"line such as {','.join(example)}, then write one objective a line"
            )
        if most < 2 and self._lists_variables(best[0]):
            raise InputError(
                f"{self.path} has a line for each variable: transpose it, so that the variables "
                "head the columns and each line is one objective"
            )
        delimiter, line, header = best
        while not header[-1].strip():
            header.pop()
        return delimiter, line, header

    def _lists_variables(self, delimiter: str) -> bool:
        lines = itertools.islice(self._lines(delimiter), _TITLE_LINES)
        return len({self.index.find(cells[0]) for _, cells in lines} - {None}) > 1

    def _check_titles(self, model: Model) -> None:
        """Lines above the header are skipped, so none may be the remains of another table."""
        for delimiter in _DELIMITERS:
            for line, cells in self._lines(delimiter):
                if line >= self.header_line:
                    break
                numbers = list(filter(readings, (cell.strip(" $€£%()") for cell in cells)))
                is_datum = any(len(model.names) == 1 or not _YEAR.fullmatch(n) for n in numbers)
                if len(numbers) > 1 or (is_datum and delimiter == self.delimiter):
                    raise InputError(
                        f"{self.path}, line {line}: numbers above the header in line "
                        f"{self.header_line}: remove them, or put all objectives under one header"
                    )

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        width = len(self.header)
        for line, cells in self._lines(self.delimiter, self.header_line):
            if len(cells) < width or any(cell.strip() for cell in cells[width:]):
                raise InputError(
                    f"{self.path}, line {line}: {len(cells)} cells under a header of {width}: "
                    "give every line one number for each variable, and remove notes"
                )
            # Joined exports repeat the header.
            if not all(map(self._is_same_heading, cells, self.header)):
                yield line, cells
            elif all(readings(heading) for heading in self.header if heading.strip()):
                raise InputError(
                    f"{self.path}, line {line} may be the header again or an objective: "
                    "remove it, or write its numbers another way, such as 1.0 for 1"
                )

    def _is_same_heading(self, cell: str, heading: str) -> bool:
        cell, heading = cell.strip('\ufeff" '), heading.strip()
        is_alike = cell.casefold() == heading.casefold()
        return is_alike and self.index.find(cell) == self.index.find(heading)

    def _coefficients(self) -> Iterator[tuple[int, str]]:
        return ((line, cells[k]) for line, cells in self._rows() for k in self.layout.columns)

    def _text_columns(self) -> set[int]:
        columns = set(range(len(self.header)))
        for _, cells in self._rows():
            columns = {column for column in columns if not readings(cells[column])}
        return columns

    def _numbers(self, cells: list[str], place: str) -> np.ndarray:
        if self.decimal.suits_float:
            with suppress(ValueError):
                return np.array([float(cells[column]) for column in self.layout.columns])
        numbers = []
        for column in self.layout.columns:
            try:
                numbers.append(self.decimal.parse(cells[column]))
            except ValueError as error:
                raise InputError(f"{place}: {self.header[column].strip()} is {error}") from error
        return np.array(numbers)
