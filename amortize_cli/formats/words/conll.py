"""Answers as CoNLL columns of tags, or as CoNLL-U trees: a line a word, then a blank line."""

from __future__ import annotations

from pathlib import Path
from typing import Any, TextIO

from amortize_cli.formats.words.answers import Answer, read_answers
from amortize_cli.formats.words.gold import GoldLabels
from amortize_cli.formats.words.table import ArcsTable, TagsTable
from amortize_cli.structures.spans import tag_of
from amortize_cli.structures.tag_spans import marks_verb
from amortize_cli.structures.tree import ROOT

BLANK, OUTSIDE = "_", "O"


def write_tags(run: Path, table: TagsTable, file: TextIO, without_verb: bool = False) -> None:
    """Write the word, its gold label if the table has any, and the predicted one."""
    labels, fields = GoldLabels(table), list[str]()
    no_answer = OUTSIDE if OUTSIDE in table.structure.labels else BLANK
    for answer in read_answers(run, table, labels.of):
        for name in labels.names[len(fields) :]:
            fields.append(OUTSIDE if without_verb and marks_verb(tag_of(name)) else _field(name))
        # Scorers split at any white space.
        columns = [_words(answer, "_")]
        if answer.gold is not None:
            columns.append([fields[label] for label in answer.gold])
        predicted = [fields[label] for label in answer.picks or ()]
        _write_sentence(file, [], [*columns, predicted or [no_answer] * answer.length])


def write_conllu(run: Path, table: ArcsTable, file: TextIO) -> None:
    for answer in read_answers(run, table):
        words, blanks = _words(answer, " "), [BLANK] * answer.length
        comments = [f"# sent_id = {_field(answer.id)}"]
        if answer.words is not None:
            comments.append(f"# text = {' '.join(words)}")
        heads = relations = blanks
        if answer.picks is not None:
            heads = list(map(str, answer.picks))
            # `dep` is what Universal Dependencies calls a relation of unknown type.
            relations = ["root" if head == ROOT else "dep" for head in answer.picks]
        numbers = [str(word + 1) for word in range(answer.length)]
        _write_sentence(
            file, comments, [numbers, words, *[blanks] * 4, heads, relations, blanks, blanks]
        )


def _words(answer: Answer, space: str) -> list[str]:
    words = [None] * answer.length if answer.words is None else answer.words
    return [_field(word, space) for word in words]


def _field(value: Any, space: str = "_") -> str:
    # Some writers of Parquet do not mark their strings as text.
    text = value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
    return BLANK if value is None else space.join(text.split()) or BLANK


def _write_sentence(file: TextIO, comments: list[str], columns: list[list[str]]) -> None:
    """Neither format can hold a sentence without words."""
    if lines := ["\t".join(fields) for fields in zip(*columns, strict=True)]:
        file.write("\n".join([*comments, *lines]) + "\n\n")
