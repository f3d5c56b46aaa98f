"""Sentences from CoNLL columns, or from plain text with one sentence on each line."""

from __future__ import annotations

import logging
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from amortize_cli.base.errors import InputError
from amortize_cli.infnet.readers.text import line_error, numbered_lines, split_fields
from amortize_cli.infnet.settings import Columns

# CoNLL-U gives multiword tokens and empty nodes such ids; their words have lines of their own.
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")
_WORD_NUMBER = re.compile(r"\d+([-.]\d+)?")
_CONLLU_COMMENT = re.compile(r"#(sent_id|text|newdoc id|newpar id) *=")
_HEADING = re.compile(
    r"((token|word|form|lemma|text|id|tag|[ux]?pos|label|ner|chunk|entity)s?[_-]?)+", re.IGNORECASE
)

_Block = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Sentence:
    tokens: list[str]
    tags: list[str] | None = None


def read_tagged(path: Path, columns: Columns) -> list[Sentence]:
    """Read one token and its tag from each line; empty lines end sentences."""
    blocks = _blocks(path, columns)
    width = _common_width(path, blocks, "give every token the same columns")
    tag = _tag_index(columns, width)
    if not 0 <= tag < width or tag == columns.token - 1:
        raise line_error(
            path,
            blocks[0][0][0],
            f"no tag among its {width} column(s): write a token, a tab and a tag on each line, "
            "or correct columns.tag in the settings",
        )
    return _tagged(path, blocks, columns, tag)


def read_sentences(
    path: Path, columns: Columns, layout: str = "auto", tags: Collection[str] = ()
) -> list[Sentence]:
    """Read tokens, and their tags only if the column for those mostly holds known `tags`.

    Knowing the `tags` also helps `layout` ``auto`` to recognise columns.
    """
    blocks = _blocks(path, columns, tags)
    if layout == "lines" or (layout == "auto" and not _has_columns(path, blocks, columns, tags)):
        return [Sentence(line.split()) for _, line in numbered_lines(path) if line.split()]
    width = _common_width(path, blocks, "give every token the same columns, or pass --layout lines")
    if columns.token > 1 and _tag_columns(blocks, tags) == [columns.token]:
        raise InputError(
            f"{path} has tags in column {columns.token}, where the model was trained to find "
            "tokens: pass --set columns.token=1"
        )
    tag = _tag_index(columns, width)
    if width > 1 and tag + 1 != columns.token and tag + 1 in _tag_columns(blocks, tags, first=1):
        return _tagged(path, blocks, columns, tag)
    return [Sentence(tokens) for tokens in _tokens(path, blocks, columns)]


def _tag_index(columns: Columns, width: int) -> int:
    return columns.tag - 1 if columns.tag > 0 else width + columns.tag


def _tagged(path: Path, blocks: list[_Block], columns: Columns, tag: int) -> list[Sentence]:
    return [
        Sentence(tokens, [fields[tag] for _, fields in block])
        for tokens, block in zip(_tokens(path, blocks, columns), blocks, strict=True)
    ]


def _blocks(path: Path, columns: Columns, tags: Collection[str] = ()) -> list[_Block]:
    """Return the numbered fields of each sentence's token lines."""
    lines = list(numbered_lines(path))
    if {"@relation", "@data"} <= {line.lower().partition(" ")[0] for _, line in lines}:
        raise InputError(f"{path} is ARFF, which is for task multilabel: a tagger reads CoNLL")
    # The shape of the rows is taken from the lines that cannot be comments.
    filled = [line for _, line in lines if line]
    sure = [line for line in filled if not line.startswith("#")] or filled
    tabbed = 2 * sum("\t" in line for line in sure) > len(sure)
    rows = [split_fields(line) for line in sure]
    known = {"#", *tags, *(fields[-1] for fields in map(split_fields, filled) if fields[0] != "#")}
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    numbers = sum(bool(_WORD_NUMBER.fullmatch(fields[0])) for fields in rows)
    numbered = width > 2 and 2 * numbers > len(rows)

    def is_comment(line: str, fields: list[str]) -> bool:
        """`#` and `#go` are also tokens, so a comment is known by looking unlike the others."""
        if not line.startswith("#"):
            return False
        if numbered and (columns.token > 1 or len(fields) != width):
            return True
        if "\t" in line:
            return False
        if not line.startswith("# "):
            return bool(_CONLLU_COMMENT.match(line)) or (tabbed and " = " in line)
        return tabbed or " = " in line or len(fields) != width or fields[-1] not in known

    blocks: list[_Block] = [[]]
    started = False
    for number, line in lines:
        fields = split_fields(line)
        if not fields or fields[0] == "-DOCSTART-":
            blocks.append([])
            continue
        comment = not blocks[-1] and is_comment(line, fields)
        heading = not started and len(fields) > 1 and all(map(_HEADING.fullmatch, line.split()))
        not_a_word = columns.token > 1 and len(fields) > 2 and _NOT_A_WORD.fullmatch(fields[0])
        if comment or heading or not_a_word:
            continue
        if tabbed and not started and "\t" not in line:
            logging.warning("%s, line %d has no tab, so it is skipped as a title", path, number)
            continue
        blocks[-1].append((number, fields))
        started = True
    if not any(blocks):
        raise InputError(f"{path} has no sentences: write one token on each line")
    return [block for block in blocks if block]


def _commonest_width(blocks: list[_Block]) -> tuple[int, int]:
    return Counter(len(fields) for block in blocks for _, fields in block).most_common(1)[0]


def _common_width(path: Path, blocks: list[_Block], remedy: str) -> int:
    width, _ = _commonest_width(blocks)
    for block in blocks:
        for number, fields in block:
            if len(fields) != width:
                problem = f"{len(fields)} column(s) where most lines have {width}"
                raise line_error(path, number, f"{problem}: {remedy}")
    return width


def _tokens(path: Path, blocks: list[_Block], columns: Columns) -> list[list[str]]:
    number, fields = blocks[0][0]
    if columns.token > max(len(fields), 1) > 1:
        raise line_error(path, number, f"no column {columns.token}: correct columns.token")
    column = min(columns.token, len(fields)) - 1
    sentences = [[fields[column] for _, fields in block] for block in blocks]
    numbered = all(tokens[0] in ("0", "1", "1-2") for tokens in sentences)
    if numbered and len(fields) > 2 and column == 0:
        raise line_error(
            path,
            number,
            "the first column numbers the tokens: set columns.token and columns.tag "
            "(2 and 4 for CoNLL-U)",
        )
    return sentences


def _tag_columns(blocks: list[_Block], tags: Collection[str], first: int = 2) -> list[int]:
    """Return the columns from `first` on that mostly hold known tags, counted from 1."""
    width, count = _commonest_width(blocks)
    rows = [fields for block in blocks for _, fields in block if len(fields) == width]
    # Lines of text often end in punctuation that is also a tag, but always in the same few marks.
    words = {tag for tag in tags if any(map(str.isalnum, tag))}
    columns = range(first, width + 1)
    return [at for at in columns if 2 * sum(row[at - 1] in words for row in rows) > count]


def _has_columns(path: Path, blocks: list[_Block], columns: Columns, tags: Collection[str]) -> bool:
    rows = [fields for block in blocks for _, fields in block]
    width, count = _commonest_width(blocks)
    if count < 0.8 * len(rows):
        return False
    if width == 1 or _tag_columns(blocks, tags):
        return True
    tabbed = 2 * sum("\t" in line for _, line in numbered_lines(path)) > len(rows)
    in_sentences = len(blocks) not in (1, len(rows))
    if not tabbed and not in_sentences:
        return False
    if tabbed and (in_sentences or columns.token > 1):
        return True
    raise InputError(
        f"{path} has {width} fields on nearly every line, so it could be columns or sentences: "
        "pass --layout columns or --layout lines"
    )
