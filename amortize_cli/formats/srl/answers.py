"""A run's answers, matched with the scores they came from and read as labelled spans."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from amortize_cli.base.errors import InputError
from amortize_cli.formats.scores.answers import MISMATCH, import_options, with_solutions
from amortize_cli.formats.scores.records import Record
from amortize_cli.formats.srl.constraints import Span
from amortize_cli.formats.srl.importer import METADATA_KEY, span_name
from amortize_cli.formats.srl.predicates import Predicate
from amortize_cli.formats.srl.scores import ScoresTable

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
    recorded = import_options(run, METADATA_KEY)
    return ScoresTable(
        scores,
        labels or recorded.get("labels"),
        recorded.get("null_label") if null_label is None else null_label,
        inclusive or recorded.get("inclusive_ends", False),
    )


def read_answers(run: Path, table: ScoresTable) -> Iterator[Answer]:
    """Pair the rows of the run's solutions with those of `table`, checking that they belong."""
    unanswered = 0
    for place, predicate, solution in with_solutions(run, table, table):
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
        raise InputError(f"{place}: the run's answer is for other candidates or labels: {MISMATCH}")
    return sorted((spans[c], labels.names[label]) for c, label in chosen if label != labels.null)
