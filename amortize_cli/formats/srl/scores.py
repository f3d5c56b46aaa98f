"""A table of scored argument candidates, with one predicate a row."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from amortize_cli.base.errors import InputError
from amortize_cli.formats.column_names import describe_ignored
from amortize_cli.formats.srl.headers import ignored_names
from amortize_cli.formats.srl.labels import LabelSet
from amortize_cli.formats.srl.predicates import COLUMNS, Predicate, parse_predicate, score_keys
from amortize_cli.formats.srl.records import is_parquet, lower_keys, parquet_schema, read_records
from amortize_cli.structures.roles import respell

logger = logging.getLogger(__name__)


@contextmanager
def errors_at(place: object) -> Iterator[None]:
    """Put the file and row in front of the message of bad input."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


class ScoresTable:
    """Surveys a file once for what all its rows share, then yields them one at a time.

    The labels come from `labels`, else a `labels` column, else Parquet metadata of that name,
    else the keys of the scores.
    """

    def __init__(
        self,
        path: Path,
        labels: Sequence[str] | None = None,
        null_label: str | None = None,
        inclusive_ends: bool = False,
    ) -> None:
        self.path = path
        self.inclusive_ends = inclusive_ends
        self.rows = 0
        self.has_gold = False
        self.has_lemmas = False
        self.id_type = pa.int64()
        self.dtype: type = np.float64
        stored = self._inspect_schema() if is_parquet(path) else None
        ignored = ignored_names(path)
        found = self._survey(want_keys=labels is None and stored is None)
        if not self.rows:
            raise InputError(f"{path} has no rows: write one for each predicate")
        with errors_at(path):
            self.labels = LabelSet(labels or found or stored or (), null_label)
        for warning in describe_ignored(dict.fromkeys(ignored, str(path))):
            logger.warning(warning)

    def __iter__(self) -> Iterator[tuple[str, Predicate]]:
        """Yield each row's place, for messages, and its predicate."""
        for row, (place, record) in enumerate(read_records(self.path, COLUMNS)):
            with errors_at(place):
                predicate = parse_predicate(record, row, self.labels, self.inclusive_ends)
            yield place, predicate

    def _inspect_schema(self) -> list[str] | None:
        """Check the columns, note the width of the scores, and return labels in the metadata."""
        schema = parquet_schema(self.path)
        types = lower_keys({field.name: field.type for field in schema})
        missing = [name for name in ("starts", "ends", "scores") if name not in types]
        if missing and "candidates" not in types:
            raise InputError(
                f"{self.path} has no column `{missing[0]}`: a scores table needs `starts`, "
                f"`ends` and `scores`, or `candidates`, and this has {', '.join(schema.names):.200}"
            )
        kind = types.get("scores")
        while hasattr(kind, "value_type"):
            kind = kind.value_type  # type: ignore[union-attr]
        if kind in (pa.float16(), pa.float32()):
            self.dtype = np.float32
        stored = (schema.metadata or {}).get(b"labels")
        with errors_at(f"{self.path}, metadata"):
            return None if stored is None else _label_list(stored)

    def _survey(self, want_keys: bool) -> list[str]:
        """Count the rows, and return the labels that they list or that key their scores."""
        columns = ["id", "predicate", "labels", "gold", "gold_labels"]
        if want_keys:
            columns += ["candidates", "scores"]
        listed: list[str] = []
        keys: set[str] = set()
        for place, record in read_records(self.path, columns):
            self.rows += 1
            self.has_lemmas |= record.get("predicate") is not None
            self.has_gold |= any(record.get(name) is not None for name in ("gold", "gold_labels"))
            row_id = record.get("id")
            if row_id is not None and not (type(row_id) is int and -(2**63) <= row_id < 2**63):
                self.id_type = pa.string()
            with errors_at(place):
                if record.get("labels") is not None:
                    own = _label_list(record["labels"])
                    if listed and own != listed:
                        raise InputError("`labels` differs from earlier rows: use one list for all")
                    listed = own
                elif want_keys and not listed:
                    keys |= score_keys(record)
        if want_keys and self.rows and not listed and not keys:
            raise InputError(
                f"{self.path} has no scores: add `candidates`, or `starts`, `ends` and `scores`"
            )
        # Sorted, so that files with the same labels share their classes in the cache.
        return listed or sorted({respell(key): key for key in sorted(keys)}.values())


def _label_list(value: Any) -> list[str]:
    try:
        labels = json.loads(value) if isinstance(value, bytes) else value
    except ValueError:
        labels = None
    if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
        raise InputError('`labels` must be a list of strings, such as ["A0", "A1", "O"]')
    return labels
