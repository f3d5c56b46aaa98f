"""The names of the measures of quality, and their figures. Light enough for every command."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

F1, SPAN_F1, ACCURACY, UAS = METRICS = "F1", "Span F1", "Accuracy", "UAS"
MIXED = "Mixed"


class Matches(NamedTuple):
    """Counts of items: variables, spans or words. They add up over batches and workers."""

    scored_rows: int
    correct: int
    predicted: int
    wanted: int

    def as_counts(self, metric: str) -> dict[str, int]:
        return dict(zip(_keys(metric), self, strict=True))

    def percent(self, part: int, whole: int) -> float:
        # Predicting nothing is right exactly when nothing is wanted.
        return 100 * part / whole if whole else 100.0 * (self.predicted == self.wanted)

    def figures(self, metric: str) -> dict[str, float]:
        _, correct, predicted, wanted = self
        if metric in (ACCURACY, UAS):
            return {"f1": self.percent(correct, wanted)}
        return {
            "precision": self.percent(correct, predicted),
            "recall": self.percent(correct, wanted),
            "f1": self.percent(2 * correct, predicted + wanted),
        }


def quality(counts: Counter[str]) -> dict[str, Any]:
    """Return the keys of `report.json`. Unlike measures are never pooled into one figure."""
    matches = {name: Matches(*(counts[key] for key in _keys(name))) for name in METRICS}
    found = {name: own.figures(name) for name, own in matches.items() if own.scored_rows}
    metric = MIXED if len(found) > 1 else next(iter(found), None)
    return {
        **dict.fromkeys(("precision", "recall", "f1")),
        **found.get(metric or "", {}),
        "metric": metric,
        "metrics": {name: figures["f1"] for name, figures in found.items()},
    }


def _keys(metric: str) -> list[str]:
    """Those of F1 are as in the checkpoints of earlier releases."""
    return [field if metric == F1 else f"{metric}:{field}" for field in Matches._fields]
