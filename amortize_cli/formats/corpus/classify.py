"""Giving each row of a batch its class, from its own columns or from a table of constraints."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from amortize_cli.base import clock
from amortize_cli.base.arrow import presence
from amortize_cli.base.errors import InputError
from amortize_cli.formats.corpus import columns
from amortize_cli.formats.corpus.decode import Rows, decode_matrices, place, sign_of
from amortize_cli.formats.corpus.files import CorpusFile
from amortize_cli.formats.corpus.vocabulary import TABLE
from amortize_cli.formats.scoring import ONE_A_WORD, Gold, rows_with_two_for_a_word
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.faults import Fault
from amortize_cli.problem.layouts import LayoutMemo, Ragged, group_layouts, layout_keys
from amortize_cli.schedule.batch import NO_CLASS, Batch, Programs
from amortize_cli.structures.base import Structured
from amortize_cli.structures.names import structure_named


def _arrays(matrices: dict[str, Ragged], row: int) -> dict[str, np.ndarray]:
    return {
        name: values for name, column in matrices.items() if (values := column.row(row)) is not None
    }


def _variables(rows: Rows, row: int) -> int:
    return rows.objective.offsets.item(row + 1) - rows.objective.offsets.item(row)


def _structured(text: str, variables: int, own_rows: Constraints | None) -> Constraints:
    try:
        if isinstance(own_rows, Structured):
            raise InputError("is also in the file of --constraints; give it once")
        return structure_named(text).of_size(variables, own_rows)
    except InputError as error:
        raise Fault("structure", str(error)) from None


def _flag_unfit_gold(rows: Rows, gold: Gold) -> np.ndarray:
    variables, unfit = np.diff(rows.objective.offsets), np.zeros(len(rows), bool)
    for structure, own in gold.by_structure:
        unfit[rows_with_two_for_a_word(structure, gold.active, own, variables)] = True
    rows.flag(unfit, lambda row: Fault("gold", f"holds two variables of one word; {ONE_A_WORD}"))
    return unfit


class _Entry(NamedTuple):
    matrices: dict[str, Ragged]
    row: int
    sign: float
    constant: float
    structure: str | None = None


class ConstraintTable:
    """The file that --constraints names: one row for each class_key, held in memory."""

    def __init__(self, file: CorpusFile) -> None:
        self.name = file.source.name
        self._entries: dict[str | None, _Entry] = {}
        for chunk in file.chunks(0, file.source.rows, TABLE.own):
            row, found = min(chunk.faults, default=0), chunk.columns
            try:
                if chunk.faults:
                    raise chunk.faults[row]
                if "class_key" not in found:
                    raise Fault("class_key", "is missing; give each row the key that it serves")
                matrices, nulls = decode_matrices(found), pa.nulls(chunk.size)
                codes, texts = columns.categories("class_key", found["class_key"])
                sense_codes, senses = columns.categories("sense", found.get("sense", nulls))
                constants = columns.numbers("offset", found.get("offset", nulls), 0.0)
                kinds, structures = columns.categories("structure", found.get("structure", nulls))
                for row, code in enumerate(codes.tolist()):
                    sign = sign_of(senses[sense_codes[row]])
                    constant, structure = float(constants[row]), structures[kinds[row]]
                    self._add(texts[code], _Entry(matrices, row, sign, constant, structure))
            except Fault as fault:
                raise InputError(f"{place(self.name, chunk, row)}: {fault}") from fault

    def _add(self, key: str | None, entry: _Entry) -> None:
        if key is None or key in self._entries:
            problem = "is null" if key is None else f"{key!r} is listed twice"
            raise Fault("class_key", f"{problem}; give each key one row")
        if not entry.sign:
            raise Fault("sense", "is not known; use 'max' or 'min'")
        if not math.isfinite(entry.constant):
            raise Fault("offset", f"is {entry.constant}; use a finite number or null")
        self._entries[key] = entry

    def complete(self, rows: Rows) -> None:
        """Give each row that states no sense or offset that of its class."""
        entries = [self._entries.get(key, _Entry({}, 0, 1.0, 0.0)) for key in rows.key_texts]
        for name, values, by_key in (
            ("sense", rows.signs, [entry.sign for entry in entries]),
            ("offset", rows.constants, [entry.constant for entry in entries]),
        ):
            stated = presence(columns.plain(rows.chunk.columns.get(name, pa.nulls(len(rows)))))
            if stated is not None:
                values[~stated] = np.array(by_key)[rows.key_codes[~stated]]

    def constraints(self, memo: LayoutMemo, key: str | None, variables: int) -> Constraints:
        if (entry := self._entries.get(key)) is None:
            raise Fault("class_key", f"{key!r} is not in {self.name}; add a row for it there")
        try:
            layout, arrays = (key, variables), _arrays(*entry[:2])
            if entry.structure and not arrays:
                return _structured(entry.structure, variables, None)
            own = memo.find(layout) or memo.add(layout, variables, arrays)
            return _structured(entry.structure, variables, own) if entry.structure else own
        except Fault as fault:
            raise Fault(fault.column, f"for {key!r} in {self.name}: {fault.problem}") from fault


class Classifier:
    def __init__(self, table: CorpusFile | None = None) -> None:
        self._memo, self._table = LayoutMemo(), ConstraintTable(table) if table else None

    def batch(self, rows: Rows, skipped: np.ndarray | None = None) -> Batch:
        """Sort the rows by class, leaving out the `skipped` ones. Bad rows join `rows.faults`."""
        if self._table is not None:
            self._table.complete(rows)
        values, offsets, _ = rows.objective
        compared = list(rows.matrices.values())
        if self._table is not None:
            compared.append(Ragged(rows.key_codes, np.arange(len(rows) + 1)))
        if len(rows.structure_texts) > 1:
            compared.append(Ragged(rows.structure_codes, np.arange(len(rows) + 1)))
        layouts, firsts = group_layouts(offsets, compared)
        unusable = [*rows.faults, *(() if skipped is None else skipped.tolist())]
        layouts[unusable] = len(firsts)
        needed = np.bincount(layouts)[: len(firsts)].nonzero()[0]
        needed = needed[firsts[needed].argsort()]
        examples = firsts[needed]
        variables = offsets[examples + 1] - offsets[examples]
        keys = layout_keys(variables, rows.matrices, examples)

        numbers: dict[bytes, int] = {}
        classes: list[Constraints] = []
        owners, rejected = [NO_CLASS] * (len(firsts) + 1), {}
        for layout, key in zip(needed.tolist(), keys, strict=True):
            try:
                constraints = self._class(rows, firsts.item(layout), key)
            except Fault as fault:
                rejected[layout] = fault.with_traceback(None)
                continue
            owners[layout] = numbers.setdefault(constraints.fingerprint, len(classes))
            if owners[layout] == len(classes):
                classes.append(constraints)
        class_of = np.array(owners)[layouts]
        if rejected:
            rows.flag(np.isin(layouts, list(rejected)), lambda row: rejected[layouts[row]])
        if rows.gold is not None:
            with clock.paused():  # Like every other check of the gold, this is reading.
                rows.gold = rows.gold.under(classes, class_of)
                class_of[_flag_unfit_gold(rows, rows.gold)] = NO_CLASS
        programs = Programs(
            values, offsets, rows.signs, rows.constants, rows.key_hashes(), class_of
        )
        batch = Batch(programs, classes)
        rows.faults.update(batch.faults)
        return batch

    def _class(self, rows: Rows, row: int, key: bytes) -> Constraints:
        if not (text := rows.structure_texts[rows.structure_codes.item(row)]):
            return self._memo.find(key) or self._new(rows, row, key)
        has_rows = self._table is not None or _arrays(rows.matrices, row)
        own = self._memo.find(key) or self._new(rows, row, key) if has_rows else None
        return _structured(text, _variables(rows, row), own)

    def _new(self, rows: Rows, row: int, key: bytes) -> Constraints:
        arrays, variables = _arrays(rows.matrices, row), _variables(rows, row)
        if self._table is None and not arrays:
            remedy = "give a_indptr, a_indices and a_data, a_dense ([] for no constraints)"
            raise Fault("a_indptr", f"is missing; {remedy}, a structure, or --constraints FILE")
        if self._table is None:
            return self._memo.add(key, variables, arrays)
        if arrays:
            remedy = "drop these columns, or --constraints"
            raise Fault(next(iter(arrays)), f"the constraints are given twice; {remedy}")
        return self._table.constraints(self._memo, rows.key_texts[rows.key_codes[row]], variables)
