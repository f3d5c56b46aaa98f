"""Explaining the programs of a corpus."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from tqdm import tqdm

from amortize_cli.api.explaining.conflict import find_conflict
from amortize_cli.api.explaining.explanation import Explanation, explanation_of
from amortize_cli.api.explaining.members import Members
from amortize_cli.api.explaining.oracle import Oracle, exact_engine
from amortize_cli.api.explaining.rules import Rules
from amortize_cli.base.errors import InputError
from amortize_cli.formats.corpus.decode import place
from amortize_cli.formats.corpus.files import Corpus
from amortize_cli.formats.corpus.stated_programs import StatedProgram, stated_programs
from amortize_cli.problem.faults import Fault

KEPT_LAYOUTS = 256


class Explained(NamedTuple):
    place: str
    id: Any
    row: int  # in the whole corpus
    explanation: Explanation

    @property
    def json_id(self) -> str | float | None:
        is_number = isinstance(self.id, int | float) and math.isfinite(self.id)
        return self.id if self.id is None or is_number else str(self.id)


class CorpusExplainer:
    def __init__(self, corpus: Corpus, time_limit: float | None, skips_bad_rows: bool) -> None:
        self._corpus, self._time_limit, self._skips_bad_rows = corpus, time_limit, skips_bad_rows
        self._engine = exact_engine()
        self._rules: dict[Hashable, Rules] = {}
        self.examined = self.invalid = 0

    def explain(self, wanted_id: str | None, quiet: bool) -> Iterator[Explained]:
        """Yield each program of that id, or without one, each that is not proven feasible."""
        programs = stated_programs(self._corpus, wanted_id)
        hidden = quiet or wanted_id is not None or None
        for program in tqdm(
            programs, total=self._corpus.rows, delay=1, leave=False, disable=hidden
        ):
            rows, row = program.rows, program.row
            self.examined += 1
            try:
                found = self._explain(program, wanted_id is not None)
            except Fault as fault:
                if wanted_id is not None or not self._skips_bad_rows:
                    raise InputError(f"{place(rows.file, rows.chunk, row)}: {fault}") from fault
                self.invalid += 1
                continue
            if found is not None:
                where = place(rows.file, rows.chunk, row)
                yield Explained(where, rows.ids[row].as_py(), rows.first_row + row, found)

    def _explain(self, program: StatedProgram, is_wanted: bool) -> Explanation | None:
        if fault := program.rows.faults.get(program.row):
            raise fault
        rules = self._rules.pop(program.layout, None) or Rules(
            program.stated(), program.structure()
        )
        self._rules[program.layout] = rules
        if len(self._rules) > KEPT_LAYOUTS:
            del self._rules[next(iter(self._rules))]
        locks, masks = program.locks, program.masks
        if not is_wanted and rules.has_solution(locks, masks):
            return None
        members = Members(rules, locks, masks)
        conflict = find_conflict(Oracle(members, self._engine, self._time_limit))
        if not is_wanted and conflict.status == "feasible":
            return None
        row_names = program.row_names(rules.stated.height)
        return explanation_of(members, conflict, program.names(), row_names)
