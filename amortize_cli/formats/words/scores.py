"""From a block's `scores`, however they are nested, to objectives of the right shape."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from amortize_cli.base.errors import InputError
from amortize_cli.base.limits import MAX_VARIABLES
from amortize_cli.formats.corpus.columns import numbers, unnest
from amortize_cli.formats.scores.cells import as_list, errors_at
from amortize_cli.formats.scores.records import Block
from amortize_cli.formats.words.lists import ABSENT, lists_of
from amortize_cli.problem.faults import Fault
from amortize_cli.structures import Tags, Tree

JOINED = -1


class _Stored(NamedTuple):
    values: np.ndarray
    sizes: np.ndarray  # by row
    heights: np.ndarray  # by row: its number of vectors, or JOINED if it has but numbers
    is_ragged: np.ndarray


def read_scores(block: Block, structure: Tags | Tree, dtype: type) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores end to end, in a new array, and each row's number of words."""
    values, sizes, heights, is_ragged = _from_arrow(block) or _from_cells(block, structure)
    lengths = heights.copy()
    for size in np.unique(sizes[heights == JOINED]).tolist():
        lengths[(heights == JOINED) & (sizes == size)] = structure.length_of(size) or 0
    needed = np.array([structure.variables(length) for length in lengths.tolist()])
    block.refuse(
        is_ragged | (sizes != needed),
        lambda row: _misshapen(structure, sizes.item(row), heights.item(row), is_ragged[row]),
    )
    block.refuse(
        sizes > MAX_VARIABLES,
        lambda row: (
            f"{sizes[row]:,} scores pass the limit of {MAX_VARIABLES:,}: split the sentence"
        ),
    )
    return values.astype(dtype), lengths


def _from_arrow(block: Block) -> _Stored | None:
    """Return None unless the column holds nothing but lists of numbers."""
    if not isinstance(block.columns.get("scores"), pa.Array):
        return None
    entries, counts = lists_of(block, "scores")
    if (counts == ABSENT).any():
        return None
    with suppress(Fault):
        joined = numbers("scores", entries, np.nan)
        heights = np.full(block.size, _tensor_height(block))
        return _Stored(joined, counts, heights, np.zeros(block.size, bool))
    with suppress(Fault):
        inner, offsets, _ = unnest("scores", entries)
        sizes = np.diff(offsets[np.append(0, counts.cumsum())])
        owners = np.repeat(np.arange(block.size), counts)
        uneven = owners[np.diff(offsets) * counts[owners] != sizes[owners]]
        is_ragged = np.bincount(uneven, minlength=block.size) > 0
        return _Stored(numbers("scores", inner, np.nan), sizes, counts, is_ragged)
    return None


def _tensor_height(block: Block) -> int:
    """Arrow stores a tensor as one list, and its shape in the column's type."""
    kind = block.columns["scores"].type
    if not isinstance(kind, pa.FixedShapeTensorType) or len(kind.shape) == 1:
        return JOINED
    if len(kind.shape) > 2 or kind.permutation not in (None, [0, 1]):
        problem = "`scores` is a tensor with other axes than words and their scores"
        raise InputError(f"{block.place(0)}: {problem}: write it as lists, one for each word")
    return kind.shape[0]


def _from_cells(block: Block, structure: Tags | Tree) -> _Stored:
    matrices = []
    for row, cell in enumerate(block.cells("scores")):
        with errors_at(block.place(row)):
            matrices.append(_matrix(as_list(cell, "scores"), structure))
    return _Stored(
        np.concatenate(matrices, axis=None),
        np.array([matrix.size for matrix in matrices]),
        np.array([len(matrix) if matrix.ndim == 2 else JOINED for matrix in matrices]),
        np.zeros(block.size, bool),
    )


def _matrix(cell: Any, structure: Tags | Tree) -> np.ndarray:
    if isinstance(structure, Tags) and len(cell) and isinstance(cell[0], dict):
        cell = [_keyed(vector, structure.labels) for vector in cell]
    try:
        matrix = np.asarray(cell, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"`scores` is ragged or holds text: {_expected(structure)}") from error
    if matrix.ndim > 2:
        raise InputError(f"`scores` has shape {matrix.shape}: {_expected(structure)}")
    return matrix


def _keyed(scores: Any, labels: tuple[str, ...]) -> list[Any]:
    """A label without a score is ruled out for this word."""
    if not isinstance(scores, dict):
        raise InputError("some scores are keyed by label and some are not: key them all")
    if unknown := scores.keys() - labels:
        raise InputError(
            f"label {min(unknown)!r} has a score but is not listed: add it to the labels"
        )
    return [scores.get(label, -np.inf) for label in labels]


def _misshapen(structure: Tags | Tree, size: int, height: int, is_ragged: bool) -> str:
    if is_ragged:
        return f"`scores` is ragged: {_expected(structure)}"
    shape = (size,) if height == JOINED else (height, size // height)
    remedy = _expected(structure)
    if isinstance(structure, Tree) and shape == (height, height):
        remedy += "; drop the root's own row, or add the root's column"
    return f"`scores` has shape {shape}: {remedy}"


def _expected(structure: Tags | Tree) -> str:
    if isinstance(structure, Tags):
        return f"give each word a number for each of the {len(structure.labels):,} labels"
    return "give each of n words n + 1 numbers, for the root and then each word as its head"
