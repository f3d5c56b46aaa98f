"""What the line-based readers share."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from amortize_cli.base.errors import InputError


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield each line with its number from 1, without the ASCII white space around it."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                yield number, line.strip(" \t\n")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text: unpack it if it is compressed, or save it as UTF-8"
        ) from error


def line_error(path: Path, number: int, problem: str) -> InputError:
    return InputError(f"{path}, line {number}: {problem}")


def split_fields(line: str) -> list[str]:
    """Split at tabs if there are any, so that a field may hold spaces; otherwise at spaces."""
    if "\t" in line:
        return [field.strip(" ") for field in line.split("\t") if field.strip(" ")]
    return [field for field in line.split(" ") if field]
