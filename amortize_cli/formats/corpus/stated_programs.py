"""A corpus's programs one by one, with their rows as the file states them."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from amortize_cli.base.errors import InputError
from amortize_cli.formats.corpus import columns
from amortize_cli.formats.corpus.classify import Classifier
from amortize_cli.formats.corpus.decode import COLUMNS, ROW_NAMES, Rows, decode, decode_matrices
from amortize_cli.formats.corpus.files import Corpus
from amortize_cli.formats.corpus.source import Chunk
from amortize_cli.formats.corpus.vocabulary import TABLE
from amortize_cli.problem.faults import Fault
from amortize_cli.problem.layouts import Ragged, layout_keys
from amortize_cli.problem.stated import Stated
from amortize_cli.structures.base import Structured
from amortize_cli.structures.names import structure_named


class _Source(NamedTuple):
    """A row that states constraints: of the corpus, or of the table of --constraints."""

    chunk: Chunk
    matrices: dict[str, Ragged]
    row: int
    structure: str | None


class StatedProgram(NamedTuple):
    rows: Rows
    row: int
    layout: Hashable  # equal only for equal constraints
    sources: list[_Source]  # a later one's columns replace an earlier one's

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
        arrays = {
            name: values
            for source in self.sources
            for name, column in source.matrices.items()
            if (values := column.row(source.row)) is not None
        }
        variables = len(self.objective)
        return Stated.in_columns(variables, arrays) if arrays else Stated.without_rows(variables)

    def structure(self) -> Structured | None:
        text = next((source.structure for source in self.sources if source.structure), None)
        return structure_named(text).of_size(len(self.objective)) if text else None

    def names(self) -> list[str | None] | None:
        return _texts(self.rows.chunk, "names", self.row)

    def row_names(self, height: int) -> list[str | None] | None:
        for source in reversed(self.sources):
            if (names := _texts(source.chunk, ROW_NAMES, source.row)) is not None:
                if len(names) != height:
                    raise Fault(ROW_NAMES, f"{len(names)} names for {height} rows; give one each")
                return names
        return None


def stated_programs(corpus: Corpus, wanted_id: str | None) -> Iterator[StatedProgram]:
    """Yield all programs, or those of one id. A bad one is in its `rows.faults`."""
    classifier, table = Classifier(corpus.constraints), dict(_table(corpus))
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
                own = _Source(chunk, rows.matrices, row, text)
                sources = [table[key], own] if key in table else [own]
                yield StatedProgram(rows, row, (layout, key, text), sources)


def _table(corpus: Corpus) -> Iterator[tuple[str | None, _Source]]:
    file = corpus.constraints
    for chunk in file.chunks(0, file.source.rows, TABLE.own) if file else ():
        found, matrices = chunk.columns, decode_matrices(chunk.columns)
        codes, keys = columns.categories("class_key", found["class_key"])
        kinds, texts = columns.categories("structure", found.get("structure", pa.nulls(chunk.size)))
        for row, code in enumerate(codes.tolist()):
            yield keys[code], _Source(chunk, matrices, row, texts[kinds[row]])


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
