"""A table of scored argument candidates, with one predicate a row."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from amortize_cli.formats.scores.cells import errors_at
from amortize_cli.formats.scores.records import read_records
from amortize_cli.formats.scores.survey import Layout, Survey
from amortize_cli.formats.srl.headers import HEADERS
from amortize_cli.formats.srl.labels import LabelSet
from amortize_cli.formats.srl.predicates import COLUMNS, Predicate, parse_predicate, score_keys
from amortize_cli.structures.roles import respell

_SCORE_COLUMNS = ("starts", "ends", "scores"), ("candidates",)
_LAYOUT = Layout("predicate", HEADERS, _SCORE_COLUMNS, ("gold", "gold_labels"), score_keys)


class ScoresTable(Survey):
    """Surveys a file once for what all its rows share, then yields them one at a time."""

    def __init__(
        self,
        path: Path,
        labels: Sequence[str] | None = None,
        null_label: str | None = None,
        inclusive_ends: bool = False,
    ) -> None:
        super().__init__(path, _LAYOUT, labels)
        self.inclusive_ends, names = inclusive_ends, self.label_names
        if self.labels_are_keys:  # Each row may spell a role its own way.
            names = sorted({respell(key): key for key in names}.values())
        with errors_at(path):
            self.labels = LabelSet(names, null_label)
        self.warn_of_ignored()

    def __iter__(self) -> Iterator[tuple[str, Predicate]]:
        """Yield each row's place, for messages, and its predicate."""
        for row, (place, record) in enumerate(read_records(self.path, COLUMNS)):
            with errors_at(place):
                predicate = parse_predicate(record, row, self.labels, self.inclusive_ends)
            yield place, predicate
