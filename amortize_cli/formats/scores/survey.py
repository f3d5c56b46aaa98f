"""One pass over a scores table for what all its rows share."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from amortize_cli.base.errors import InputError
from amortize_cli.formats.column_names import describe_ignored
from amortize_cli.formats.parquet_file import ParquetFile, is_parquet
from amortize_cli.formats.scores.cells import errors_at
from amortize_cli.formats.scores.headers import Headers, ignored_in_lines, ignored_in_schema
from amortize_cli.formats.scores.labels import label_list
from amortize_cli.formats.scores.records import Block, Record, lower_keys, read_blocks

logger = logging.getLogger(__name__)


class Layout(NamedTuple):
    """One kind of scores table."""

    row: str  # what a row holds
    headers: Headers
    score_columns: tuple[tuple[str, ...], ...]  # any one of these sets will do
    gold_columns: tuple[str, ...]
    # Gives the labels by which a row's scores are keyed. None if the table has no labels.
    score_keys: Callable[[Record], set[str]] | None

    @property
    def needed(self) -> str:
        return ", or ".join(" and ".join(f"`{n}`" for n in own) for own in self.score_columns)


class Survey:
    """The labels come from `labels`, else a `labels` column, else Parquet metadata of that name,
    else the keys of the scores.
    """

    def __init__(self, path: Path, layout: Layout, labels: Sequence[str] | None) -> None:
        self.path, self._layout = path, layout
        self.rows, self.has_gold, self.has_lemmas = 0, False, False
        self.id_type = pa.int64()
        self.dtype: type = np.float64
        self._listed: list[str] = []
        self._keys: set[str] = set()
        self._ignored: dict[str, None] = {}
        stored = self._inspect_schema() if is_parquet(path) else None
        want_keys = layout.score_keys is not None and labels is None and stored is None
        self._survey(want_keys)
        if not self.rows:
            raise InputError(f"{path} has no rows: write one for each {layout.row}")
        if want_keys and not self._listed and not self._keys:
            raise InputError(f"{path} has no scores: add {layout.needed}")
        # Sorted, so that files with the same labels share their classes in the cache.
        self.label_names = list(labels or self._listed or stored or sorted(self._keys))
        self.labels_are_keys = bool(self._keys) and not self._listed

    def warn_of_ignored(self) -> None:
        for warning in describe_ignored(dict.fromkeys(self._ignored, str(self.path))):
            logger.warning(warning)

    def _inspect_schema(self) -> list[str] | None:
        """Check the columns, note the width of the scores, and return labels in the metadata."""
        schema = ParquetFile(self.path).schema
        types = lower_keys({field.name: field.type for field in schema})
        missing = [
            [name for name in own if name not in types] for own in self._layout.score_columns
        ]
        if all(missing):
            raise InputError(
                f"{self.path} has no column `{missing[0][0]}`: a scores table needs "
                f"{self._layout.needed}, and this has {', '.join(schema.names):.200}"
            )
        self._ignored = ignored_in_schema(self.path, schema, self._layout.headers)
        kind = types.get("scores")
        while (
            inner := getattr(kind, "storage_type", getattr(kind, "value_type", None))
        ) is not None:
            kind = inner
        if kind in (pa.float16(), pa.float32()):
            self.dtype = np.float32
        stored = (schema.metadata or {}).get(b"labels")
        with errors_at(f"{self.path}, metadata"):
            return None if stored is None or not self._layout.score_keys else label_list(stored)

    def _survey(self, want_keys: bool) -> None:
        layout = self._layout
        labelling = ["labels"] if layout.score_keys else []
        labelling += [name for own in layout.score_columns for name in own] * want_keys
        for block in read_blocks(self.path, ["id", "predicate", *layout.gold_columns, *labelling]):
            self._ignored |= ignored_in_lines(block, layout.headers)
            self.rows += block.size
            self.has_lemmas |= block.has("predicate")
            self.has_gold |= any(map(block.has, layout.gold_columns))
            if not all(map(_is_absent_or_int64, block.cells("id"))):
                self.id_type = pa.string()
            if block.has("labels"):
                self._note_lists(block)
            if want_keys and not self._listed:
                self._note_keys(block, labelling)

    def _note_lists(self, block: Block) -> None:
        for place, record in block.records(["labels"]):
            if record["labels"] is None or record["labels"] == self._listed:
                continue
            with errors_at(place):
                own = label_list(record["labels"])
                if self._listed and own != self._listed:
                    raise InputError(
                        "`labels` differs from earlier rows: use one list for all, and put "
                        "reference labels in `gold`"
                    )
            self._listed = own

    def _note_keys(self, block: Block, columns: Collection[str]) -> None:
        assert self._layout.score_keys is not None
        for place, record in block.records(columns):
            with errors_at(place):
                self._keys |= self._layout.score_keys(record)


def keys_of(vectors: Sequence[object]) -> set[str]:
    """Return the labels by which these scores are keyed."""
    if len(vectors) and not isinstance(vectors[0], dict):
        raise InputError(
            "nothing says which label each score is for: pass --labels with the labels in the "
            "order of the scores, or key the scores by label"
        )
    return {key for vector in vectors if isinstance(vector, dict) for key in vector}


def _is_absent_or_int64(value: object) -> bool:
    return value is None or (type(value) is int and -(2**63) <= value < 2**63)
