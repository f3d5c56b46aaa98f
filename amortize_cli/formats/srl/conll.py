"""The props format of the CoNLL-2005 shared task, which its scorer `srl-eval.pl` reads.

A sentence is one line a word, then a blank line. The first column names the target verbs, and
each verb has a column, in the order of the verbs, that brackets its arguments: `(A0*`, `*`, `*)`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from amortize_cli.base.errors import InputError
from amortize_cli.formats.scores.cells import errors_at
from amortize_cli.formats.srl.answers import Answer
from amortize_cli.formats.srl.constraints import Span
from amortize_cli.structures.roles import respell

MAX_WORDS = 100_000

# The predicates of one sentence, by position.
_Sentence = dict[int, Answer]


def write_props(
    answers: Iterable[Answer], predicted: TextIO, gold: TextIO | None, stem: str
) -> None:
    """Write aligned files, with PropBank labels spelled from `stem` (`A` or `ARG`) in both."""
    for sentence in _sentences(answers):
        length = max(_length(answer, position) for position, answer in sentence.items())
        verbs = ["-"] * length
        predicted_columns, gold_columns = [], []
        for position, answer in sorted(sentence.items()):
            verbs[position] = _verb(answer, position)
            with errors_at(answer.place):
                predicted_columns.append(_column(answer.arguments or [], position, length, stem))
                if gold is not None:
                    if answer.predicate.gold is None:
                        raise InputError("there are no gold arguments: add them, or drop --gold")
                    arguments = answer.predicate.gold.items()
                    gold_columns.append(_column(arguments, position, length, stem))
        predicted.write(_block([verbs, *predicted_columns]))
        if gold is not None:
            gold.write(_block([verbs, *gold_columns]))


def _sentences(answers: Iterable[Answer]) -> Iterator[_Sentence]:
    """Join neighbours with one `sentence_id`. Scores do not depend on the grouping."""
    sentence: _Sentence = {}
    sentence_id = None
    for answer in answers:
        position, own_id = answer.predicate.position, answer.predicate.sentence_id
        if position is None:
            raise InputError(f"{answer.place}: props files need `position`, the verb's word index")
        if sentence and (own_id is None or own_id != sentence_id or position in sentence):
            yield sentence
            sentence = {}
        sentence[position], sentence_id = answer, own_id
    if sentence:
        yield sentence


def _length(answer: Answer, position: int) -> int:
    predicate = answer.predicate
    ends = [end for _, end in (*predicate.spans, *(predicate.gold or ()))]
    length = predicate.length or max([position + 1, *ends])
    if length > MAX_WORDS:
        raise InputError(
            f"{answer.place}: {length:,} words pass the limit of {MAX_WORDS:,} a sentence: "
            "count words from the start of the sentence"
        )
    return length


def _verb(answer: Answer, position: int) -> str:
    words = answer.predicate.words
    verb = "_".join((answer.predicate.lemma or (words[position] if words else "")).split())
    return "verb" if verb in ("", "-") else verb


def _column(
    arguments: Iterable[tuple[Span, str]], position: int, length: int, stem: str
) -> list[str]:
    phrases = [(span, respell(label, stem)) for span, label in arguments]
    if not any(start <= position < end for (start, end), _ in phrases):
        phrases.append(((position, position + 1), "V"))
    openings, closings = [""] * length, [""] * length
    covered = 0
    for (start, end), label in sorted(phrases):
        if start < covered:
            raise InputError(
                f"arguments overlap at word {start}, which the CoNLL-2005 task does not allow: "
                "use `amortize export spans`"
            )
        openings[start], closings[end - 1] = "(" + re.sub(r"[\s()*]", "_", label), ")"
        covered = end
    return [f"{opening}*{closing}" for opening, closing in zip(openings, closings, strict=True)]


def _block(columns: list[list[str]]) -> str:
    return "".join("\t".join(line) + "\n" for line in zip(*columns, strict=True)) + "\n"
