"""Numbers as spreadsheets show them, where 1,250 may be a decimal or a thousand."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

_DECORATION = str.maketrans({"\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": " ", "\u202f": " "})
_OTHER = {".": ",", ",": "."}
# For each decimal mark, a number with it and perhaps with separators between thousands.
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(([1-9]\d{{0,2}}([{other}' ]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)"
        r"([eE][-+]?\d+)?|[-+]?(?i:inf|infinity)"
    )
    for mark, other in _OTHER.items()
}


def readings(cell: str) -> list[str]:
    """Return the decimal marks under which `cell` is a number."""
    cell = cell.translate(_DECORATION).strip()
    return [mark for mark, number in _NUMBERS.items() if number.fullmatch(cell)]


class DecimalMark:
    """A table's decimal mark: the one that is `named`, or else the one that its `cells` show.

    Any one cell may be a slip, so none is allowed to rescale the others against the custom of
    the delimiter, and all must agree.
    """

    def __init__(
        self, named: str | None, cells: Callable[[], Iterable[tuple[int, str]]], delimiter: str
    ) -> None:
        self.mark, self._is_named, self._cells = named or ".", named is not None, cells
        self._evidence = ""
        self._is_settled = self._is_named or self._settle(delimiter)
        self.suits_float = self.mark == "." and self._is_settled

    def _marked_numbers(self) -> Iterator[tuple[int, str, list[str]]]:
        for line, cell in self._cells():
            if ("." in cell or "," in cell) and (marks := readings(cell)):
                yield line, cell.strip(), marks

    def _settle(self, delimiter: str) -> bool:
        """Take the mark of the first number with one reading, and say if that can be trusted."""
        doubts = 0
        for line, cell, marks in self._marked_numbers():
            if len(marks) == 2:
                doubts += 1
            elif self._evidence:
                return True
            else:
                self.mark, self._evidence = marks[0], f", while line {line} has {cell}"
        is_customary = self.mark == ("," if delimiter == ";" else ".")
        return (is_customary or doubts < 2) if self._evidence else delimiter == ","

    @cached_property
    def _has_thousands(self) -> bool:
        """Whether a number such as 1,234.5 shows the separator, and those like 1,250 are few."""
        is_shown, majority = False, 0
        for _, cell, marks in self._marked_numbers():
            if marks == [self.mark]:
                is_shown, majority = is_shown or _OTHER[self.mark] in cell, majority + 1
            elif _OTHER[self.mark] in cell:
                majority -= 1
        return is_shown and majority > 0

    def _is_certain(self, cell: str) -> bool:
        """Whether the table says how to take a `cell` that is a number under either mark."""
        if _OTHER[self.mark] in cell:
            return self._is_named or self._has_thousands
        return self._is_settled or self.mark not in cell

    def parse(self, cell: str) -> float:
        """Return the number in `cell`, or raise a ValueError that completes "The cell is ..."."""
        cell, other = cell.translate(_DECORATION).strip(), _OTHER[self.mark]
        marks = readings(cell)
        if self.mark not in marks:
            shown = repr(cell[:40]) if cell else "empty"
            raise ValueError(
                f"{shown}{self._evidence if marks else ''}: write a number such as 1{self.mark}5"
            )
        if len(marks) == 2 and not self._is_certain(cell):
            raise ValueError(
                f"{cell}, which may be a decimal or a thousand{self._evidence}: "
                "check the numbers, and name the decimal mark with `--decimal .` or `--decimal ,`"
            )
        return float(re.sub(f"[{other}' ]", "", cell).replace(",", "."))
