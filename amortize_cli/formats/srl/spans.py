"""Answers as JSON Lines of labelled spans."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, TextIO

from amortize_cli.formats.srl.answers import Answer


def write_spans(answers: Iterable[Answer], file: TextIO, inclusive_ends: bool = False) -> None:
    """Write one object for each predicate. Ends follow the convention of the scores."""
    for answer in answers:
        predicate = answer.predicate
        known = {
            "id": predicate.id,
            "sentence_id": predicate.sentence_id,
            "predicate": predicate.lemma,
            "position": predicate.position,
        }
        record = {name: value for name, value in known.items() if value is not None}
        record["status"] = answer.status
        record["arguments"] = _arguments(answer, inclusive_ends)
        file.write(json.dumps(record, ensure_ascii=False, default=str) + "\n")


def _arguments(answer: Answer, inclusive_ends: bool) -> list[dict[str, Any]] | None:
    if answer.arguments is None:
        return None
    words = answer.predicate.words
    return [
        {"label": label, "start": start, "end": end - inclusive_ends}
        | ({} if words is None else {"text": " ".join(words[start:end])})
        for (start, end), label in answer.arguments
    ]
