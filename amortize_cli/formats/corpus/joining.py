"""Joining small chunks, as each batch costs a checkpoint and a visit to each of its classes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import pyarrow as pa

from amortize_cli.formats.corpus.source import Chunk, Piece, Source

# Joining copies, which larger chunks do not repay.
SMALL_BYTES, JOINED_BYTES = 2 << 20, 16 << 20


def joined(
    chunks: Iterable[tuple[Source, Chunk]], across_files: bool, however_large: bool
) -> Iterator[tuple[Source, Chunk]]:
    """Join consecutive chunks of equal types. The rows are numbered on from the first one's."""
    held: list[tuple[Source, Chunk]] = []
    types, rows_left, bytes_left = None, 0.0, 0.0
    for source, chunk in chunks:
        columns = [*chunk.columns.items(), *chunk.kept.items()]
        own_types = [(name, column.type) for name, column in columns]
        size = 0 if however_large else sum(own.get_total_buffer_size() for _, own in columns)
        fits = chunk.size <= rows_left and size <= min(bytes_left, SMALL_BYTES)
        if held and not (fits and own_types == types and (across_files or source is held[0][0])):
            yield from _join(held)
            held = []
        if not held:
            types, bytes_left = own_types, JOINED_BYTES
            rows_left = math.inf if however_large else source.batch_rows
        held.append((source, chunk))
        rows_left, bytes_left = rows_left - chunk.size, bytes_left - size
        if size > SMALL_BYTES or rows_left <= 0:
            yield from _join(held)
            held = []
    yield from _join(held)


def _join(held: list[tuple[Source, Chunk]]) -> list[tuple[Source, Chunk]]:
    if len(held) < 2:
        return held
    (first_source, first), chunks = held[0], [chunk for _, chunk in held]
    try:
        columns = {n: pa.concat_arrays([c.columns[n] for c in chunks]) for n in first.columns}
        kept = {n: pa.concat_arrays([c.kept[n] for c in chunks]) for n in first.kept}
    except pa.ArrowException:  # Some dictionaries cannot be merged.
        return held
    size, faults, pieces = 0, {}, []
    for source, chunk in held:
        faults.update({size + row: fault for row, fault in chunk.faults.items()})
        pieces.append(Piece(first.start + size, source.name, chunk.start, chunk.lines))
        size += chunk.size
    return [(first_source, Chunk(first.start, size, columns, kept, faults, pieces=pieces))]
