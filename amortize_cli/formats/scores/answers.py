"""A run's answers, row by row beside the scores that its corpus was imported from."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol, TypeVar

from amortize_cli.base.errors import InputError
from amortize_cli.formats.parquet_file import ParquetFile
from amortize_cli.formats.run_layout import RANK, REPORT, is_ranked
from amortize_cli.formats.scores.records import Record, read_records
from amortize_cli.formats.scores.survey import Survey
from amortize_cli.formats.solutions_reader import best_answers, solutions_of, solutions_schema

MISMATCH = "pass the scores that this run's corpus was imported from, with the same options"


class _HasId(Protocol):
    @property
    def id(self) -> str | int: ...


Row = TypeVar("Row", bound=_HasId)


def import_options(run: Path, metadata_key: bytes) -> dict[str, Any]:
    """Return what an importer noted in the run's corpus, so that `export` needs no options."""
    solutions_of(run)
    try:
        corpus = json.loads((run / REPORT).read_bytes())["corpus"]["files"][0]
        return json.loads((ParquetFile(Path(corpus)).schema.metadata or {})[metadata_key])
    except (OSError, ValueError, LookupError):
        # The corpus was moved, or made another way. The answers then have to fit the scores.
        return {}


def with_solutions(
    run: Path, table: Survey, rows: Iterable[tuple[str, Row]]
) -> Iterator[tuple[str, Row, Record]]:
    """Add its best solution to each place and row of `table`, checking that they belong."""
    path = solutions_of(run)
    answered = sum(map(len, best_answers(path, "status")))
    if answered != table.rows:
        raise InputError(
            f"{run} has {answered:,} answers but {table.path} has {table.rows:,} rows: {MISMATCH}"
        )
    ranks = [RANK] if is_ranked(solutions_schema(path).names) else []
    records = read_records(path, ["id", "status", "active", "active_names", *ranks])
    solutions = (record for _, record in records if record.get(RANK, 1) == 1)
    for (place, row), solution in zip(rows, solutions, strict=True):
        if str(solution["id"]) != str(row.id):
            raise InputError(
                f"{place}: the id is {row.id}, but {solution['id']} in the run: {MISMATCH}"
            )
        yield place, row, solution
