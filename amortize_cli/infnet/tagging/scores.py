"""How well predicted tags match the gold ones."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

import numpy as np

from amortize_cli.structures.spans import tag_of
from amortize_cli.structures.tag_spans import find_spans

_SPAN_TAG = re.compile(r"O|[BIESLU]-.+")


def mark_spans(tags: Collection[str]) -> bool:
    return any(tag != "O" for tag in tags) and all(map(_SPAN_TAG.fullmatch, tags))


def tag_scores(predicted: Sequence[list[str]], gold: Sequence[list[str]]) -> dict[str, float]:
    """Return token accuracy, and the F1 of whole spans where the tags are BIO or BIOES."""
    pairs = [pair for both in zip(predicted, gold, strict=True) for pair in zip(*both, strict=True)]
    scores = {"accuracy": 100 * sum(ours == theirs for ours, theirs in pairs) / len(pairs)}
    if mark_spans({tag for pair in pairs for tag in pair}):
        scores["f1"] = span_f1(predicted, gold)
    return {**scores, "sentences": len(gold), "tokens": len(pairs)}


def span_f1(predicted: Sequence[list[str]], gold: Sequence[list[str]]) -> float:
    """A tag that marks no span reads as outside. Finding none where there is none is right."""
    found, wanted = _spans(predicted), _spans(gold)
    return 200 * len(found & wanted) / (len(found) + len(wanted)) if found or wanted else 100.0


def _spans(sentences: Sequence[list[str]]) -> set[tuple[int, int, str]]:
    names, labels = np.unique([tag for tags in sentences for tag in tags], return_inverse=True)
    tags = [tag_of(name) for name in names.tolist()]
    spans = find_spans(tags, labels, np.array([len(own) for own in sentences]))
    kinds = [tags[label].kind for label in labels[spans.first].tolist()]
    return set(zip(spans.first.tolist(), spans.last.tolist(), kinds, strict=True))
