"""Counting a corpus's classes, keys and bad rows as it streams by."""

from __future__ import annotations

from collections import Counter

import numpy as np

from amortize_cli.formats.corpus.decode import Rows
from amortize_cli.reports.input_sizes import RulerSearch
from amortize_cli.schedule.batch import Batch
from amortize_cli.structures.base import Structure, Structured

# Beyond this many classes, or pairs of a key and a class, the counts become lower limits.
MAX_TRACKED = 200_000
MAX_KEY_CHARACTERS = 60


class Census:
    def __init__(self, max_tracked: int = MAX_TRACKED) -> None:
        self.instances_by_size: Counter[int] = Counter()
        self.classes_by_size: Counter[int] = Counter()
        self.instances_by_class: Counter[bytes] = Counter()
        self.classes_by_key: Counter[int] = Counter()
        self.instances_by_key: Counter[int] = Counter()
        self.split_key_names: dict[int, str] = {}
        self.faults_by_column: Counter[str] = Counter()
        self.lengths_by_structure: dict[Structure, Counter[int]] = {}
        self.with_own_rows: Counter[Structure] = Counter()
        self.rulers = RulerSearch()
        self.first_fault: str | None = None
        self.classes_complete = self.keys_complete = True
        self.sharing_a_matrix = 0
        self._pairs: set[int] = set()
        self._max_tracked = max_tracked

    def add(self, rows: Rows, batch: Batch) -> None:
        if rows.faults:
            self.faults_by_column.update(fault.column or "row" for fault in rows.faults.values())
            self.first_fault = self.first_fault or str(rows.first_error())
        self.sharing_a_matrix += batch.count_sharing()
        codes = dict(zip(rows.key_hashes().tolist(), rows.key_codes.tolist(), strict=True))
        for constraints, keys in batch.keys_by_class():
            if constraints.fingerprint not in self.instances_by_class:
                self.rulers.add(constraints)
            self._add_class(constraints.fingerprint, constraints.variables, len(keys))
            if isinstance(constraints, Structured):
                self._add_structured(constraints, len(keys))
            for key, instances in Counter(keys[np.flatnonzero(keys)].tolist()).items():
                name = rows.key_texts[codes[key]] or ""
                self._add_key(key, name, constraints.fingerprint, instances)

    def _add_class(self, fingerprint: bytes, variables: int, instances: int) -> None:
        self.instances_by_size[variables] += instances
        if fingerprint not in self.instances_by_class:
            if len(self.instances_by_class) == self._max_tracked:
                self.classes_complete = False
                return
            self.classes_by_size[variables] += 1
        self.instances_by_class[fingerprint] += instances

    def _add_structured(self, own: Structured, instances: int) -> None:
        if self.classes_complete or own.structure in self.lengths_by_structure:
            self.lengths_by_structure.setdefault(own.structure, Counter())[own.length] += instances
            self.with_own_rows[own.structure] += instances * (own.own_rows is not None)

    def _add_key(self, key: int, name: str, fingerprint: bytes, instances: int) -> None:
        if (pair := key ^ int.from_bytes(fingerprint[:8], signed=True)) not in self._pairs:
            if len(self._pairs) == self._max_tracked:
                self.keys_complete = False
                return
            self._pairs.add(pair)
            self.classes_by_key[key] += 1
            if self.classes_by_key[key] == 2:
                self.split_key_names[key] = name[:MAX_KEY_CHARACTERS]
        self.instances_by_key[key] += instances
