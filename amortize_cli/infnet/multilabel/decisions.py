"""From relaxed outputs to label sets, and how good those are."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

THRESHOLDS = [hundredths / 100 for hundredths in (*range(1, 40), *range(40, 100, 5))]


@dataclass(frozen=True)
class Decision:
    """Choose the labels above `threshold`, and with `at_least_one` the best label in any case."""

    threshold: float = 0.5
    at_least_one: bool = False

    def apply(self, outputs: np.ndarray) -> np.ndarray:
        chosen = outputs > self.threshold
        if self.at_least_one:
            chosen[np.arange(len(chosen)), outputs.argmax(1)] = True
        return chosen


def best_decision(outputs: np.ndarray, gold: np.ndarray) -> tuple[Decision, float]:
    """Return the decision with the highest example-averaged F1, and that F1."""
    # Few outputs pass even the lowest threshold, so the search looks at those alone.
    rows, labels = np.nonzero(outputs > THRESHOLDS[0])
    values, correct = outputs[rows, labels], gold[rows, labels]
    wanted, best_correct = gold.sum(1), gold[np.arange(len(gold)), outputs.argmax(1)]
    scores = {}
    for threshold in sorted(THRESHOLDS, key=lambda each: abs(each - 0.5)):  # Ties go to 0.5.
        above = values > threshold
        chosen = np.bincount(rows[above], minlength=len(gold))
        hits = np.bincount(rows[above & correct], minlength=len(gold))
        scores[Decision(threshold)] = _mean_ratio(2 * hits, chosen + wanted)
        hits, chosen = np.where(chosen, hits, best_correct), np.maximum(chosen, 1)
        scores[Decision(threshold, at_least_one=True)] = _mean_ratio(2 * hits, chosen + wanted)
    return max(scores.items(), key=lambda item: item[1])


def label_scores(predicted: np.ndarray, gold: np.ndarray) -> dict[str, float]:
    """Score boolean (example, label) matrices in percent. `f1` is averaged over examples."""
    hits, sizes = (predicted & gold).sum(1), predicted.sum(1) + gold.sum(1)
    return {
        "f1": _mean_ratio(2 * hits, sizes),
        "micro_f1": _mean_ratio(2 * hits.sum(keepdims=True), sizes.sum(keepdims=True)),
        "exact_match": 100 * float((2 * hits == sizes).mean()),
    }


def _mean_ratio(numerators: np.ndarray, denominators: np.ndarray) -> float:
    """0/0 counts as 1: predicting no label where there is none is right."""
    return 100 * float(np.where(denominators, numerators / np.maximum(denominators, 1), 1).mean())
