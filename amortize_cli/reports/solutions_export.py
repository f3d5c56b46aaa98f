"""`amortize export table`: a run's solutions as CSV or JSON Lines, a batch at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from amortize_cli.base.arrow import from_strings, to_numpy
from amortize_cli.base.console import visible
from amortize_cli.base.files import published_output
from amortize_cli.base.streams import is_stream, open_stream
from amortize_cli.formats.solutions_reader import all_answers, solutions_schema
from amortize_cli.reports.cell_text import csv_cells, joined, json_objects


def export_table(solutions: Path, format: str, output: Path) -> int:
    """Return the number of rows written."""
    names, rows = solutions_schema(solutions).names, 0
    with _opened(output) as stream:

        def write(text: bytes | pa.Buffer) -> None:
            stream.write(visible(bytes(text).decode()).encode() if stream.isatty() else text)

        if format == "csv":
            write(_header(names).encode())
        for batch in all_answers(solutions):
            lines = _csv(batch) if format == "csv" else json_objects(names, batch.columns)
            write(_end_to_end(joined(lines, "\n")))
            rows += len(batch)
        stream.flush()
    return rows


@contextmanager
def _opened(output: Path) -> Iterator[BinaryIO]:
    """A pipe gets its rows at once, so that `head` need not wait for a million."""
    if is_stream(output):
        with open_stream(output) as stream:
            yield stream
    else:
        with published_output(output) as draft, draft.open("wb") as stream:
            yield stream


def _header(names: list[str]) -> str:
    pairs = zip(names, csv_cells(from_strings(names)).to_pylist(), strict=True)
    return ",".join(name if name.isidentifier() else quoted for name, quoted in pairs) + "\n"


def _csv(batch: pa.RecordBatch) -> pa.Array:
    parts = [part for column in batch.columns for part in (",", csv_cells(column))]
    return joined(*parts[1:])


def _end_to_end(lines: pa.Array) -> pa.Buffer:
    _, offsets, characters = lines.buffers()
    ends = to_numpy(pa.Array.from_buffers(pa.int64(), len(lines) + 1, [None, offsets]))
    return characters[: ends.item(-1)]
