"""From a chunk of a file to arrays, with everything checked that is not a score or a matrix."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import xxhash

from amortize_cli.base.arrow import from_numpy
from amortize_cli.base.errors import InputError
from amortize_cli.base.limits import MAX_VARIABLES
from amortize_cli.formats.corpus import columns
from amortize_cli.formats.corpus.source import Chunk
from amortize_cli.formats.locks import lock_problems
from amortize_cli.formats.scoring import Gold
from amortize_cli.problem.faults import Fault, Faults
from amortize_cli.problem.layouts import Ragged
from amortize_cli.problem.numbers.large_integers import blurred_rows
from amortize_cli.problem.stated import CONSTRAINT_COLUMNS, DENSE_WIDTHS

COLUMNS = (
    "id",
    "objective",
    *CONSTRAINT_COLUMNS,
    "structure",
    "sense",
    "offset",
    "names",
    "gold",
    "unscored",
    "gold_missed",
    "required",
)
# Only `explain` reads it.
ROW_NAMES = "constraint_names"
SIGNS = {
    **dict.fromkeys(("max", "maximize", "maximise", ""), 1.0),
    **dict.fromkeys(("min", "minimize", "minimise"), -1.0),
}


@dataclass
class Rows:
    """A batch of a corpus. Its `faults` grow as later steps look closer."""

    file: str
    chunk: Chunk
    first_row: int  # in the whole corpus
    ids: pa.Array
    objective: Ragged
    matrices: dict[str, Ragged]
    signs: np.ndarray
    constants: np.ndarray
    key_codes: np.ndarray
    key_texts: list[str | None]
    structure_codes: np.ndarray
    structure_texts: list[str | None]
    names: tuple[pa.Array, np.ndarray, np.ndarray | None] | None
    gold: Gold | None
    faults: Faults
    required: Ragged | None = None  # distinct variable numbers, in the rows without a fault

    def __len__(self) -> int:
        return self.chunk.size

    def key_hashes(self) -> np.ndarray:
        hashes = [0 if t is None else xxhash.xxh3_64_intdigest(t.encode()) for t in self.key_texts]
        return np.array(hashes, np.uint64).view(np.int64)[self.key_codes]

    def flag(self, bad: np.ndarray, fault: Callable[[int], Fault]) -> None:
        for row in np.flatnonzero(bad).tolist():
            if row not in self.faults:
                self.faults[row] = fault(row)

    def first_error(self) -> InputError:
        row = min(self.faults)
        return InputError(f"{place(self.file, self.chunk, row)}: {self.faults[row]}")


def place(file: str, chunk: Chunk, row: int) -> str:
    start, lines, within = chunk.start, chunk.lines, row
    for piece in chunk.pieces:
        if piece.at <= chunk.start + row:
            (_, file, start, lines), within = piece, chunk.start + row - piece.at
    where = f"line {lines[within]}" if lines else f"row {start + within}"
    is_unparsed = row in chunk.faults and not chunk.faults[row].column
    if "id" not in chunk.columns or is_unparsed:
        return f"{file}, {where}"
    try:
        name = repr(chunk.columns["id"][row].as_py())
    except ValueError:
        name = "unreadable"
    return f"{file}, {where} (id {name[:200]})"


def sign_of(sense: str | None) -> float:
    """Return 1 to maximise, -1 to minimise, and 0 for any other word."""
    return SIGNS.get((sense or "").strip().lower(), 0.0)


def decode_matrices(found: dict[str, pa.Array]) -> dict[str, Ragged]:
    matrices: dict[str, Ragged] = {}
    for name in ("a_indptr", "a_indices"):
        if name in found:
            matrices[name] = columns.index_lists(name, found[name])
    if "a_data" in found:
        matrices["a_data"] = columns.number_lists(
            "a_data", found["a_data"], np.nan, as_spelled=True
        )
    for name, null in (("lower", -np.inf), ("upper", np.inf)):
        if name in found:
            matrices[name] = columns.bound_lists(name, found[name], null)
    if "a_dense" in found:
        matrices["a_dense"], matrices[DENSE_WIDTHS] = columns.dense_matrices(found["a_dense"])
    return matrices


def decode(file: str, chunk: Chunk, first_row: int) -> Rows:
    try:
        return _decode(file, chunk, first_row)
    except Fault as fault:
        # Only one of the files of a joined chunk may be to blame.
        edges = [row for piece in chunk.pieces if 0 < (row := piece.at - chunk.start) < chunk.size]
        for first, stop in itertools.pairwise([0, *edges, chunk.size]) if edges else ():
            decode(file, chunk.between(first, stop), first_row + first)
        raise InputError(f"{place(file, chunk, 0)}: {fault}") from fault


def _decode(file: str, chunk: Chunk, first_row: int) -> Rows:
    found, size = chunk.columns, chunk.size

    def column(name: str) -> pa.Array:
        return found[name] if name in found else pa.nulls(size)

    objective = columns.number_lists("objective", column("objective"), np.nan)
    values = objective.values if objective.values.dtype.kind == "f" else objective.values * 1.0
    sense_codes, senses = columns.categories("sense", column("sense"))
    signs = np.array([sign_of(sense) for sense in senses])
    numbering = from_numpy(np.arange(first_row, first_row + size))
    rows = Rows(
        file,
        chunk,
        first_row,
        columns.plain(found["id"]) if "id" in found else numbering,
        objective._replace(values=values),
        decode_matrices(found),
        signs[sense_codes],
        columns.numbers("offset", column("offset"), 0.0).astype(np.float64),
        *columns.categories("class_key", column("class_key")),
        *columns.categories("structure", column("structure")),
        columns.unnest("names", found["names"]) if "names" in found else None,
        None,
        dict(chunk.faults),
    )
    variables = np.diff(objective.offsets)
    if objective.present is not None:
        missing = Fault("objective", "is missing or null; give a list of numbers")
        rows.flag(~objective.present, lambda row: missing)
    if objective.values.dtype.kind != "f":
        for row, fault in blurred_rows(objective.values, objective.offsets).items():
            rows.faults.setdefault(row, fault)
    rows.flag(
        variables > MAX_VARIABLES,
        lambda row: Fault(
            "objective", f"{variables[row]:,} variables; the limit is {MAX_VARIABLES:,}"
        ),
    )
    rows.flag(
        rows.signs == 0,
        lambda row: Fault("sense", f"is {senses[sense_codes[row]]!r:.80}; use 'max' or 'min'"),
    )
    rows.flag(
        ~np.isfinite(rows.constants),
        lambda row: Fault("offset", f"is {rows.constants[row]}; use a finite number or null"),
    )
    if rows.names is not None:
        _, offsets, named = rows.names
        counts = np.diff(offsets)
        rows.flag(
            (counts != variables) & (True if named is None else named),
            lambda row: Fault(
                "names", f"{counts[row]} names for {variables[row]} variables; give one each"
            ),
        )
    if "required" in found:
        rows.required = _locks(rows, found["required"], variables)
    if "gold" in found:
        gold = _variable_lists(rows, "gold", found["gold"], variables)
        unscored = _variable_lists(rows, "unscored", column("unscored"), variables)
        missed = columns.numbers("gold_missed", column("gold_missed"), 0.0)
        rows.flag(
            ~((missed >= 0) & (missed < 2**31) & (missed == np.floor(missed))),
            lambda row: Fault("gold_missed", f"is {missed[row]}; use a whole number, 0 or more"),
        )
        rows.gold = Gold(gold, unscored, missed)
    return rows


def _locks(rows: Rows, array: pa.Array, variables: np.ndarray) -> Ragged | None:
    elements, offsets, _ = columns.unnest("required", array)
    if not len(elements):
        return None
    if pa.types.is_boolean(columns.plain(elements).type):
        raise Fault("required", "holds Booleans; list the numbers of the variables that must be 1")
    locks = Ragged(columns.whole_numbers("required", elements).astype(np.int64), offsets)
    for row, problem in lock_problems(locks, variables):
        rows.faults.setdefault(row, Fault("required", problem))
    return locks


def _variable_lists(rows: Rows, name: str, array: pa.Array, variables: np.ndarray) -> Ragged:
    lists = columns.index_lists(name, array)
    values = lists.values.astype(np.int64)
    owners = np.repeat(np.arange(len(rows)), np.diff(lists.offsets))
    for at in np.flatnonzero((values < 0) | (values >= variables[owners])).tolist():
        row = int(owners[at])
        problem = f"holds {values[at]}; use variable numbers from 0 to {variables[row] - 1}"
        rows.faults.setdefault(row, Fault(name, problem))
    # Read as variable numbers, a 0-1 vector would give a wrong F1.
    for row in np.flatnonzero((np.diff(lists.offsets) == variables) & (variables > 2)).tolist():
        if values[lists.offsets[row] : lists.offsets[row + 1]].max() <= 1:
            problem = "has a 0 or 1 for each variable; list the numbers of those that are 1"
            rows.faults.setdefault(row, Fault(name, problem))
    return lists._replace(values=values)
