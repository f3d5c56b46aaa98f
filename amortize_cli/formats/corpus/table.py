"""The table of constraints that serves a corpus which holds none."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from amortize_cli.base.arrow import presence
from amortize_cli.base.errors import InputError
from amortize_cli.formats.corpus import columns
from amortize_cli.formats.corpus.decode import Rows, decode_matrices, place, sign_of
from amortize_cli.formats.corpus.files import CorpusFile
from amortize_cli.formats.corpus.source import Chunk
from amortize_cli.formats.corpus.vocabulary import TABLE
from amortize_cli.problem.faults import Fault
from amortize_cli.problem.layouts import Ragged


class Entry(NamedTuple):
    matrices: dict[str, Ragged]
    row: int
    sign: float
    constant: float
    structure: str | None = None
    chunk: Chunk | None = None  # that holds its row


class ConstraintTable:
    """The file that --constraints names: one row for each class_key, held in memory."""

    def __init__(self, file: CorpusFile) -> None:
        self.name = file.source.name
        self._entries: dict[str | None, Entry] = {}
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
                    self._add(texts[code], Entry(matrices, row, sign, constant, structure, chunk))
            except Fault as fault:
                raise InputError(f"{place(self.name, chunk, row)}: {fault}") from fault

    def _add(self, key: str | None, entry: Entry) -> None:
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
        entries = [self._entries.get(key, Entry({}, 0, 1.0, 0.0)) for key in rows.key_texts]
        for name, values, by_key in (
            ("sense", rows.signs, [entry.sign for entry in entries]),
            ("offset", rows.constants, [entry.constant for entry in entries]),
        ):
            stated = presence(columns.plain(rows.chunk.columns.get(name, pa.nulls(len(rows)))))
            if stated is not None:
                values[~stated] = np.array(by_key)[rows.key_codes[~stated]]

    def entry(self, key: str | None) -> Entry:
        if (entry := self._entries.get(key)) is None:
            raise Fault("class_key", f"{key!r} is not in {self.name}; add a row for it there")
        return entry
