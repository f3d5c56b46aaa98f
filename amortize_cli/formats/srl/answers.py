"""A run's answers, matched with the scores they came from and read as labelled spans."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from amortize_cli.base.arrow_files import parquet_reader
from amortize_cli.base.errors import InputError
from amortize_cli.formats.srl.constraints import Span
from amortize_cli.formats.srl.importer import METADATA_KEY, span_name
from amortize_cli.formats.srl.predicates import Predicate
from amortize_cli.formats.srl.records import Record, read_records
from amortize_cli.formats.srl.scores import ScoresTable

_MISMATCH = "pass the scores that this run's corpus was imported from, with the same options"

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class Answer:
    """The arguments chosen for a predicate, left to right; None if the run found no answer."""

    place: str
    predicate: Predicate
    status: str
    arguments: list[tuple[Span, str]] | None


def scores_of_run(
    run: Path, scores: Path, labels: Sequence[str] | None, null_label: str | None, inclusive: bool
) -> ScoresTable:
    """Open `scores` as the run's corpus was imported, unless the options say otherwise."""
    if not (run / "solutions.parquet").is_file():
        raise InputError(f"{run} has no solutions.parquet: name the folder of a finished run")
    recorded = _import_options(run)
    return ScoresTable(
        scores,
        labels or recorded.get("labels"),
        recorded.get("null_label") if null_label is None else null_label,
        inclusive or recorded.get("inclusive_ends", False),
    )


def _import_options(run: Path) -> dict[str, Any]:
    try:
        corpus = json.loads((run / "report.json").read_bytes())["corpus"]["files"][0]
        with parquet_reader(Path(corpus)) as file:
            return json.loads((file.schema_arrow.metadata or {})[METADATA_KEY])
    except (OSError, ValueError, LookupError, pa.ArrowException):
        # The corpus was moved, or made another way. `read_answers` notices a wrong reading.
        return {}


def read_answers(run: Path, table: ScoresTable) -> Iterator[Answer]:
    """Pair the rows of the run's solutions with those of `table`, checking that they belong."""
    path = run / "solutions.parquet"
    answered = sum(1 for _ in read_records(path, ["status"]))
    if answered != table.rows:
        raise InputError(
            f"{run} has {answered:,} answers but {table.path} has {table.rows:,} rows: {_MISMATCH}"
        )
    solutions = read_records(path, ["id", "status", "active", "active_names"])
    unanswered = 0
    for (place, predicate), (_, solution) in zip(table, solutions, strict=True):
        if str(solution["id"]) != str(predicate.id):
            raise InputError(
                f"{place}: the id is {predicate.id}, but {solution['id']} in the run: {_MISMATCH}"
            )
        arguments = None
        if solution["active"] is None:
            unanswered += 1
        else:
            arguments = _arguments(solution, predicate, table, place)
        yield Answer(place, predicate, solution["status"], arguments)
    if unanswered:
        logger.warning("%d predicates have no answer in %s, so no arguments", unanswered, run)


def _arguments(
    solution: Record, predicate: Predicate, table: ScoresTable, place: str
) -> list[tuple[Span, str]]:
    labels, spans = table.labels, predicate.spans
    chosen = [divmod(variable, len(labels)) for variable in solution["active"]]
    fits = {candidate for candidate, _ in chosen} == set(range(len(spans)))
    if fits and solution.get("active_names") is not None:
        names = [span_name(labels.names[label], spans[candidate]) for candidate, label in chosen]
        fits = names == solution["active_names"]
    if not fits:
        raise InputError(
            f"{place}: the run's answer is for other candidates or labels: {_MISMATCH}"
        )
    return sorted((spans[c], labels.names[label]) for c, label in chosen if label != labels.null)
