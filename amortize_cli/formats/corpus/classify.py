"""Giving each row of a batch its class, from its own columns or from a table of constraints."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

import numpy as np

from amortize_cli.base import clock
from amortize_cli.base.errors import InputError
from amortize_cli.formats.corpus.decode import Rows
from amortize_cli.formats.corpus.files import CorpusFile
from amortize_cli.formats.corpus.sharing import rows_with_rare_bounds, valid_bounds
from amortize_cli.formats.corpus.table import ConstraintTable
from amortize_cli.formats.scoring import ONE_A_WORD, Gold, rows_with_two_for_a_word
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.envelope import Envelope
from amortize_cli.problem.faults import Fault
from amortize_cli.problem.layouts import LayoutMemo, Layouts, Ragged, group_layouts, layout_keys
from amortize_cli.problem.limits import NO_LIMITS, Limits
from amortize_cli.problem.stated import Stated
from amortize_cli.schedule.batch import Batch, Programs, Shared
from amortize_cli.schedule.bounded import Bounded
from amortize_cli.schedule.gathering import NO_CLASS
from amortize_cli.schedule.ranked_batch import RankedBatch
from amortize_cli.structures.base import Structured
from amortize_cli.structures.names import structure_named

SIDES = "lower", "upper"


def _arrays(matrices: dict[str, Ragged], row: int) -> dict[str, np.ndarray]:
    return {
        name: values for name, column in matrices.items() if (values := column.row(row)) is not None
    }


def _variables(rows: Rows, row: int) -> int:
    return rows.objective.offsets.item(row + 1) - rows.objective.offsets.item(row)


def _structured(text: str, variables: int, own_rows: Constraints | None) -> Constraints:
    try:
        return structure_named(text).of_size(variables, own_rows)
    except InputError as error:
        raise Fault("structure", str(error)) from None


def _flag_unfit_gold(rows: Rows, gold: Gold) -> np.ndarray:
    variables, unfit = np.diff(rows.objective.offsets), np.zeros(len(rows), bool)
    for structure, own in gold.by_structure:
        unfit[rows_with_two_for_a_word(structure, gold.active, own, variables)] = True
    rows.flag(unfit, lambda row: Fault("gold", f"holds two variables of one word; {ONE_A_WORD}"))
    return unfit


class Classifier:
    """Rows that share a matrix get an envelope if `shares_matrices`, and else their own classes."""

    def __init__(
        self,
        table: CorpusFile | None = None,
        shares_matrices: bool = False,
        best: int | None = None,
        min_distance: int = 1,
    ) -> None:
        self._memo, self.table = LayoutMemo(), ConstraintTable(table) if table else None
        self._shares_matrices = shares_matrices and best is None
        self._best, self._min_distance = best, min_distance

    def batch(self, rows: Rows, skipped: np.ndarray | None = None) -> Batch:
        """Sort the rows by class, leaving out the `skipped` ones. Bad rows join `rows.faults`."""
        if self.table is not None:
            self.table.complete(rows)
        is_left = np.ones(len(rows), bool)
        is_left[[*rows.faults, *(() if skipped is None else skipped.tolist())]] = False
        by_matrix, by_bounds = self._layouts(rows)
        classes: list[Constraints] = []
        shared: dict[int, Shared] = {}
        if self._shares_matrices:
            for own in rows_with_rare_bounds(by_matrix, by_bounds, is_left):
                if found := self._envelope(rows, own):
                    shared[len(classes)], is_left[found[1].rows] = found[1], False
                    classes.append(found[0])
        class_of = self._own_classes(rows, by_bounds, is_left, classes)
        for owner, own_rows in shared.items():
            class_of[own_rows.rows] = owner
        if rows.gold is not None:
            with clock.paused():  # Like every other check of the gold, this is reading.
                examples = [shared[at].bounded.own_class(0) for at in range(len(shared))]
                rows.gold = rows.gold.under([*examples, *classes[len(shared) :]], class_of)
                class_of[_flag_unfit_gold(rows, rows.gold)] = NO_CLASS
        locks = NO_LIMITS if rows.required is None else Limits.of_locks(*rows.required[:2])
        asked = rows.signs, rows.constants, rows.key_hashes(), class_of, locks
        programs = Programs(rows.objective.values, rows.objective.offsets, *asked)
        if self._best is None:
            batch = Batch(programs, classes, shared)
        else:
            batch = RankedBatch(programs, classes, self._best, self._min_distance)
        rows.faults.update(batch.faults)
        return batch

    def _layouts(self, rows: Rows) -> tuple[Layouts, Layouts]:
        """Group by all but the values of the bounds, and then by those too."""
        compared = [column for name, column in rows.matrices.items() if name not in SIDES]
        if self.table is not None:
            compared.append(Ragged(rows.key_codes, np.arange(len(rows) + 1)))
        if len(rows.structure_texts) > 1:
            compared.append(Ragged(rows.structure_codes, np.arange(len(rows) + 1)))
        by_matrix = group_layouts(rows.objective.offsets, compared)
        bounds = [rows.matrices[name] for name in SIDES if name in rows.matrices]
        by_bounds = by_matrix.refined(bounds)
        if len(by_bounds.firsts) > len(by_matrix.firsts):
            by_matrix = by_matrix.refined(bounds, by_content=False)
        return by_matrix, by_bounds

    def _own_classes(
        self, rows: Rows, by_bounds: Layouts, is_wanted: np.ndarray, classes: list[Constraints]
    ) -> np.ndarray:
        """Add to `classes`, and return the number of each row's."""
        firsts = by_bounds.firsts
        layouts = np.where(is_wanted, by_bounds.of_rows, len(firsts))
        needed = np.bincount(layouts)[: len(firsts)].nonzero()[0]
        needed = needed[firsts[needed].argsort()]
        keys = _keys(rows, rows.matrices, firsts[needed])
        numbers: dict[bytes, int] = {}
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
        if rejected:
            rows.flag(np.isin(layouts, list(rejected)), lambda row: rejected[layouts[row]])
        return np.array(owners)[layouts]

    def _envelope(self, rows: Rows, own: np.ndarray) -> tuple[Envelope, Shared] | None:
        """Whatever is amiss with these rows is left for their own classes to report."""
        row, matrix = own.item(0), {n: c for n, c in rows.matrices.items() if n not in SIDES}
        try:
            example = self._class(rows, row, _keys(rows, rows.matrices, own[:1])[0])
        except Fault:
            return None
        origin, complete = self.stated(rows, row), None
        if origin is None:
            return None
        origin = copy.deepcopy(origin)  # The envelope outlives the batch, and must not hold it.
        key = _keys(rows, matrix, own[:1])[0], self.class_key(rows, row), b""
        if isinstance(example, Structured):
            complete = partial(Structured, example.structure, example.length)
            key = *key[:2], example.structure.digest
        own, lower, upper = valid_bounds(origin, rows.matrices, own)
        bounded = Bounded(origin, lower, upper, self._memo, key, complete)
        envelope = bounded.envelope() if len(own) else None
        return None if envelope is None else (envelope, Shared(own, bounded))

    def class_key(self, rows: Rows, row: int) -> str | None:
        return None if self.table is None else rows.key_texts[rows.key_codes.item(row)]

    def _class(self, rows: Rows, row: int, layout: bytes) -> Constraints:
        text, key = rows.structure_texts[rows.structure_codes.item(row)], self.class_key(rows, row)
        if self.table is not None and (in_table := self.table.entry(key).structure):
            if text:
                raise Fault("structure", "is also in the file of --constraints; give it once")
            text = in_table
        own = self._memo.find((layout, key))
        with self._blaming_the_table(rows, row) if self.table is not None else nullcontext():
            if own is None and (stated := self.stated(rows, row, bool(text))) is not None:
                own = self._memo.keep((layout, key), stated.as_class())
            if text:
                return _structured(text, _variables(rows, row), own)
        assert own is not None
        return own

    def stated(self, rows: Rows, row: int, is_optional: bool = True) -> Stated | None:
        """A row's own columns replace those of the table."""
        arrays = _arrays(rows.matrices, row)
        if self.table is not None:
            arrays = _arrays(*self.table.entry(self.class_key(rows, row))[:2]) | arrays
        if not arrays and not is_optional:
            remedy = "give a_indptr, a_indices and a_data, a_dense ([] for no constraints)"
            others = "or a structure" if self.table else "a structure, or --constraints FILE"
            raise Fault("a_indptr", f"is missing; {remedy}, {others}")
        return Stated.in_columns(_variables(rows, row), arrays) if arrays else None

    @contextmanager
    def _blaming_the_table(self, rows: Rows, row: int) -> Iterator[None]:
        """A program may bring its own bounds, but no matrix."""
        own = _arrays(rows.matrices, row)
        if matrix := [name for name in own if name not in SIDES]:
            remedy = "drop these columns, or --constraints"
            raise Fault(matrix[0], f"the constraints are given twice; {remedy}")
        try:
            yield
        except Fault as fault:
            is_own = fault.column == "structure" and rows.structure_texts[rows.structure_codes[row]]
            if fault.column in own or is_own or self.table is None:
                raise
            where = f"for {self.class_key(rows, row)!r} in {self.table.name}"
            raise Fault(fault.column, f"{where}: {fault.problem}") from fault


def _keys(rows: Rows, matrices: dict[str, Ragged], examples: np.ndarray) -> list[bytes]:
    offsets = rows.objective.offsets
    return layout_keys(offsets[examples + 1] - offsets[examples], matrices, examples)
