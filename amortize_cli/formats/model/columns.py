"""Matching the columns of an objectives table with the variables of a model."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from amortize_cli.base.errors import InputError
from amortize_cli.formats.given.names import NameIndex
from amortize_cli.formats.model.reader import Model

_DIGITS = re.compile(r"\d+")
_ID_NAMES = ("id", "", "__index_level_0__", "unnamed: 0")


@dataclass(frozen=True)
class TableOptions:
    """What a table of objectives cannot say for itself. Each field is a command-line option."""

    id_column: str | None = None
    missing: str | None = None
    decimal: str | None = None
    columns: str | None = None


@dataclass(frozen=True)
class Layout:
    """Column `columns[k]` of the table holds the coefficient of variable `variables[k]`."""

    columns: list[int]
    variables: list[int]
    id_column: int | None
    defaults: np.ndarray


def match_columns(
    header: Sequence[str],
    text_columns: Collection[int],
    model: Model,
    options: TableOptions,
    path: Path | str,
    frame_index: str | None = None,
    has_flags: bool = True,
) -> Layout:
    """Account for every column and every variable, or say which one is left over.

    `text_columns` hold no numbers: one left of the variables gives the ids, the others are notes.
    Without `has_flags`, messages do not advise the command's options.
    """
    index = NameIndex(model.names)
    found = [index.find(heading) for heading in header]
    headings = [heading.strip().casefold() for heading in header]
    spare = [
        column
        for column, heading in enumerate(headings)
        if found[column] is None
        and (heading in _ID_NAMES or column in text_columns or header[column] == frame_index)
    ]
    if any(headings[column] == "sense" for column in spare):
        raise InputError(
            f"{path} has a column `sense`, but one sense holds for all rows: "
            f"remove it, and pass {'--sense' if has_flags else 'sense='} if the model's "
            "is not the one"
        )
    if options.id_column is None:
        leading = list(itertools.takewhile(spare.__contains__, range(len(header))))
        choices = [column for column in spare if headings[column] == "id"]
        choices += [column for column in leading if headings[column]] + leading
        choices += [column for column in spare if header[column] == frame_index]
        id_column = choices[0] if choices else None
    elif options.id_column.strip().casefold() in headings:
        id_column = headings.index(options.id_column.strip().casefold())
    else:
        raise InputError(f"{path} has no column {options.id_column}: correct --id-column")
    for column in spare:
        is_index = column == id_column or set(spare) >= set(range(column))
        if not headings[column] and column not in text_columns and not is_index:
            raise InputError(
                f"{path}: column {column + 1} has numbers but no heading: name it or remove it"
            )
    matched: dict[int, int] = {}
    for column, variable in enumerate(found):
        if column == id_column or column in spare:
            continue
        if variable is None:
            as_id = "name it with --id-column" if has_flags else "call it id"
            raise InputError(
                f"{path}: column {header[column].strip()!r} is not a variable of {model.path}"
                f"{index.guess(header[column])}: rename it, remove it, or {as_id}"
            )
        if matched.setdefault(variable, column) != column:
            raise InputError(f"{path}: variable {model.names[variable]} has two columns: keep one")
    is_absent = np.ones(len(model.names), bool)
    is_absent[list(matched)] = False
    absent = list(itertools.compress(model.names, is_absent & ~model.is_constant))
    if not matched:
        absent = model.names
    if absent and (options.missing is None or not matched):
        more = f" and {len(absent) - 1:,} more" if len(absent) > 1 else ""
        remedy = "or pass `--missing model` to keep the model's coefficients or `--missing zero`"
        remedy = remedy if has_flags else "with 0 or with the model's own `objective`"
        raise InputError(f"{path} has no column for variable {absent[0]}{more}: add one, {remedy}")
    defaults = np.where(is_absent & (options.missing != "zero"), model.objective, 0.0)
    return Layout(list(matched.values()), list(matched), id_column, defaults)


def unnamed_header(width: int, model: Model, options: TableOptions, path: Path) -> list[str]:
    """Return the variable that each column of a bare matrix stands for."""
    header = model.names
    if width == len(header) - model.is_constant.sum():
        header = list(itertools.compress(header, ~model.is_constant))
    if options.columns not in (None, "model"):
        try:
            lines = Path(options.columns or "").read_text("utf-8-sig").splitlines()
        except UnicodeDecodeError as error:
            raise InputError(f"{options.columns} is not UTF-8 text: save it as UTF-8") from error
        header = [line for line in lines if line.strip()]
    elif options.columns is None and not _has_plain_order(header, model):
        raise InputError(
            f"{path} does not name its columns, and {model.path} has its variables in the "
            f"order {', '.join(header[:6])}{', ...' if len(header) > 6 else ''}: pass `--columns "
            "model` if that is their order, or `--columns FILE` with one name a line"
        )
    if width != len(header):
        raise InputError(
            f"{path} has {width:,} columns for {len(header):,} variables: "
            "write one objective a row and one variable a column"
        )
    return header


def _has_plain_order(names: list[str], model: Model) -> bool:
    """Whether the file lists the variables in the only order that a matrix is likely to mean."""
    padded = [_DIGITS.sub(lambda digits: digits[0].zfill(20), name) for name in names]
    is_counted = padded == sorted(padded)  # as x1, x2, ..., x10 are
    if model.from_pulp:
        stems = {_DIGITS.sub("", name) for name in names}
        return is_counted and (len(stems) == 1 or all(len(name) == 1 for name in names))
    # An LP file has no list of variables, and x1, x10, x2 were sorted by whatever wrote them.
    return is_counted or (model.file_format == "mps" and names != sorted(names))
