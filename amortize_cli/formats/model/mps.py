"""Rewriting an MPS file into the plain free format that HiGHS reads correctly.

Left alone, HiGHS minimises `OBJSENSE MAXIMIZE` and PuLP's `*SENSE:Maximize`, ignores `OBJNAME`,
drops a column called `name` and an entry without a value, reads `LAZYCONS` as a row, ignores a
bound beside `BV`, and applies `RANGES` in binary arithmetic, where 0.1 + 0.7 is less than 0.8.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import lru_cache
from pathlib import Path

from amortize_cli.base.errors import InputError
from amortize_cli.formats.model.rewriting import Rewritten, escape

_PREAMBLE = {"NAME", "OBJSENSE", "OBJNAME"}
_SECTIONS = _PREAMBLE | {"ROWS", "USERCUTS", "COLUMNS", "RHS", "RANGES", "BOUNDS", "ENDATA"}
_SYNONYMS = {"OBJSENS": "OBJSENSE", "LAZYCONS": "ROWS"}
_NOT_LINEAR = {"SOS", "SETS", "INDICATORS", "QUADOBJ", "QMATRIX", "QSECTION", "QCMATRIX", "GENCONS"}
_BOUNDS_WITH_VALUE = {"UP", "LO", "FX", "LI", "UI", "SC", "SI"}
_BOUNDS_WITHOUT = {"BV", "FR", "MI", "PL"}
_FIXED_FIELDS = re.compile(r" (..) (.{8})  (.{8})  (.{12})   (.{8})  (.{12})")
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)([ED][-+]?\d{1,3})?|INF(INITY)?)", re.IGNORECASE)
_PULP_SENSE = re.compile(r"^\*\s*SENSE\s*:\s*(MAX|MIN)", re.IGNORECASE | re.MULTILINE)


class _BadLine(Exception):
    number = 0


def clean_mps(text: str, path: Path) -> Rewritten:
    """Read `text` in free format or, if it is not that, in fixed format."""
    failures = []
    for split in (_free_fields, _fixed_fields):
        try:
            return _Rewriter(split).rewrite(text)
        except _BadLine as failure:
            failures.append(failure)
    furthest = max(failures, key=lambda failure: failure.number)
    raise InputError(f"{path}, line {furthest.number}: {furthest}")


def _free_fields(line: str) -> list[str]:
    return line.split()


def _fixed_fields(line: str) -> list[str]:
    """Names may hold spaces, and a blank one repeats the name above it."""
    line = re.sub(r"^(.{14}|.{39})\$.*", r"\1", line).ljust(61)
    if (match := _FIXED_FIELDS.match(line)) is None or line[61:72].strip():
        raise _BadLine("the fields are out of place: separate them with spaces")
    return [value.strip() for value in match.groups() if value.strip()]


@lru_cache(1 << 16)
def _safe(name: str) -> str:
    is_keyword = name.upper() in _SECTIONS | _NOT_LINEAR
    return escape(name, r"^." if is_keyword else r"^[*$]|\s")


def _number(text: str) -> str:
    if _NUMBER.fullmatch(text) is None:
        raise _BadLine(f"{text!r} stands where a number such as 1.5 should")
    return text.upper().replace("D", "E")


def _check_is_remark(line: str) -> None:
    """Published files have remarks after ENDATA, and some solvers put quadratic terms there."""
    keyword = line.split(" ")[0].strip()
    if keyword in (_SECTIONS | _NOT_LINEAR) - {"ENDATA"}:
        raise _BadLine(f"{keyword} comes after ENDATA: keep one linear model, with ENDATA last")


class _Rewriter:
    def __init__(self, split: Callable[[str], list[str]]) -> None:
        self.split = split
        self.result = Rewritten()
        self.lines: dict[str, list[str]] = {"ROWS": [], "COLUMNS": [], "RHS": [], "BOUNDS": []}
        self.row_types: dict[str, str] = {}
        self.constraints = 0
        self.objective: str | None = None
        self.columns: set[str] = set()
        self.column = ""
        self.set_names: dict[str, str] = {}

    def rewrite(self, text: str) -> Rewritten:
        if comment := _PULP_SENSE.search(text):
            self.result.sense = comment[1].lower()
        section, number = "", 1
        try:
            for number, line in enumerate(text.split("\n"), 1):  # noqa: B007
                if section == "ENDATA":
                    _check_is_remark(line)
                elif line.strip() and not line.startswith("*"):
                    section = self._read_line(line, section)
            if section != "ENDATA":
                raise _BadLine("the file ends without ENDATA: it may be cut short")
            if self.objective is not None and self.row_types.get(self.objective) != "N":
                raise _BadLine(f"OBJNAME is {self.objective}: declare that as an N row")
        except _BadLine as failure:
            failure.number = number
            raise
        sections = ("\n ".join([name, *lines]) for name, lines in self.lines.items())
        self.result.text = "\n".join(["NAME model", *sections, "ENDATA\n"])
        return self.result

    def _read_line(self, line: str, section: str) -> str:
        """Take in one line, and return the section that the next one belongs to."""
        first, *rest = line.split()
        keyword = _SYNONYMS.get(first.upper(), first.upper())
        in_preamble = not section or section in _PREAMBLE
        is_heading = in_preamble or not rest or (len(rest) == 1 and not line[0].isspace())
        if is_heading and (keyword in _SECTIONS or keyword in _NOT_LINEAR):
            if rest and keyword in ("OBJSENSE", "OBJNAME"):
                self._objective_setting(keyword, rest[0])
            return keyword
        if section in _NOT_LINEAR:
            raise _BadLine(f"{section} is not linear: write the model with linear rows only")
        if section in ("OBJSENSE", "OBJNAME"):
            self._objective_setting(section, first)
        elif in_preamble or (not rest and not first.startswith(("*", "$"))):
            raise _BadLine(f"{first!r:.40} is not an MPS section: remove it, or start it with *")
        else:
            self._data(section, line)
        return section

    def _objective_setting(self, section: str, value: str) -> None:
        if section == "OBJNAME":
            self.objective = value
        elif value[:3].lower() in ("max", "min"):
            self.result.sense = value[:3].lower()
        else:
            raise _BadLine(f"OBJSENSE is {value}: use MAX or MIN")

    def _data(self, section: str, line: str) -> None:
        fields = self.split(line)
        # After the names that a line needs, a word like this starts a comment unless it is a name.
        for index in range(2, len(fields)) if "$" in line or "*" in line else ():
            word = fields[index]
            if word[0] in "$*" and word not in self.row_types and word not in self.columns:
                del fields[index:]
                break
        if not fields:
            return
        if section in ("ROWS", "USERCUTS"):
            self._row(fields, is_cut=section == "USERCUTS")
        elif section == "COLUMNS":
            self._column(fields)
        elif section == "BOUNDS":
            self._bound(fields)
        else:
            self._right_side(section, fields)

    def _row(self, fields: list[str], is_cut: bool) -> None:
        if len(fields) != 2 or fields[0].upper() not in ("N", "L", "G", "E"):
            raise _BadLine("a row needs a type (N, L, G or E) and a name")
        kind, name = fields[0].upper(), fields[1]
        if name in self.row_types:
            raise _BadLine(f"row {name} is declared twice: rename one")
        self.row_types[name] = kind
        if kind == "N" and self.objective is None:
            self.objective = name
        if is_cut and kind != "N":
            self.result.cuts.append(self.constraints)
        self.constraints += kind != "N"
        if self._is_used(name):
            self.lines["ROWS"].append(f"{kind} {_safe(name)}")

    def _is_used(self, row: str) -> bool:
        return self.row_types[row] != "N" or row == self.objective

    def _entries(self, fields: list[str]) -> Iterator[tuple[str, str]]:
        if not fields or len(fields) % 2:
            raise _BadLine("expected a name, then rows with a number after each")
        for row, value in zip(fields[::2], fields[1::2], strict=True):
            if row not in self.row_types:
                raise _BadLine(f"row {row} is not declared: add it under ROWS")
            yield row, _number(value)

    def _column(self, fields: list[str]) -> None:
        if len(fields) >= 2 and fields[-2].upper() == "'MARKER'":
            self.lines["COLUMNS"].append(f"marker 'MARKER' {fields[-1].upper()}")
            return
        if len(fields) % 2 or self.split is _free_fields or not self.column:
            name = fields.pop(0)
            if name != self.column and name in self.columns:
                raise _BadLine(f"column {name} comes up again: keep its lines together")
            self.column = name
            self.columns.add(name)
        for row, value in self._entries(fields):
            if self._is_used(row):
                self.lines["COLUMNS"].append(f"{_safe(self.column)} {_safe(row)} {value}")
            elif self.objective is not None:
                # A column must be mentioned to exist.
                self.lines["COLUMNS"].append(f"{_safe(self.column)} {_safe(self.objective)} 0")

    def _one_set(self, section: str, name: str) -> None:
        if self.set_names.setdefault(section, name) != name:
            raise _BadLine(
                f"{section} has a second set, {name}, which solvers treat differently: "
                f"rename it to {self.set_names[section]} to apply it, or remove it"
            )

    def _right_side(self, section: str, fields: list[str]) -> None:
        entries = list(self._entries(fields[len(fields) % 2 :]))
        if len(fields) % 2:
            self._one_set(section, fields[0])
        for row, value in entries:
            kind = self.row_types[row]
            if section == "RHS" and self._is_used(row):
                self.lines["RHS"].append(f"%rhs {_safe(row)} {value}")
            elif kind != "N":
                if _safe(row) in self.result.ranges:
                    raise _BadLine(f"row {row} has two ranges: keep one")
                size = Decimal(value)
                signed = {"E": size, "G": abs(size), "L": -abs(size)}[kind]
                self.result.ranges[_safe(row)] = signed

    def _bound(self, fields: list[str]) -> None:
        kind, *names = fields
        kind = kind.upper()
        if kind not in _BOUNDS_WITH_VALUE | _BOUNDS_WITHOUT or not 1 <= len(names) <= 3:
            raise _BadLine(
                "a bound needs a type such as UP or BV, a set name, a column and a value"
            )
        has_value = kind in _BOUNDS_WITH_VALUE or len(names) == 3
        if not has_value and names[0] in self.columns and names[-1] not in self.columns:
            has_value = len(names) == 2
        value = _number(names.pop()) if has_value else ""
        if not names or names[-1] not in self.columns:
            raise _BadLine(f"the bound names no declared column in {' '.join(fields)!r}")
        if len(names) == 2:
            self._one_set("BOUNDS", names[0])
        if kind == "BV":
            self.result.binaries.add(_safe(names[-1]))
        else:
            value = value if kind in _BOUNDS_WITH_VALUE else ""
            self.lines["BOUNDS"].append(f"{kind} %bounds {_safe(names[-1])} {value}")
