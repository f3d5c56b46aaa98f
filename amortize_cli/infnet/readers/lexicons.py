"""Word vectors and Brown clusters."""

from __future__ import annotations

import logging
import re
from pathlib import Path

import numpy as np

from amortize_cli.base.errors import InputError
from amortize_cli.infnet.readers.text import line_error, numbered_lines, split_fields

_BITS = re.compile("[01]+")


def read_clusters(path: Path) -> dict[str, str]:
    """Read lines of bit path, word and optional count, and return each word's bit path."""
    clusters: dict[str, str] = {}
    for number, line in (pair for pair in numbered_lines(path) if pair[1]):
        fields = split_fields(line)
        if 2 <= len(fields) <= 3 and _BITS.fullmatch(fields[0]):
            clusters.setdefault(fields[1], fields[0])
        elif clusters or _BITS.fullmatch(fields[0]):  # Earlier lines are a title or heading.
            raise line_error(path, number, "write a path of 0s and 1s, a tab and a word")
    if not clusters:
        raise InputError(f"{path} has no clusters: write a path of 0s and 1s, a tab and a word")
    return clusters


def read_vectors(path: Path) -> tuple[list[str], np.ndarray]:
    """Read the text format of GloVe, word2vec or fastText: the words, and a row for each."""
    vectors: dict[str, np.ndarray] = {}
    size = promised = found = 0
    for index, (number, line) in enumerate(pair for pair in numbered_lines(path) if pair[1]):
        fields = re.split("[ \t]+", line)
        if index == 0 and len(fields) == 2 and all(map(str.isdecimal, fields)):
            promised, size = map(int, fields)  # word2vec starts with the table's shape.
            continue
        size = size or len(fields) - 1
        # Some published tables have words with spaces in them.
        word, numbers = fields[:-size], _numbers(fields[-size:])
        surplus = len(word) > 1 and _numbers(word[-1:]) is not None
        if not size or not word or numbers is None or surplus:
            count = f"{size} finite numbers" if vectors else "its numbers"
            raise line_error(path, number, f"write a word and {count}, separated by spaces")
        vectors.setdefault(" ".join(word), numbers)
        found += 1
    if found < promised:
        logging.warning("%s has %d of the %d vectors that it announces", path, found, promised)
    if not vectors:
        raise InputError(f"{path} has no vectors: write a word and its numbers on each line")
    return list(vectors), np.stack(list(vectors.values()))


def _numbers(fields: list[str]) -> np.ndarray | None:
    try:
        numbers = np.array(fields, dtype=np.float32)
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() else None
