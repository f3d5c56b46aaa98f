"""How well predicted tags match the gold ones."""

from __future__ import annotations

import re
from collections.abc import Sequence

_SPAN_TAG = re.compile(r"O|[BIESLU]-.+")


def tag_scores(predicted: Sequence[list[str]], gold: Sequence[list[str]]) -> dict[str, float]:
    """Return token accuracy, and the F1 of whole spans where the tags are BIO or BIOES."""
    pairs = [pair for both in zip(predicted, gold, strict=True) for pair in zip(*both, strict=True)]
    scores = {"accuracy": 100 * sum(ours == theirs for ours, theirs in pairs) / len(pairs)}
    if all(map(_SPAN_TAG.fullmatch, {tag for pair in pairs for tag in pair})):
        found, wanted = _spans(predicted), _spans(gold)
        if found or wanted:
            scores["f1"] = 200 * len(found & wanted) / (len(found) + len(wanted))
    return {**scores, "sentences": len(gold), "tokens": len(pairs)}


def _spans(sentences: Sequence[list[str]]) -> set[tuple[int, int, int, str]]:
    """Return (sentence, start, end, kind). As in conlleval, a stray I- starts a span."""
    spans = set()
    for sentence, tags in enumerate(sentences):
        start, open_kind, closed = 0, "", True
        for position, tag in enumerate([*tags, "O"]):
            mark, _, kind = tag.partition("-")
            if closed or mark in "OBSU" or kind != open_kind:
                if open_kind:
                    spans.add((sentence, start, position, open_kind))
                start, open_kind = position, kind
            closed = mark in "ESLU"
    return spans
