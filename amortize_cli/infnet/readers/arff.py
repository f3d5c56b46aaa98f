"""Sparse and dense ARFF files, as a numeric matrix with named columns."""

from __future__ import annotations

import logging
import math
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from amortize_cli.base.errors import InputError
from amortize_cli.infnet.readers.text import line_error, numbered_lines

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_VALUE = re.compile(rf"{_QUOTED}|(?:\\.|[^\s,{{}}%])+|[,{{}}%]")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_TRUTH = {"0": 0.0, "false": 0.0, "no": 0.0, "1": 1.0, "true": 1.0, "yes": 1.0}
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Table:
    """An ARFF file's rows, with NaN for ``?``.

    A numeric or yes/no attribute is one column. Any other nominal attribute is one column for
    each value, named ``attribute=value``. String and date attributes have no column.
    """

    path: Path
    relation: str
    attributes: list[str]
    columns: list[str]
    values: csr_array
    lines: list[int]


@dataclass(frozen=True)
class _Attribute:
    name: str
    columns: list[str]
    first_column: int
    # Each nominal value's (column, number); empty for a numeric attribute.
    cells: dict[str, tuple[int, float]]

    def cell(self, text: str) -> tuple[int, float]:
        if text in self.cells:
            return self.cells[text]
        if text == "?":
            return self.first_column, math.nan
        text = unquoted(text)
        if self.cells:
            if text in self.cells:
                return self.cells[text]
            alike = [cell for value, cell in self.cells.items() if text.lower() == value.lower()]
            if len(alike) == 1:
                return alike[0]
            raise ValueError(f"{self.name} is {text!r}: use one of {', '.join(self.cells)}")
        try:
            number = float(text)
        except ValueError:
            number = math.inf
        if abs(number) > _LARGEST:
            raise ValueError(f"{self.name} is {text!r}: write a number, or ? if it is missing")
        return self.first_column, number


def read_arff(path: Path) -> Table:
    lines = (
        pair for pair in numbered_lines(path) if pair[1].strip(",") and not pair[1].startswith("%")
    )
    relation, attributes = _read_header(path, lines)
    # A value that a sparse row leaves out is the first declared one, which need not mean zero.
    implied = {
        index: next(iter(attribute.cells))
        for index, attribute in enumerate(attributes)
        if attribute.cells and next(iter(attribute.cells.values()))[1]
    }
    starts, indices, data, numbers = array("q", [0]), array("q"), array("f"), []
    for number, line in lines:
        try:
            for index, text in (implied | _row(line, len(attributes))).items():
                if attributes[index].columns:
                    column, value = attributes[index].cell(text)
                    if value:
                        indices.append(column)
                        data.append(value)
        except ValueError as error:
            raise line_error(path, number, str(error)) from None
        starts.append(len(indices))
        numbers.append(number)
    if not numbers:
        raise InputError(f"{path} has no rows: add them after the @data line")
    columns = [column for attribute in attributes for column in attribute.columns]
    values = csr_array((data, indices, starts), shape=(len(numbers), len(columns)))
    return Table(path, relation, [each.name for each in attributes], columns, values, numbers)


def _read_header(path: Path, lines: Iterator[tuple[int, str]]) -> tuple[str, list[_Attribute]]:
    relation, width = "", 0
    attributes: dict[str, _Attribute] = {}
    for number, line in lines:
        keyword = re.split(r"[\s%]", line.lower(), maxsplit=1)[0]
        if keyword == "@data" and attributes:
            return relation, list(attributes.values())
        if keyword == "@relation":
            relation = line[len(keyword) :].strip()
        elif declared := _ATTRIBUTE.match(line):
            try:
                attribute = _attribute(unquoted(declared[1]), declared[2], width)
            except ValueError as error:
                raise line_error(path, number, str(error)) from None
            if attribute.name in attributes:
                raise line_error(path, number, f"{attribute.name} is declared twice: rename one")
            attributes[attribute.name] = attribute
            width += len(attribute.columns)
        elif attributes or keyword == "@attribute":  # Text above the header is a title.
            raise line_error(path, number, "expected '@attribute NAME TYPE', or '@data'")
    raise InputError(f"{path} is not ARFF: it needs @attribute lines, then @data, then the rows")


def _attribute(name: str, declaration: str, column: int) -> _Attribute:
    words = _words(declaration)
    kind = words[0].lower() if words else ""
    if kind in ("numeric", "real", "integer"):
        return _Attribute(name, [name], column, {})
    if kind in ("string", "date"):
        logging.warning("the %s attribute %s is ignored", kind, name)
        return _Attribute(name, [], column, {})
    values = [unquoted(word) for word in words[1:-1] if word != ","]
    if kind != "{" or words[-1] != "}" or not values:
        raise ValueError(f"{name} has the type {declaration!r}: use numeric, string or {{a,b}}")
    if all(value.lower() in _TRUTH for value in values):
        cells = {value: (column, _TRUTH[value.lower()]) for value in values}
        return _Attribute(name, [name], column, cells)
    cells = {value: (column + offset, 1.0) for offset, value in enumerate(values)}
    return _Attribute(name, [f"{name}={value}" for value in values], column, cells)


def _row(line: str, width: int) -> dict[int, str]:
    """Return the text of each attribute that a data line gives."""
    words = _words(line)
    if "{" in words[1:]:
        raise ValueError("row weights are not supported: remove the {weight} at the end")
    if words[0] == "{":
        return _sparse_row(words, width)
    values = [word for word in words if word != ","]
    if len(values) != width:
        raise ValueError(
            f"expected {width} values, one for each attribute, and found "
            f"{len(values)}: separate them with commas and write ? for a missing one"
        )
    return dict(enumerate(values))


def _sparse_row(words: list[str], width: int) -> dict[int, str]:
    pairs = [word for word in words[1:-1] if word != ","]
    if words[-1] != "}" or len(pairs) % 2 or not all(map(str.isdecimal, pairs[::2])):
        raise ValueError("write a sparse row as {index value, index value}")
    row = dict(zip(map(int, pairs[::2]), pairs[1::2], strict=True))
    if 2 * len(row) < len(pairs):
        raise ValueError("an index appears twice: give each attribute once")
    if row and max(row) >= width:
        raise ValueError(f"there is no attribute {max(row)}: indices run from 0 to {width - 1}")
    return row


def _words(text: str) -> list[str]:
    """Split into values and punctuation, up to any comment."""
    words = _VALUE.findall(text)
    return words[: words.index("%")] if "%" in words else words


def unquoted(text: str) -> str:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    return re.sub(r"\\(['\"\\% ,])", r"\1", text) if "\\" in text else text
