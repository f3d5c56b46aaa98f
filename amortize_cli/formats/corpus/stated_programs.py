"""A corpus's programs one by one, with their rows as the file states them."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from amortize_cli.base.errors import InputError
from amortize_cli.formats.corpus import columns
from amortize_cli.formats.corpus.classify import Classifier
from amortize_cli.formats.corpus.decode import COLUMNS, ROW_NAMES, Rows, decode
from amortize_cli.formats.corpus.files import Corpus
from amortize_cli.formats.corpus.source import Chunk
from amortize_cli.formats.corpus.table import Entry
from amortize_cli.problem.faults import Fault
from amortize_cli.problem.layouts import layout_keys
from amortize_cli.problem.stated import Stated
from amortize_cli.structures.base import Structured
from amortize_cli.structures.names import structure_named


class StatedProgram(NamedTuple):
    rows: Rows
    row: int
    layout: Hashable  # equal only for equal constraints
    classifier: Classifier

    @property
    def objective(self) -> np.ndarray:
        values, offsets, _ = self.rows.objective
        return values[offsets.item(self.row) : offsets.item(self.row + 1)]

    @property
    def locks(self) -> np.ndarray:
        own = None if self.rows.required is None else self.rows.required.row(self.row)
        return np.zeros(0, np.int64) if own is None else own

    @property
    def masks(self) -> np.ndarray:
        return (self.objective == -np.inf * self.rows.signs.item(self.row)).nonzero()[0]

    def stated(self) -> Stated:
        own = self.classifier.stated(self.rows, self.row)
        return own or Stated.without_rows(len(self.objective))

    def structure(self) -> Structured | None:
        text = self.rows.structure_texts[self.rows.structure_codes.item(self.row)]
        text = text or ((entry := self._in_table()) and entry.structure) or None
        return structure_named(text).of_size(len(self.objective)) if text else None

    def names(self) -> list[str | None] | None:
        return _texts(self.rows.chunk, "names", self.row)

    def row_names(self, height: int) -> list[str | None] | None:
        names = _texts(self.rows.chunk, ROW_NAMES, self.row)
        if names is None and (entry := self._in_table()) and entry.chunk:
            names = _texts(entry.chunk, ROW_NAMES, entry.row)
        if names is not None and len(names) != height:
            raise Fault(ROW_NAMES, f"{len(names)} names for {height} rows; give one each")
        return names

    def _in_table(self) -> Entry | None:
        table = self.classifier.table
        return table.entry(self.classifier.class_key(self.rows, self.row)) if table else None


def stated_programs(corpus: Corpus, wanted_id: str | None) -> Iterator[StatedProgram]:
    """Yield all programs, or those of one id. A bad one is in its `rows.faults`."""
    classifier = Classifier(corpus.constraints)
    wanted = (*COLUMNS, ROW_NAMES, *(["class_key"] if corpus.constraints else []))
    for file in corpus.files:
        for chunk in file.chunks(0, file.source.rows, wanted):
            rows = decode(file.source.name, chunk, file.first_row + chunk.start)
            is_wanted = np.ones(len(rows), bool) if wanted_id is None else _has_id(rows, wanted_id)
            if not len(chosen := is_wanted.nonzero()[0]):
                continue
            # As in a run, this finds the bad rows, and gives each row its class's sense.
            classifier.batch(rows, (~is_wanted).nonzero()[0])
            layouts = layout_keys(np.diff(rows.objective.offsets)[chosen], rows.matrices, chosen)
            for row, layout in zip(chosen.tolist(), layouts, strict=True):
                key = rows.key_texts[rows.key_codes.item(row)]
                text = rows.structure_texts[rows.structure_codes.item(row)]
                yield StatedProgram(rows, row, (layout, key, text), classifier)


def _has_id(rows: Rows, wanted: str) -> np.ndarray:
    """An id is as Python prints it, or as a table does: 7.0 is also 7."""
    try:
        ids = rows.ids.to_pylist()
    except ValueError as error:
        raise InputError(f"{rows.file}: column 'id' is not UTF-8; write it again") from error
    spellings = ((str(one), str(one).removesuffix(".0" * (type(one) is float))) for one in ids)
    return np.array([wanted in own for own in spellings], bool)


def _texts(chunk: Chunk, name: str, row: int) -> list[str | None] | None:
    if name not in chunk.columns:
        return None
    elements, _, present = columns.unnest(name, chunk.columns[name].slice(row, 1))
    codes, texts = columns.categories(name, elements)
    return [texts[code] for code in codes.tolist()] if present is None else None
