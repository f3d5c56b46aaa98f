"""One row of a scores table, checked and brought from either layout into one form."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from amortize_cli.base.errors import InputError
from amortize_cli.base.limits import MAX_OBJECTIVE_COEFFICIENT
from amortize_cli.formats.corpus_rows import objective_fault
from amortize_cli.formats.scores.cells import as_index, as_list, as_position, optional_index
from amortize_cli.formats.scores.records import Record, lower_keys
from amortize_cli.formats.scores.survey import keys_of
from amortize_cli.formats.srl.constraints import Span
from amortize_cli.formats.srl.labels import LabelSet
from amortize_cli.structures.roles import is_core, respell

COLUMNS = (
    *("id", "sentence_id", "predicate", "position", "length", "words", "core_roles"),
    *("candidates", "starts", "ends", "scores"),
    *("gold", "gold_starts", "gold_ends", "gold_labels"),
)


@dataclass(slots=True)
class Predicate:
    """A verb and its candidates. Spans exclude their end; roles are spelled as `ARG0`."""

    id: str | int
    sentence_id: Any
    lemma: str | None
    position: int | None
    length: int | None
    words: Sequence[str] | None
    legal_roles: frozenset[str] | None
    spans: list[Span]
    scores: np.ndarray
    gold: dict[Span, str] | None


def parse_predicate(record: Record, row: int, labels: LabelSet, inclusive_ends: bool) -> Predicate:
    """Check `record`, the row numbered `row`. Errors leave it to the caller to name the place."""
    words = None if record.get("words") is None else [str(w) for w in _list(record, "words")]
    length = optional_index(record.get("length"), "length") if words is None else len(words)
    position = as_position(record.get("position"), length)
    starts, ends, scores = _candidate_columns(record)
    spans = _spans(starts, ends, length, inclusive_ends)
    gold = None
    if (gold_columns := _gold_columns(record)) is not None:
        gold_spans = _spans(gold_columns[0], gold_columns[1], length, inclusive_ends)
        gold = _gold(gold_spans, gold_columns[2], labels)
    return Predicate(
        id=row if record.get("id") is None else record["id"],
        sentence_id=record.get("sentence_id"),
        lemma=None if record.get("predicate") is None else str(record["predicate"]),
        position=position,
        length=length,
        words=words,
        legal_roles=_legal_roles(record),
        spans=spans,
        scores=_score_matrix(scores, spans, labels),
        gold=gold,
    )


def score_keys(record: Record) -> set[str]:
    """Return the labels by which the scores of `record` are keyed."""
    if record.get("candidates") is None:
        vectors = [] if record.get("scores") is None else _list(record, "scores")
    else:
        (vectors,) = _fields(record, "candidates", "scores")
    return keys_of(vectors)


def _candidate_columns(record: Record) -> list[Sequence[Any]]:
    if record.get("candidates") is not None:
        return _fields(record, "candidates", "start", "end", "scores")
    if all(record.get(name) is None for name in ("starts", "ends", "scores")):
        raise InputError("`candidates` is missing: add it, or `starts`, `ends` and `scores`")
    return [_list(record, name) for name in ("starts", "ends", "scores")]


def _gold_columns(record: Record) -> list[Sequence[Any]] | None:
    if record.get("gold") is not None:
        return _fields(record, "gold", "start", "end", "label")
    names = ("gold_starts", "gold_ends", "gold_labels")
    if all(record.get(name) is None for name in names):
        return None
    return [_list(record, name) for name in names]


def _list(record: Record, name: str) -> Any:
    return as_list(record.get(name), name)


def _fields(record: Record, name: str, *fields: str) -> list[Sequence[Any]]:
    """Turn a list of objects into one list for each of their `fields`."""
    items = [lower_keys(item) if isinstance(item, dict) else {} for item in _list(record, name)]
    for field in fields:
        if any(item.get(field) is None for item in items):
            raise InputError(f"an entry of `{name}` has no `{field}`: make each an object with one")
    return [[item[field] for item in items] for field in fields]


def _spans(
    starts: Sequence[Any], ends: Sequence[Any], length: int | None, inclusive_ends: bool
) -> list[Span]:
    if len(starts) != len(ends):
        raise InputError(f"{len(starts)} starts but {len(ends)} ends: give each span both")
    spans = [
        (as_index(start, "a start"), as_index(end, "an end") + inclusive_ends)
        for start, end in zip(starts, ends, strict=True)
    ]
    for start, end in spans:
        if start >= end:
            hint = "if ends name a span's last word, pass --inclusive-ends"
            remedy = hint if start == end and not inclusive_ends else "put the start first"
            raise InputError(f"the span from {start} to {end - inclusive_ends} is empty: {remedy}")
        if length is not None and end > length:
            raise InputError(
                f"the span from {start} to {end - inclusive_ends} runs past the {length} words: "
                + ("leave out --inclusive-ends" if inclusive_ends else "count words from 0")
            )
    if len(set(spans)) < len(spans):
        (start, end), _ = Counter(spans).most_common(1)[0]
        raise InputError(
            f"the span from {start} to {end - inclusive_ends} is there twice: keep one"
        )
    return spans


def _gold(spans: list[Span], names: Sequence[Any], labels: LabelSet) -> dict[Span, str]:
    if len(names) != len(spans) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{len(spans)} gold spans need as many labels, each a string such as A0")
    roles = zip(spans, map(respell, names), strict=True)
    null = labels.roles[labels.null]
    # Props files take the verb from its position, but only C-V can say where it goes on.
    return {span: role for span, role in roles if role not in (null, "V")}


def _legal_roles(record: Record) -> frozenset[str] | None:
    if record.get("core_roles") is None:
        return None
    names = [str(name).strip() for name in _list(record, "core_roles")]
    # Frame files give only the number.
    roles = frozenset(respell(f"A{name}" if len(name) == 1 else name) for name in names)
    # A role such as Arg1-PPT would leave A1 illegal.
    unclear = [role for role in roles if is_core(role[:4]) and role[:4] not in roles]
    if unclear or (roles and not any(map(is_core, roles))):
        raise InputError(f"`core_roles` is {names!r:.60}: list core roles such as A0 or ARG0")
    return roles or None


def _score_matrix(scores: Sequence[Any], spans: list[Span], labels: LabelSet) -> np.ndarray:
    shape = (len(spans), len(labels))
    if len(scores) and isinstance(scores[0], dict):
        scores = [_keyed_scores(vector, labels) for vector in scores]
    expected = f"each of the {shape[0]} candidates needs a number for each of the {shape[1]} labels"
    try:
        matrix = np.asarray(scores, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"`scores` is ragged or holds text: {expected}") from error
    if matrix.shape not in (shape, (shape[0] * shape[1],)):
        raise InputError(f"`scores` has shape {matrix.shape}: {expected}")
    matrix = matrix.reshape(shape)
    if (variable := objective_fault(matrix, "max")) is not None:
        candidate, label = divmod(variable, len(labels))
        value = "null or NaN" if np.isnan(score := matrix[candidate, label]) else score
        raise InputError(
            f"the score of candidate {candidate} for {labels.names[label]} is {value}: "
            f"use a number up to {MAX_OBJECTIVE_COEFFICIENT:g}, or rule the label out with "
            "-Infinity or by leaving out its key"
        )
    return matrix


def _keyed_scores(scores: Any, labels: LabelSet) -> list[Any]:
    """A label without a score is ruled out for this candidate."""
    if not isinstance(scores, dict):
        raise InputError("some scores are keyed by label and some are not: key them all")
    given = {respell(key): score for key, score in scores.items()}
    if len(given) < len(scores):
        ((role, _),) = Counter(map(respell, scores)).most_common(1)
        twins = " and ".join(key for key in scores if respell(key) == role)
        raise InputError(f"a candidate has scores for {twins}, which are one role: keep one")
    if unknown := given.keys() - labels.index.keys():
        raise InputError(f"label {min(unknown)} has a score but is not in the list of labels")
    if labels.roles[labels.null] not in given:
        raise InputError(
            f"a candidate has no score for the null label {labels.names[labels.null]}: "
            "add it (0, if your model fixes it there)"
        )
    return [given.get(role, -np.inf) for role in labels.roles]
